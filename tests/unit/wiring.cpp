// The compiler's fast paths, against plain versions of them.
#include <algorithm>
#include <numeric>

#include "compiler/random_words.hpp"
#include "compiler/row_sorter.hpp"
#include "core/philox.hpp"
#include "support/harness.hpp"

using namespace test;

TEST_SUITE_BEGIN("wiring");

TEST_CASE("random words are Philox blocks in order, however many are made at once") {
  constexpr std::uint64_t stream = 0x0123456789abcdef;
  compiler::RandomWords words(stream, 0xfffffffe, 3);
  for (unsigned at = 0; at < 200;) {
    for (const std::uint32_t word : words.next()) {
      CHECK(word == core::philox({{at / 4, 0, 0xfffffffe, 3}}, ~stream).word[at % 4]);
      ++at;
    }
  }
}

TEST_CASE("a row is sorted by target, and the synapses of a pair keep their order") {
  Dice dice(0);
  for (const std::uint32_t targets : {1U, 2U, 256U, 257U, 21'915U, 65'537U, 1U << 27}) {
    compiler::RowSorter sorter(targets);
    for (const std::size_t count : {1000, 2, 16, 17}) {
      std::vector<std::uint32_t> given(count);
      std::ranges::generate(given,
                            [&] { return dice.one_in(4) ? targets - 1 : dice.between(0, targets - 1); });
      std::vector<std::uint64_t> places(count);
      std::iota(places.begin(), places.end(), 0);
      compiler::WiredRow row{0, count, given.data(), places.data()};
      sorter.sort(row);
      std::vector<std::uint64_t> expected = places;
      std::ranges::sort(expected, {}, [&](std::uint64_t place) { return std::pair(given[place], place); });
      CHECK(std::equal(expected.begin(), expected.end(), row.fields));
      std::ranges::sort(given);
      CHECK(std::equal(given.begin(), given.end(), row.targets));
    }
  }
}

TEST_CASE("a large network is refused from a bound, and never if it fits") {
  const Network network = parse(R"(
    populations.p = {model = "lif", shape = [20000]}
    connections.c = {type = "random", from = "p", to = "p", probability = 0.001, weights = 1})");
  BoardProfile board = small_cores(1024, 2000);
  board.chips = 1;
  board.cores_per_chip = 4096;
  const auto needed = static_cast<std::uint32_t>(build(network, board).map().cores.size());
  board.cores_per_chip = needed;
  CHECK(build(network, board).map().cores.size() == needed);
  board.cores_per_chip = needed - 1;
  check_mentions(refusal([&] { build(network, board); }), {std::to_string(needed).c_str()});
  board.cores_per_chip = needed / 2;
  check_mentions(refusal([&] { build(network, board); }), {"populations.p", "needs at least"});
}

TEST_SUITE_END();
