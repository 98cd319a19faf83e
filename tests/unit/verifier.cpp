#include "core/verifier.hpp"

#include <cstring>

#include "loader/driver.hpp"
#include "support/random_networks.hpp"
#include "support/verify_on_host.hpp"

using namespace test;

namespace {

std::vector<std::uint64_t> words_of(const Image& image) {
  std::vector<std::uint64_t> words(image.bytes().size() / 8);
  std::memcpy(words.data(), image.bytes().data(), image.bytes().size());
  return words;
}

void reseal(std::vector<std::uint64_t>& words) {
  const core::Header header = core::sealed_header(std::as_bytes(std::span(words)));
  std::memcpy(words.data(), &header, sizeof header);
}

Image small_image() {
  return build(parse(R"(
    inputs.x = {shape = [2, 2, 1], graded = true}
    populations.a = {model = "chaos", shape = [6], seed = 1, block = 3, graded = true}
    populations.b = {model = "lif", shape = [1, 1, 3], bias_mant = [[[900, 500, 700]]]}
    connections.c = {type = "chaos", from = "a", to = "a", seed = 4}
    connections.k = {type = "conv", from = "x", to = "b", stride = 2, weights = [[[[1]]], [[[2]]], [[[3]]]]}
    connections.r = {type = "random", from = "b", to = "a.right", probability = 0.7, weights = [1, 9], delays = [1, 3]}
    probes.p = {target = "a.x"})"),
               small_cores(2));
}

}  // namespace

TEST_SUITE_BEGIN("verifier");

TEST_CASE("every byte is under a checksum, and every length is known") {
  std::vector<std::uint64_t> words = words_of(small_image());
  const auto bytes = std::as_writable_bytes(std::span(words));
  core::ImageView view;
  REQUIRE_FALSE(core::verify(bytes, view));
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::byte bit = std::byte{1} << i % 8;
    bytes[i] ^= bit;
    REQUIRE_MESSAGE(core::verify(bytes, view), "byte ", i);
    bytes[i] ^= bit;
    REQUIRE_MESSAGE(core::verify(bytes.first(i), view), "length ", i);
  }
}

// The sanitizers are what watch the images that pass.
TEST_CASE("a forged image is refused, or runs within its memory") {
  const std::vector<std::uint64_t> original = words_of(small_image());
  Dice dice(0);
  int refused = 0;
  int ran = 0;
  for (int round = 0; round < 4000; ++round) {
    std::vector<std::uint64_t> words = original;
    const int at = dice.between(sizeof(core::Header) / 8, std::ssize(words) - 1);
    const std::uint64_t change = dice.pick({1U, 2U, 0xffffffffU, 1U << dice.between(0, 31)});
    words[at] ^= change << dice.pick({0, 32});
    reseal(words);
    try {
      const Image image(std::move(words), "forged");
      if (image.view().state_words() > 1 << 20) continue;
      Session session = start(image);
      session.step(3);
      ++ran;
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 1000);
  CHECK(ran > 500);
}

TEST_CASE("the first bad synapse gives the fault, on one thread or on all") {
  // A synapse has 10 bits of index and 6 of delay.
  const Image image = build(parse(R"(
    populations.p = {model = "lif", shape = [1000]}
    connections.c = {type = "random", from = "p", to = "p", probability = 0.9, weights = 1, delays = [1, 40]})"));
  const auto synmem = image.view().synmem;
  const std::size_t start = (std::as_bytes(synmem).data() - image.bytes().data()) / 8;
  const auto check = [&](int index_row, int delay_row, std::uint64_t delay, const char* cause) {
    std::vector<std::uint64_t> words = words_of(image);
    words[start + image.view().axons[index_row].first_word] |= 900;
    std::uint64_t& word = words[start + image.view().axons[delay_row].first_word + 1];
    word = (word & ~(std::uint64_t{63} << 10)) | delay << 10;
    reseal(words);
    core::ImageView view;
    const auto bytes = std::as_bytes(std::span(words));
    for (const core::Fault fault : {core::verify(bytes, view), verify_on_host(bytes, view)}) {
      REQUIRE(fault);
      check_mentions(fault.cause, {cause});
    }
  };
  check(500, 999, 41, "target is out of order");
  check(999, 500, 41, "delay is out of range");
  check(999, 998, 0, "delay is out of range");
  check(999, 0, 40, "target is out of order");
}

TEST_CASE("a driver verifies for itself, and guards indices and delays") {
  const Image image = small_image();
  Driver driver(home_folder() / "drivers/ref.so");
  driver.open("", {});
  std::vector<std::uint64_t> damaged = words_of(image);
  damaged.back() ^= 1;
  check_mentions(refusal([&] { driver.call(&ranvier_driver::load, damaged.data(), image.bytes().size()); }),
                 {"checksum"});
  driver.call(&ranvier_driver::load, image.bytes().data(), image.bytes().size());

  // A synapse of connection 2 has 1 bit of index, 4 of weight and 2 of delay.
  const auto flipping = [&](int bit) {
    const auto stored = image.view().words(image.view().connections[2]);
    std::vector<std::uint64_t> words(stored.begin(), stored.end());
    words[0] ^= std::uint64_t{1} << bit;
    return refusal([&] { driver.call(&ranvier_driver::write_synmem, 2U, words.data()); });
  };
  for (const int bit : {0, 5, 6, 63}) check_mentions(flipping(bit), {"changes an index, a delay"});
  for (const int bit : {1, 4}) CHECK(flipping(bit) == "nothing was refused");
}

TEST_SUITE_END();
