// Under mpirun: networks that the ranks wire themselves give the bits of `ref`.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "checkpoint/state.hpp"
#include "session/excerpt.hpp"
#include "support/partial_access.hpp"
#include "support/random_networks.hpp"

using namespace test;

namespace {

constexpr std::uint64_t steps = 40;

DeviceOptions with_plugins(unsigned threads = 0) {
  return {.threads = threads,
          .plugin_paths = {home_folder() / "../test-plugins/chaos.so",
                           home_folder() / "../test-plugins/instruments.so",
                           home_folder() / "../test-plugins/rules.so"}};
}

Session wired(const Network& network, unsigned threads = 0) {
  Device device(device_name(), with_plugins(threads));
  const Image metadata = device.compile(network);
  return {std::move(device), metadata};
}

Session on_ref(const Network& network) { return {Device("ref", with_plugins()), build(network)}; }

// Returns how many recorded values are not 0.
std::size_t step_both(Session& subject, Session& reference, std::uint64_t count, const Inputs& inputs = {}) {
  const Recordings found = subject.step(count, inputs);
  std::size_t nonzero = 0;
  for (const auto& [name, expected] : reference.step(count, inputs)) {
    CHECK_MESSAGE(found.at(name).data.values == expected.data.values, name);
    // As bytes, since an operator may give NaN.
    CHECK_MESSAGE(std::ranges::equal(std::as_bytes(std::span(found.at(name).data.reals)),
                                     std::as_bytes(std::span(expected.data.reals))),
                  name);
    nonzero += expected.data.values.size() - std::ranges::count(expected.data.values, 0) +
               expected.data.reals.size();
  }
  return nonzero;
}

// Every variable, queued sum and field.
void check_same_state(const Session& subject, const Session& reference) {
  const Checkpoint found = subject.checkpoint();
  const Checkpoint expected = reference.checkpoint();
  CHECK(found.contents().fingerprint.traits == expected.contents().fingerprint.traits);
  CHECK(found.contents().arrays == expected.contents().arrays);
}

// With delays from `least`, and without learning.
Network delayed_network(int least) {
  Network network = parse(fmt::format(R"(
    inputs.x = {{shape = [9], graded = true, every = 2}}
    populations.a = {{model = "cuba_lif", shape = [301], rest = -20, refractory = 2}}
    populations.b = {{model = "graded_vec", shape = [45], vth = 9}}
    populations.lone = {{model = "lif", shape = [1], bias_mant = 900}}
    connections.aa = {{type = "random", from = "a", to = "a", probability = 0.1, weights = [0, 90000], delays = [{0}, {1}]}}
    connections.ab = {{type = "random", from = "a", to = "b", probability = 0.3, weights = [-9, 9], delays = {0}}}
    connections.ba = {{type = "random", from = "b", to = "a.inhibition", probability = 0.2, weights = -77, delays = {1}, num_message_bits = 8}}
    connections.xa = {{type = "stdp", from = "x", to = "a", weights = [0, 32768], spike_payloads = "ignore"}}
    connections.drive = {{type = "poisson_drive", to = "a", mean = 1.5, weight = 700000}}
    probes.a = {{target = "a.spikes", format = "events"}}
    probes.b = {{target = "b.spikes", every = 3}}
    probes.lone = {{target = "lone.spikes"}})",
                                      least, least + 3));
  network.connections["halved"] = {{"type", "dense"}, {"from", "a"},
                                   {"to", "b"},       {"weight_exp", -2},
                                   {"delays", least}, {"weights", Dice(1).tensor({45, 301}, -99, 99)}};
  return network;
}

}  // namespace

TEST_SUITE_BEGIN("ranks");

TEST_CASE("every conformance case") {
  int cases = 0;
  for (const auto& entry : std::filesystem::directory_iterator("tests/conformance")) {
    const std::filesystem::path& folder = entry.path();
    CAPTURE(folder);
    const auto spec = nlohmann::json::parse(std::ifstream(folder / "case.json"));
    const Network network = Network::load(folder / "network.toml");
    Session reference = on_ref(network);
    Inputs inputs;
    for (const auto& [name, file] : spec["inputs"].get<std::map<std::string, std::string>>())
      inputs[name] =
          is_real_input(reference.image(), name) ? read_reals(folder / file) : read_tensor(folder / file);
    Session subject = wired(network);
    CHECK(step_both(subject, reference, spec["steps"], inputs) > 0);
    ++cases;
  }
  CHECK(cases != 0);
}

TEST_CASE("random networks, which move between the ranks and one device in mid-run") {
  for (std::uint64_t seed = 0; seed < seed_count(8); ++seed) {
    CAPTURE(seed);
    const RandomNetwork drawn = (seed % 2 == 0 ? random_builtin_network : random_chaos_network)(seed, steps);
    Session subject = wired(drawn.network, 2 - seed % 2);
    Session reference = on_ref(drawn.network);
    CHECK(step_both(subject, reference, steps / 2, drawn.inputs) > 0);
    check_same_state(subject, reference);
    const Checkpoint of_ranks = subject.checkpoint();
    const Checkpoint of_reference = reference.checkpoint();
    step_both(subject, reference, 3, drawn.inputs);
    subject.restore(of_reference);
    reference.restore(of_ranks);
    step_both(subject, reference, steps / 2, drawn.inputs);
    for (const std::string& field : drawn.fields)
      CHECK_MESSAGE(subject.read({{field, {}, true}}).values == reference.read({{field, {}, true}}).values,
                    field);
  }
}

TEST_CASE("random rules, wired by the ranks and loaded whole") {
  for (std::uint64_t seed = 0; seed < seed_count(2); ++seed) {
    CAPTURE(seed);
    const RandomNetwork drawn = random_rules_network(seed, steps);
    Session subject = seed % 2 == 0 ? wired(drawn.network) : start(build(drawn.network));
    Session reference = on_ref(drawn.network);
    CHECK(step_both(subject, reference, steps, drawn.inputs) > 0);
    check_same_state(subject, reference);
  }
}

TEST_CASE("every ability of rules, with writes, a reset and a checkpoint") {
  // Sums for each source and tap keep `b` and `features` on one rank, while `a` and `c` spread.
  const Network network = parse(R"(
    populations.a = {model = "listener", shape = [130]}
    populations.b = {model = "listener", shape = [16]}
    populations.c = {model = "listener", shape = [170]}
    populations.picture = {model = "listener", shape = [2, 5, 4]}
    populations.features = {model = "listener", shape = [3, 3, 3]}
    connections.wide = {type = "reducer", from = "c", to = "b"}
    connections.late = {type = "arrivals", from = "a", to = "c", learns = true, least = 1}
    connections.late_slots = {type = "arrivals", from = "b", to = "c", wiring = "slots", least = 2}
    connections.moving = {type = "rewirer", from = "b", to = "a", capacity = 14}
    connections.kernel = {type = "kernel_learner", from = "picture", to = "features"})");
  for (const bool is_wired : {true, false}) {
    CAPTURE(is_wired);
    Session subject = is_wired ? wired(network) : start(build(network, small_cores(7)));
    Session reference = on_ref(network);
    step_both(subject, reference, 7);
    check_same_state(subject, reference);
    const Checkpoint earlier = reference.checkpoint();
    for (const char* field : {"wide.strength", "late.delays", "moving.weights", "kernel.mean"}) {
      const Request part{field, RowRange{3, 11}, true};
      CHECK_MESSAGE(subject.read({part}).values == reference.read({part}).values, field);
    }
    for (Session* session : {&subject, &reference}) {
      session->set("wide.strength", {{}, {}, {0.3F}}, RowRange{5, 3});
      session->set("moving.weights", {{}, {77}}, RowRange{30, 70});
      session->set("late.delays", {{}, {2}}, RowRange{50, 100});
      session->step(2);
      session->reset();
    }
    step_both(subject, reference, 4);
    check_same_state(subject, reference);
    for (Session* session : {&subject, &reference}) session->restore(earlier);
    step_both(subject, reference, 4);
    check_same_state(subject, reference);
  }
}

TEST_CASE("an overflow on one rank stops all at the step of ref") {
  for (const char* delays : {"0", "3"}) {
    const Network network = parse(fmt::format(R"(
      populations.a = {{model = "poisson", shape = [300], probability = 0.5}}
      populations.b = {{model = "cuba_lif", shape = [1001], tau_i = 1000, refractory = 0}}
      connections.up = {{type = "random", from = "a", to = "b", probability = 0.1, weights = 1000, delays = {0}}}
      connections.down = {{type = "random", from = "a", to = "b.inhibition", probability = 0.1, weights = -250000, delays = {0}}})",
                                              delays));
    Session subject = wired(network);
    Session reference = on_ref(network);
    const std::string expected = refusal([&] { reference.step(2000); });
    check_mentions(expected, {"overflow in population 'b'"});
    CHECK(refusal([&] { subject.step(2000); }) == expected);
    CHECK(subject.steps_done() == reference.steps_done());
    check_same_state(subject, reference);
  }
}

TEST_CASE("spikes that wait for as long as their delays allow") {
  const std::array shortest{7, 0, 1, 2, 63};
  for (std::uint64_t i = 0; i < std::min<std::uint64_t>(shortest.size(), seed_count(shortest.size())); ++i) {
    CAPTURE(shortest[i]);
    const Network network = delayed_network(shortest[i]);
    Session subject = wired(network);
    Session reference = on_ref(network);
    const Inputs inputs{{"x", Dice(i).tensor({30, 9}, 1, 5, 2)}};
    for (const std::uint64_t length : {1, 6, 7, 2, 150}) step_both(subject, reference, length, inputs);
    check_same_state(subject, reference);
    for (Session* session : {&subject, &reference}) session->attach({"ge", "a.ge", 2});
    CHECK(step_both(subject, reference, 23) > 0);
    CHECK(std::ranges::min(reference.get("a.gi").values) < 0);
  }
}

TEST_CASE("more spikes at once than an exchange has room for, added straight to currents") {
  const Network network = parse(R"(
    populations.a = {model = "cuba_lif", shape = [45000], rest = -30, v_high = -45}
    connections.aa = {type = "random", from = "a", to = "a", probability = 0.00005, weights = 90000}
    probes.a = {target = "a.spikes", format = "events"})");
  Session subject = wired(network);
  Session reference = on_ref(network);
  CHECK(reference.step(1).at("a").data.shape[0] > 3 * 4096);  // more than a rank's shared-memory slot holds
  subject.step(1);
  for (const std::uint64_t length : {9, 1, 2}) step_both(subject, reference, length);
  check_same_state(subject, reference);
}

TEST_CASE("collectives whose blocks lie within shards, across two and across all") {
  Network network;
  for (const auto& [size, block, k] :
       {std::array{960, 8, 3}, {1050, 350, 350}, {1400, 700, 41}, {1001, 1001, 1}}) {
    network.populations[fmt::format("p{}", block)] = {
        {"model", "ranker"},
        {"shape", {size}},
        {"block", block},
        {"k", k},
        {"key", Dice(block).tensor({static_cast<std::uint64_t>(size)}, -20, 20)}};
  }
  Session subject = wired(network);
  Session reference = on_ref(network);
  step_both(subject, reference, 2);
  check_same_state(subject, reference);
  CHECK(std::ranges::max(subject.get("p700.winners").values) == 2 * 41);
}

TEST_CASE("fields and variables are read and written by name, in rows that span ranks") {
  const Network network = delayed_network(7);
  Session subject = wired(network);
  Session reference = on_ref(network);
  Tensor list = reference.read({{"aa.weights", RowRange{90, 120}, true}}).values[0];
  CHECK(subject.read({{"aa.weights", RowRange{90, 120}, true}}).values[0] == list);
  for (std::size_t i = 2; i < list.values.size(); i += 3) list.values[i] /= 2;
  const Checkpoint unwritten = subject.checkpoint();
  for (Session* session : {&subject, &reference}) {
    session->step(30);
    session->set_synapses("aa.weights", list);
    session->set("xa.weights", Dice(2).tensor({200, 9}, 0, 999), RowRange{50, 200});
    session->set("a.v", Dice(3).tensor({301}, -4'000'000, -3'000'000));
    session->attach({"changes", "xa.weights", 5, Probe::Form::changes});
  }
  // A refusal on the last rank's rows must leave the first rank's as they were.
  Tensor too_large = Dice(4).tensor({301, 9}, 0, 9);
  too_large.values.back() = 1 << 20;
  check_mentions(refusal([&] { subject.set("xa.weights", too_large); }), {"[300, 8]", "1048576"});
  CHECK(step_both(subject, reference, 30) > 0);
  check_same_state(subject, reference);
  for (Session* session : {&subject, &reference}) {
    session->restore(unwritten);
    session->step(9);
    session->reset();
  }
  CHECK(step_both(subject, reference, 30) > 0);
  CHECK(subject.get("aa.weights") == reference.get("aa.weights"));
}

TEST_CASE("a large connection is dealt in rounds, sampled, saved and restored in parts") {
  const Network network = parse(R"(
    inputs.x.shape = [3000]
    populations.p = {model = "graded_vec", shape = [1000]}
    connections.c = {type = "random", from = "x", to = "p", probability = 0.4, weights = [-2000000000, 2000000000]})");
  Session subject = wired(network);
  Session reference = on_ref(network);
  reference.set("c.weights", {{}, {7}}, RowRange{400, 200});
  subject.restore(reference.checkpoint());
  check_same_state(subject, reference);

  const auto sample = [](const Session& session) {
    const core::ImageView& image = session.image().view();
    const Excerpt excerpt(session.image(), image.connections[0], {300, 600}, {{100, 2500}, 7});
    Gather gather;
    gather.add(excerpt.regions());
    session.fetch(gather);
    std::set<std::array<std::int64_t, 4>> found;
    excerpt.for_each(nullptr, [&](const Synapse& synapse) {
      found.insert({synapse.source, synapse.target,
                    core::read_field(image.fields[0], gather.words.data(), synapse.copied),
                    core::read_field(image.fields[0], excerpt.loaded_words(), synapse.slot)});
    });
    return found;
  };
  CHECK(sample(reference).size() > 1000);
  CHECK(sample(subject) == sample(reference));
}

TEST_CASE("shards are balanced by synapses, and not by neurons") {
  Tensor weights{{400, 2000}, std::vector<std::int32_t>(400 * 2000)};
  std::fill_n(weights.values.begin(), 100 * 2000, 1);
  Network network = parse("inputs.x.shape = [2000]\npopulations.p = {model = 'graded_vec', shape = [400]}");
  network.connections["c"] = {{"type", "sparse"}, {"from", "x"}, {"to", "p"}, {"weights", weights}};
  const CoreMap map = Device(device_name()).compile(network).map();
  REQUIRE(map.cores.size() == map.board.chips);
  if (map.cores.size() > 1)
    CHECK(3 * map.cores.front().use.at("neurons") < 2 * map.cores.back().use.at("neurons"));
  CHECK(map.feeds[0].synapses == 100 * 2000);
}

TEST_CASE("random rows and lists of a metadata image") {
  Session subject = wired(network_of_each_kind());
  check_partial_access(subject, 12);
}

TEST_CASE("the ranks go on after a refusal, and a metadata image serves no other device") {
  Device device(device_name(), with_plugins());
  const Network mistaken = parse("populations.p = {model = 'lif', shape = [3], vht = 1}");
  CHECK(refusal([&] { (void)device.compile(mistaken); }) == refusal([&] { build(mistaken); }));
  const auto clumsy = [&](const char* mistake) {
    Network network = parse("inputs.x.shape = [3]\npopulations.p = {model = 'lif', shape = [9]}");
    network.connections["c"] = {{"type", "clumsy"}, {"from", "x"}, {"to", "p"}, {"mistake", mistake}};
    return refusal([&] { (void)device.compile(network); });
  };
  check_mentions(clumsy("far target"),
                 {"connections.c", "row 2", "target 9"});  // which only the last rank makes
  const Image metadata = device.compile(parse("populations.p = {model = 'lif', shape = [3]}"));
  check_mentions(refusal([&] { Session(Device("ref"), metadata); }), {"metadata image"});
  check_mentions(refusal([&] { metadata.save("never-written"); }), {"metadata image"});
  check_mentions(refusal([] { Device("mpi:usb"); }), {"cpu, cuda or ref"});
}

TEST_SUITE_END();
