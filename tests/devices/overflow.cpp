// An overflow stops every device before the same step, and nothing else does.
#include <algorithm>

#include "core/image_view.hpp"
#include "support/endings.hpp"
#include "support/random_networks.hpp"

using namespace test;

namespace {

Network with(Network network, Overflow overflow) {
  network.overflow = overflow;
  return network;
}

// Payloads reach one DA by every way of delivery. Sources come in pairs whose large payloads nearly cancel,
// so partial sums overflow all the time and whole ones seldom.
class Sums {
 public:
  static constexpr int sources = 100, targets = 70, steps = 12;

  explicit Sums(std::uint64_t seed) : dice_(seed) {
    network.inputs["x"] = {{"shape", {sources}}, {"graded", true}};
    // It shows each sum as it is.
    network.populations["p"] = {{"model", "graded_vec"}, {"shape", {targets}}, {"vth", 0}};
    network.probes["p"] = {{"target", "p.spikes"}};
    for (const char* form : {"matrix", "delayed", "list"}) {
      Tensor weights = dice_.tensor({targets, sources}, -255, 255, form[0] == 'l' ? 5 : 1);
      Tensor delays = dice_.tensor({targets, sources}, 0, form[0] == 'm' ? 0 : 2);
      for (Tensor* values : {&weights, &delays}) {
        for (std::size_t i = 0; i < values->values.size(); i += 2) values->values[i + 1] = values->values[i];
      }
      network.connections[form] = {{"type", form[0] == 'l' ? "sparse" : "dense"},
                                   {"from", "x"},
                                   {"to", "p"},
                                   {"weights", weights},
                                   {"delays", delays}};
      if (seed % 2 == 1 && form[0] == 'l') {
        // A pass over its synapses keeps a connection out of the rows that are worked out at the load.
        network.connections[form] = {{"type", "learning_dense"}, {"from", "x"}, {"to", "p"},
                                     {"weights", weights},       {"dw", "x0"},  {"learning", false}};
        std::ranges::fill(delays.values, 0);
      }
      parts_.emplace_back(weights, delays);
    }
  }

  Tensor draw_input() {
    Tensor input = dice_.tensor({steps, sources}, -(1 << 30), 1 << 30, 3);
    const int most_left = dice_.pick({1000, 500'000, 1'000'000, 30'000'000});
    for (std::size_t i = 0; i < input.values.size(); i += 2) {
      if (most_left == 1000) input.values[i] /= 1 << 20;
      input.values[i + 1] =
          dice_.between(-most_left, most_left) / (dice_.one_in(2) ? 1 : 1000) - input.values[i];
    }
    return input;
  }

  // [step][target], for steps from 1.
  [[nodiscard]] std::vector<std::int64_t> exact_sums(const Tensor& input) const {
    std::vector<std::int64_t> sums((steps + 3) * targets);
    for (const auto& [weights, delays] : parts_) {
      for (int at = 0; at < steps * sources * targets; ++at) {
        const int step = at / (sources * targets), pair = at % (sources * targets);
        sums[(step + 1 + delays.values[pair]) * targets + pair / sources] +=
            std::int64_t{weights.values[pair]} * input.values[step * sources + pair % sources];
      }
    }
    sums.resize(steps * targets);
    return sums;
  }

  Network network;

 private:
  Dice dice_;
  std::vector<std::pair<Tensor, Tensor>> parts_;
};

bool fits(std::int64_t sum) { return sum == static_cast<int>(sum); }

}  // namespace

TEST_SUITE_BEGIN("overflow");

TEST_CASE("a DA stops the run just if its exact sum does not fit") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    Sums drawn(seed);
    Session session = start_divided(build(drawn.network), seed + 1);
    int stopped = 0, finished = 0;
    for (int round = 0; round < 12; ++round) {
      session.reset();
      const std::uint64_t before = session.steps_done();
      const Tensor input = drawn.draw_input();
      std::vector<std::int64_t> sums = drawn.exact_sums(input);
      const auto first = static_cast<std::size_t>(std::ranges::find_if_not(sums, fits) - sums.begin());
      const Ending found = run(session, Sums::steps, {{"x", input}});
      ++(first == sums.size() ? finished : stopped);
      CHECK(found.step == (first == sums.size() ? 0 : before + first / Sums::targets + 1));
      CHECK(found.neuron == first % Sums::targets);
      sums.resize(first - first % Sums::targets);
      CHECK(std::ranges::equal(found.recordings.at("p").data.values, sums));
    }
    CHECK(stopped > 0);
    CHECK(finished > 0);
  }
}

TEST_CASE("a DA saturates or wraps if the network asks") {
  for (const Overflow overflow : {Overflow::saturate, Overflow::wrap}) {
    Sums drawn(6);
    Session session = start(build(with(drawn.network, overflow)));
    for (int round = 0; round < 6; ++round) {
      session.reset();
      const Tensor input = drawn.draw_input();
      std::vector<std::int64_t> sums = drawn.exact_sums(input);
      for (std::int64_t& sum : sums)
        sum = overflow == Overflow::wrap ? static_cast<int>(sum) : core::saturate(sum);
      CHECK(std::ranges::equal(session.step(Sums::steps, {{"x", input}}).at("p").data.values, sums));
    }
  }
}

TEST_CASE("kernels, finish hooks and passes overflow a DA too") {
  Session session = start(build(parse(R"(
    inputs.a = {shape = [1, 1, 2], graded = true}
    inputs.b = {shape = [2], graded = true}
    inputs.c = {shape = [2]}
    populations.kernel = {model = "graded_vec", shape = [1, 1, 1]}
    populations.finish = {model = "graded_vec", shape = [2]}
    populations.binary = {model = "graded_vec", shape = [2]}
    connections.a = {type = "conv", from = "a", to = "kernel", weights = [[[[2, 2]]]]}
    connections.b = {type = "dense", from = "b", to = "finish", weights = [[0, 0], [128, 128]], weight_exp = -7}
    connections.opposite = {type = "dense", from = "b", to = "finish", weights = [[0, 0], [-128, -128]], weight_exp = -2}
    connections.c = {type = "linear", from = "c", to = "binary", weights = [[1, 0], [1, 1]], weight_exp = 30}
    connections.drive = {type = "poisson_drive", to = "binary", mean = 3, weight = 1})")));
  const auto ending_of = [&](const char* input, int first, int second) {
    session.reset();
    const Ending found = run(session, 3, {{input, {{1, 2}, {first, second}}}});
    return found.step == 0 ? "" : found.object + std::to_string(found.neuron);
  };
  CHECK(ending_of("a", 1 << 30, -(1 << 30)) == "");
  CHECK(ending_of("a", 1 << 30, 1 << 30) == "kernel0");  // whose low 32 bits are 0
  CHECK(ending_of("b", 1 << 30, 5 - (1 << 30)) == "");
  CHECK(ending_of("b", 1 << 24, 1 << 24) == "finish1");
  CHECK(ending_of("c", 1, 0) == "");
  CHECK(ending_of("c", 1, 1) == "binary1");
}

TEST_CASE("carries are part of a checkpoint") {
  const Network network = parse(R"(
    inputs.x = {shape = [1], graded = true}
    populations.p = {model = "graded_vec", shape = [1]}
    connections.c = {type = "dense", from = "x", to = "p", weights = 4, delays = 3}
    probes.p = {target = "p.spikes"})");
  Session first = start(build(network));
  first.step(2, {{"x", {{1, 1}, {1 << 30}}}});
  Session second = start(build(network));
  second.restore(first.checkpoint());
  CHECK(run(second, 9).step == 5);
  Session third(Device("ref"), build(with(network, Overflow::saturate)));
  third.restore(second.checkpoint());
  CHECK(third.step(1).at("p").data.values == std::vector{INT_MAX});
}

TEST_CASE("random networks stop as on ref, and are right until then") {
  int stopped = 0;
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    CAPTURE(seed);
    RandomNetwork drawn = random_builtin_network(seed, 48);
    for (int& payload : drawn.inputs["graded"].values) payload *= 1 << 3 * seed;
    const Image image = build(with(drawn.network, Overflow::stop), small_cores(20 + seed));
    Session subject = start_divided(image, seed);
    Session reference(Device("ref"), image);
    const Ending found = run(subject, 48, drawn.inputs);
    check_same_ending(found, run(reference, 48, drawn.inputs));
    stopped += found.step != 0 ? 1 : 0;
    for (const Overflow overflow : {Overflow::saturate, Overflow::wrap}) {
      Session unchecked(Device("ref"), build(with(drawn.network, overflow)));
      check_same_records(found, run(unchecked, subject.steps_done(), drawn.inputs));
      for (const std::string& field : drawn.fields)
        CHECK_MESSAGE(
            (subject.read({{field, {}, true}}).values == unchecked.read({{field, {}, true}}).values), field);
    }
  }
  CHECK(stopped >= 2);
}

TEST_CASE("state that creeps to its limit is caught in the very step") {
  Network network = parse(R"(
    populations.a = {model = "poisson", shape = [300], probability = 0.5}
    populations.b = {model = "cuba_lif", shape = [1001], tau_i = 1000, refractory = 0}
    connections.up = {type = "random", from = "a", to = "b", probability = 0.1, weights = 1000}
    connections.down = {type = "random", from = "a", to = "b.inhibition", probability = 0.1, weights = -250000}
    probes.b = {target = "b.spikes", format = "events"})");
  // The larger one fills the registers of a GPU's block, which then notes overflows in its shared memory.
  for (const auto& [seed, size] : {std::pair(0, 1001), {1, 1001}, {0, 5001}}) {
    network.populations["b"]["shape"] = {size};
    const Image image = build(network);
    Session subject = start_divided(image, seed);
    Session reference(Device("ref"), image);
    const Ending found = run(subject, 2000);
    CHECK(found.step > 200);
    check_same_ending(found, run(reference, 2000));
    for (Session* session : {&subject, &reference}) {
      session->reset();
      session->step(21);
      session->set("b.ge", {{1}, {INT_MAX - 100}}, RowRange{1000, 1});
    }
    const Ending after_write = run(subject, 50);
    CHECK(after_write.neuron == 1000);
    check_same_ending(after_write, run(reference, 50));
    CHECK((subject.get("b.gi") == reference.get("b.gi")));
    Session single = start_divided(image, seed);
    Ending last;
    while (last.step == 0 && single.steps_done() < found.step) last = run(single, 1);
    CHECK(last.message == found.message);
  }
}

TEST_CASE("a session goes back through all that it was given") {
  const Network network = parse(R"(
    inputs.x = {shape = [6], every = 2}
    inputs.y = {shape = [1], graded = true}
    populations.p = {model = "lif", shape = [40], du = 4095, dv = 100, vth = 300}
    connections.c = {type = "learning_dense", from = "x", to = "p", weights = 21, dw = "2^-2*y0*x1", x1_impulse = 9, x1_tau = 4}
    connections.d = {type = "dense", from = "y", to = "p", weights = 1}
    probes.v = {target = "p.v"})");
  Session subject = start(build(network));
  Session unchecked(Device("ref"), build(with(network, Overflow::wrap)));
  Dice dice(5);
  for (int round = 0; round < 150; ++round) {
    const int action = dice.between(0, 11), number = dice.between(1, 90), length = dice.pick({1, 1, 7});
    Inputs inputs{{"x", dice.tensor({static_cast<std::uint64_t>(dice.between(0, 3)), 6}, 0, 1)}};
    if (action >= 9) inputs["y"] = {{2, 1}, {number, dice.one_in(2) ? 1 << 20 : 1}};
    for (Session* session : {&subject, &unchecked}) {
      if (action == 0) session->reset();
      if (action == 1) session->set("p.vth", {{}, {number}});
      if (action == 2) session->set("d.weights", {{}, {number}});
      if (action == 3) session->set_synapses("c.weights", {{1, 3}, {3, 2, number}});
      if (action == 4 && round > 75) session->restore(session->checkpoint());
    }
    const Ending found = run(subject, length, inputs);
    check_same_records(found, run(unchecked, subject.steps_done() - unchecked.steps_done(), inputs));
    for (const char* name : {"p.v", "p.vth", "c.weights", "c.x1", "d.weights"})
      REQUIRE_MESSAGE((subject.get(name) == unchecked.get(name)), name, " in round ", round);
    if (found.step == 0) continue;
    CHECK(run(subject, 1).step == found.step);
    subject.reset();
    unchecked.reset();
  }
}

TEST_CASE("sums over a population and passes over synapses are checked") {
  Session session = start(build(parse(R"(
    inputs.x = {shape = [64], graded = true}
    inputs.y = {shape = [3], graded = true}
    inputs.grant = {shape = [1], graded = true}
    populations.feature = {model = "clp_feature", shape = [64]}
    populations.proto = {model = "clp_prototype", shape = [5]}
    connections.x = {type = "dense", from = "x", to = "feature", weights = 0}
    connections.rule = {type = "clp_rule", from = "y", to = "proto.match"}
    connections.grant = {type = "dense", from = "grant", to = "proto.grant", weights = 1})")));
  Tensor identity{{64, 64}, std::vector<int>(64 * 64)};
  Tensor halves{{1, 64}, std::vector<int>(64)};
  for (int i = 0; i < 64; ++i) identity.values[i * 65] = 1;
  session.set("x.weights", identity);
  // Each square is (32 * size)^2, and 64 of them fit up to a size of 181.
  std::fill_n(halves.values.begin(), 32, 181);
  CHECK(run(session, 3, {{"x", halves}}).message == "");
  std::fill_n(halves.values.begin(), 32, 182);
  check_mentions(run(session, 3, {{"x", halves}}).message,
                 {"population 'feature', neuron 0, at step 5", "a sum"});
  session.reset();
  check_mentions(run(session, 3, {{"y", {{1, 3}, {1, 1 << 17, 1}}}, {"grant", {{1, 1}, {1}}}}).message,
                 {"connection 'rule', target neuron 0, at step 6", "a product for 'weights'"});
}

TEST_CASE("what cannot overflow is not checked") {
  const auto image_of = [](const std::string& keys) {
    return build(parse(R"(inputs.x = {shape = [1000]}
      populations.p = {model = "graded_vec", shape = [50]}
      connections.c = {type = "random", from = "x", to = "p", probability = 0.1, )" +
                       keys + "}"));
  };
  const Image safe = image_of("weights = 10_000_000");  // which 1,000 synapses would take past 2^31
  CHECK(safe.view().least_version() == 1);
  const Image one_sided = image_of("weights = 25_000_000");
  CHECK(one_sided.view().check_count() == 1);
  CHECK(one_sided.view().variables.size() == safe.view().variables.size());
  CHECK(image_of("weights = [-25_000_000, 25_000_000]").view().variables.size() ==
        safe.view().variables.size() + 1);
}

TEST_SUITE_END();
