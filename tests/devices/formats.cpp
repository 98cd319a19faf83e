// Every storage format and layout gives the bits of `ref`, through steps, reads and partial writes.
#include <ranvier/abi/partial_writes.h>

#include <algorithm>

#include "devices/driver.hpp"
#include "support/endings.hpp"
#include "support/random_networks.hpp"

using namespace test;

namespace {

// A few short ranges of words, or with `is_long` most of them.
std::vector<ranvier_word_range> draw_ranges(Dice& dice, std::uint64_t words, bool is_long) {
  std::vector<ranvier_word_range> ranges;
  for (std::uint64_t next = dice.between(0, 3); next < words;) {
    const std::uint64_t count = std::min<std::uint64_t>(dice.between(1, is_long ? 900 : 3), words - next);
    ranges.push_back({next, count});
    next += count + dice.between(0, is_long ? 9 : 600);
  }
  return ranges;
}

// Copies ranges of a connection's words from `donor` into a session, and checks that the same ranges read
// back.
void copy_ranges(Session& session, std::uint32_t connection, const std::vector<ranvier_word_range>& ranges,
                 const std::vector<std::uint64_t>& donor) {
  std::vector<std::uint64_t> words;
  std::vector<ranvier_piece> regions;
  for (const auto [first, count] : ranges) {
    std::ranges::copy(std::span(donor).subspan(first, count), std::back_inserter(words));
    regions.push_back({RANVIER_SYNMEM_PIECE, connection, first, count});
  }
  const Driver& driver = session.device().driver();
  const auto count = static_cast<std::uint32_t>(ranges.size());
  driver.call(driver.extension<ranvier_partial_writes>(RANVIER_PARTIAL_WRITES)->write_ranges, connection,
              ranges.data(), count, words.data());
  std::vector<std::uint64_t> found(words.size());
  std::uint64_t step = 0;
  driver.call(&ranvier_driver::read, regions.data(), count, found.data(), &step);
  CHECK(found == words);
}

void compare_runs(Session& subject, Session& reference, const std::vector<std::string>& members) {
  const Recordings found = subject.step(9);
  for (const auto& [name, expected] : reference.step(9))
    CHECK_MESSAGE(found.at(name).data == expected.data, name);
  for (const std::string& member : members) {
    const Tensor expected = reference.get(member);
    CHECK_MESSAGE(std::ranges::min(expected.values) != std::ranges::max(expected.values), member);
    CHECK_MESSAGE(subject.get(member) == expected, member);
  }
}

}  // namespace

TEST_SUITE_BEGIN("formats");

TEST_CASE("partial writes reach the right synapses in every format") {
  Network network = parse(R"(
    overflow = "wrap"
    populations.a = {model = "poisson", shape = [4, 10, 10], probability = 0.3}
    populations.b = {model = "delta_lif", shape = [12, 10, 10], leak = 0.1, threshold = 1500}
    populations.c = {model = "delta_lif", shape = [333], leak = 0.1, threshold = 900000}
    populations.few = {model = "delta_lif", shape = [9], leak = 0.1, threshold = 2000000000}
    populations.columns = {model = "sp_column", shape = [96], winners = 5}
    [connections]
    kernel = {type = "conv2d", from = "a", to = "b", padding = 1}
    matrix = {type = "stdp", from = "a", to = "c", weights = [0, 999]}
    narrow = {type = "dense", from = "b", to = "few", weights = 3}
    plastic = {type = "stdp", from = "a", to = "c", probability = 0.3, weights = [0, 999]}
    pools = {type = "permanence", from = "a", to = "columns", pool_size = 150}
    skip = {type = "random", from = "b", to = "b", probability = 0.05, weights = [-99, 99], delays = [0, 2]}
    wide = {type = "random", from = "b", to = "c", probability = 0.5, weights = [-99, 999]})");
  network.connections["kernel"]["weights"] = Dice(1).tensor({12, 4, 3, 3}, -300, 400);
  network.connections["narrow"]["weights"] = Dice(2).tensor({9, 1200}, -99, 99);
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const Image image =
        build(network, seed == 0 ? BoardProfile::load("emulator") : small_cores(50 + 77 * seed));
    Session subject = start_divided(image, seed), reference(Device("ref"), image),
            donor(Device("ref"), image);
    for (int round = 0; round < 3; ++round) {
      for (std::uint32_t i = 0; i < image.view().connections.size(); ++i) {
        const core::Connection& connection = image.view().connections[i];
        const std::string name(image.view().name(connection.name));
        const std::string field = name + (name == "pools" ? ".permanences" : ".weights");
        // Equal weights stay equal, as the synapses of one tap of a kernel must.
        Tensor values = donor.get(field);
        const int most = name == "pools" ? 30000 : 60, offset = dice.between(1, most);
        for (int& value : values.values) value = value == 0 ? 0 : 1 + (std::abs(value) * 7 + offset) % most;
        donor.set(field, values);
        // Writes to a shared kernel name its first copy.
        const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
        const auto ranges = draw_ranges(
            dice, is_kernel ? image.view().segments[connection.segments.first].words : connection.words,
            round == 1);
        for (Session* session : {&subject, &reference}) copy_ranges(*session, i, ranges, donor.synmem(name));
      }
      compare_runs(subject, reference, {"b.v", "c.v", "few.v", "columns.overlap"});
      for (const auto& [name, keys] : network.connections)
        CHECK_MESSAGE(subject.synmem(name) == reference.synmem(name), name);
    }
  }
}

TEST_CASE("a population with its channels last looks the same from outside") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const int channels = std::array{20, 6, 32, 9}[seed], groups = seed == 1 ? 2 : 1;
    Network network = parse(R"(
      overflow = "wrap"
      populations.a = {model = "chaos", shape = [4, 9, 7], seed = 1, block = 4, graded = true}
      populations.b = {model = "delta_lif", leak = 0.2, threshold = 400}
      populations.c = {model = "delta_lif", shape = [5, 4, 3], leak = 0.2}
      populations.d = {model = "delta_lif", shape = [70], leak = 0.2, threshold = 90000}
      connections.ab = {type = "conv2d", from = "a", to = "b", padding = 1}
      connections.drive = {type = "poisson_drive", to = "b", mean = 1.5, weight = 70}
      connections.bc = {type = "conv2d", from = "b", to = "c", stride = 2, delays = 2}
      connections.bd = {type = "linear", from = "b", to = "d"}
      connections.cd = {type = "random", from = "c", to = "d", probability = 0.3, weights = [0, 99]}
      probes.bits = {target = "b.spikes"}
      probes.events = {target = "c.spikes", format = "events"}
      probes.v = {target = "b.v", every = 2})");
    const auto size = static_cast<std::uint64_t>(channels);
    network.populations["b"]["shape"] = {channels, 9, 7};
    network.populations["c"]["threshold"] = 300 * channels;
    network.populations["c"]["v_high"] = 300 * channels - 1;
    network.connections["ab"]["groups"] = groups;
    network.connections["ab"]["weights"] =
        dice.tensor({size, static_cast<std::uint64_t>(4 / groups), 3, 3}, -50, 99);
    network.connections["bc"]["weights"] = dice.tensor({5, size, 3, 3}, -50, 99);
    network.connections["bd"]["weights"] = dice.tensor({70, size * 63}, -50, 99);
    const Image image = build(network, small_cores(100));
    Session subject = start_divided(image, seed), reference(Device("ref"), image);
    compare_runs(subject, reference, {"b.v", "c.v", "d.v"});
    const Tensor start = dice.tensor({size, 9, 7}, 0, 399);
    for (Session* session : {&subject, &reference}) session->set("b.v", start);
    subject.restore(subject.checkpoint());
    compare_runs(subject, reference, {"b.v", "c.v", "d.v"});
  }
}

TEST_CASE("an overflow in a population with its channels last names the neuron as ref does") {
  Network network = parse(R"(
    inputs.x = {shape = [2, 6, 6], graded = true}
    populations.b = {model = "delta_lif", shape = [8, 6, 6], leak = 0, threshold = 2147483647}
    connections.xb = {type = "conv2d", from = "x", to = "b", padding = 1})");
  Tensor kernel = Dice(1).tensor({8, 2, 3, 3}, 0, 9);
  kernel.values[5 * 18 + 4] = 30'000;
  network.connections["xb"]["weights"] = kernel;
  Tensor row{{1, 2, 6, 6}, std::vector<int>(72)};
  row.values[15] = 100'000;
  const Image image = build(network);
  const auto failure = [&](Session session) { return refusal([&] { session.step(3, {{"x", row}}); }); };
  const std::string expected = failure({Device("ref"), image});
  check_mentions(expected, {"195"});
  for (const std::uint64_t seed : {0, 1}) CHECK(failure(start_divided(image, seed)) == expected);
}

// A CPU adds rows untested while their peaks prove that no sum can wrap.
TEST_CASE(
    "rows that just fill a DA are noticed: with repeated pairs, after other additions, and after writes") {
  constexpr int targets = 100;
  // The first has its sums watched. Wider weights would not go into the merged matrix.
  for (const int sources : {8, 1024}) {
    const int bits = sources == 8 ? 9 : 16;
    for (const std::string cause : {"repeats", "drive", "all weights", "one row"}) {
      CAPTURE(sources);
      CAPTURE(cause);
      const int filling = (1 << (bits - 1)) / sources;  // the weight with which all sources make 2^31
      Network network = parse(R"(
        populations.p = {model = "meter", shape = [100]}
        connections.c = {type = "linear", from = "x", to = "p.da0"}
        connections.d = {type = "drive", to = "p.da0", amount = 0})");
      network.inputs["x"] = {{"shape", {sources}}};
      const int repeats = cause == "repeats" ? 4 : 1;
      Tensor pre{{static_cast<std::uint64_t>(sources) * targets * repeats}, {}}, post = pre;
      for (int i = 0; i < sources * targets * repeats; ++i) {
        pre.values.push_back(i % sources);
        post.values.push_back(i / sources % targets);
      }
      network.connections["c"]["weight_bits"] = bits;
      network.connections["c"]["weight_exp"] = 32 - bits;
      network.connections["c"]["pre"] = pre;
      network.connections["c"]["post"] = post;
      network.connections["c"]["weights"] = cause == "repeats" || cause == "drive" ? filling / 4 : 1;
      if (cause == "drive") network.connections["d"]["amount"] = 3 << 29;
      const Image image = build(network);
      const Inputs all{
          {"x", {{3, static_cast<std::uint64_t>(sources)}, std::vector(std::size_t{3} * sources, 1)}}};
      const auto end = [&](Session session) {
        if (cause == "all weights") session.set("c.weights", {{}, {filling}});
        if (cause == "one row") session.set("c.weights", {{}, {filling}}, RowRange{6, 1});
        return run(session, 3, all);
      };
      const Ending expected = end(Session(Device("ref"), image));
      CHECK(expected.step == 2);
      check_same_ending(end(start(image)), expected);
    }
  }
}

TEST_SUITE_END();
