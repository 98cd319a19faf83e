// Every device, profile, number of workers and way of cutting a run gives the bits of `ref`.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ir/options.hpp"
#include "support/random_networks.hpp"
#include "support/steps.hpp"

using namespace test;

namespace {

constexpr std::uint64_t steps = 48;
constexpr std::uint64_t usual_seeds = 12;
constexpr std::uint64_t quick_seeds = 5;  // which has every width of vectors. The long tests draw 200

Recordings run_in_pieces(Session& session, const Image& image, const Inputs& inputs, Dice& dice) {
  Recordings whole;
  while (session.steps_done() < steps) {
    Inputs rest = inputs;
    for (auto& [name, rows] : rest) {
      const std::uint64_t used = std::min(rows_due(image, name, session.steps_done()), rows.shape[0]);
      rows.values.erase(rows.values.begin(),
                        rows.values.begin() + static_cast<std::ptrdiff_t>(used * rows.shape[1]));
      rows.shape[0] -= used;
    }
    for (const auto& [name, part] :
         session.step(std::min<std::uint64_t>(dice.between(0, 15), steps - session.steps_done()), rest)) {
      std::ranges::copy(part.data.values, std::back_inserter(whole[name].data.values));
    }
  }
  return whole;
}

void compare_with_reference(const RandomNetwork& drawn, std::uint64_t seed) {
  CAPTURE(seed);
  Dice dice(seed);
  const Image image = build(
      drawn.network, dice.one_in(2) ? small_cores(dice.between(5, 90)) : BoardProfile::load("loihi-like"));
  Session subject = start_divided(image, seed);
  const Recordings found = run_in_pieces(subject, image, drawn.inputs, dice);

  Session other_profile(Device("ref"), build(drawn.network));
  std::size_t spikes = 0;
  for (const auto& [name, expected] : other_profile.step(steps, drawn.inputs)) {
    CHECK_MESSAGE(found.at(name).data.values == expected.data.values, name);
    if (name.starts_with('p') && name.ends_with("spikes")) {
      spikes += expected.data.values.size() - std::ranges::count(expected.data.values, 0);
    }
  }
  CHECK(spikes > 0);
  for (const std::string& field : drawn.fields) {
    CHECK_MESSAGE(subject.read({{field, {}, true}}).values == other_profile.read({{field, {}, true}}).values,
                  field);
  }

  Session same_image(Device("ref"), image);
  const std::vector<std::uint64_t> unlearnt = same_image.synmem("c0");
  same_image.step(steps, drawn.inputs);
  // The usual networks must learn, or they would prove little. Among hundreds, a few happen not to.
  if (seed < usual_seeds) CHECK(same_image.synmem("c0") != unlearnt);
  for (const auto& [name, keys] : drawn.network.connections) {
    CHECK_MESSAGE(subject.synmem(name) == same_image.synmem(name), name);
  }
}

}  // namespace

TEST_SUITE_BEGIN("differential");

TEST_CASE("random networks of the built-in models") {
  for (const std::uint64_t seed : seeds_from(0, seed_count(quick_seeds))) {
    compare_with_reference(random_builtin_network(seed, steps), seed);
  }
}

TEST_CASE("random networks among so many populations that they share code") {
  for (const std::uint64_t seed : seeds_from(0, seed_count(2))) {
    RandomNetwork drawn = (seed % 2 == 0 ? random_builtin_network : random_chaos_network)(100 + seed, steps);
    for (int i = 0; i < 40; ++i) {
      drawn.network.populations[fmt::format("extra{}", i)] = {
          {"model", "poisson"}, {"shape", {1 + 9 * i}}, {"probability", 0.01 * i}};
    }
    compare_with_reference(drawn, seed + 1);
  }
}

TEST_CASE("random networks with every optimisation off") {
  setenv("RANVIER_DISABLE", "all", 1);
  compare_with_reference(random_builtin_network(1, steps), 1);
  compare_with_reference(random_chaos_network(2, steps), 2);
  unsetenv("RANVIER_DISABLE");
}

TEST_CASE("random programs in every hook") {
  for (const std::uint64_t seed : seeds_from(0, seed_count(quick_seeds))) {
    compare_with_reference(random_chaos_network(seed, steps), seed);
  }
}

TEST_CASE("random rules that reduce, rewire and run at arrival") {
  for (const std::uint64_t seed : seeds_from(1, seed_count(3))) {
    compare_with_reference(random_rules_network(seed, steps), seed);
  }
}

TEST_CASE("a large network in which thousands of neurons fire at once") {
  const Image image = build(parse(R"(
    inputs.x = {shape = [9000], graded = true}
    populations.a = {model = "cuba_lif", shape = [70001], rest = -30, v_high = -49.5}
    populations.b = {model = "cuba_lif", shape = [5000], rest = -30}
    connections.xa = {type = "random", from = "x", to = "a", probability = 0.0004, weights = [0, 999], num_message_bits = 8}
    connections.aa = {type = "random", from = "a", to = "a", probability = 0.0002, weights = 90000, delays = [0, 2]}
    connections.ab = {type = "random", from = "a", to = "b", probability = 0.001, weights = [1, 70000]}
    connections.ba = {type = "random", from = "b", to = "a.inhibition", probability = 0.002, weights = -200000}
    probes.a = {target = "a.spikes", format = "events"}
    probes.b = {target = "b.spikes", format = "events"})"));
  const Inputs inputs{{"x", Dice(1).tensor({6, 9000}, -99, 99, 2)}};
  Session reference(Device("ref"), image);
  const Recordings expected = reference.step(130, inputs);
  CHECK(expected.at("a").data.shape[0] > 50'000);
  for (const bool alone : {false, true}) {
    Session subject = alone ? start_divided(image, 0) : start(image, 2);
    for (const auto& [name, found] : subject.step(130, inputs)) CHECK(found.data == expected.at(name).data);
    CHECK(subject.get("a.v") == reference.get("a.v"));
  }
}

TEST_CASE("drawn spikes, drive and learning, on workers that never meet and on ones that must") {
  const std::string apart = R"(
    populations.noise = {model = "poisson", shape = [1100], probability = 0.1}
    populations.cells = {model = "delta_lif", shape = [333], leak = 0.01, threshold = 9000000, v_high = 9000000}
    connections.plastic = {type = "stdp", from = "noise", to = "cells", weights = [0, 32768]}
    connections.drive = {type = "poisson_drive", to = "cells", mean = 1.5, weight = 70000}
    probes.noise = {target = "noise.spikes"}
    probes.cells = {target = "cells.spikes"}
    probes.x = {target = "plastic.x", every = 5}
    )";
  const std::string joined = apart + R"(
    connections.loop = {type = "random", from = "cells", to = "cells", probability = 0.2, weights = [-9000, 9000], delays = [0, 9]}
    connections.again = {type = "stdp", from = "cells", to = "cells", weights = [0, 999]})";
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    const Image image = build(parse(seed % 2 == 0 ? apart : joined));
    Session reference(Device("ref"), image);
    Session subject = start_divided(image, seed);
    Dice dice(seed);
    const Recordings found = run_in_pieces(subject, image, {}, dice);
    for (const auto& [name, expected] : reference.step(steps)) {
      CHECK(std::ranges::max(expected.data.values) > 0);
      CHECK_MESSAGE(found.at(name).data.values == expected.data.values, name);
    }
    CHECK(subject.synmem("plastic") == reference.synmem("plastic"));
  }
}

TEST_CASE("workers that meet only as often as the delays demand, with rows that are pulled and pushed") {
  for (const std::uint64_t seed : seeds_from(1, seed_count(3))) {
    CAPTURE(seed);
    Dice dice(seed);
    const int least = dice.pick({1, 2, 6, 20});
    const Image image = build(
        parse(fmt::format(R"(
      inputs.x = {{shape = [70], graded = true}}
      populations.a = {{model = "cuba_lif", shape = [{0}], rest = -30, v_high = -49.5}}
      populations.b = {{model = "delta_lif", shape = [333], leak = 0.1, threshold = {1}, reset = 5}}
      connections.xa = {{type = "random", from = "x", to = "a", probability = 0.1, weights = [0, 999], delays = {2}, num_message_bits = 8}}
      connections.aa = {{type = "random", from = "a", to = "a", probability = 0.02, weights = 90000, delays = [{2}, {3}]}}
      connections.ab = {{type = "random", from = "a", to = "b", probability = 0.1, weights = [1, 70], delays = {3}}}
      connections.ba = {{type = "random", from = "b", to = "a.inhibition", probability = 0.02, weights = -200, delays = {2}}}
      connections.drive = {{type = "poisson_drive", to = "b", mean = 1.5, weight = 70}}
      probes.a = {{target = "a.spikes"}}
      probes.b = {{target = "b.spikes"}}
      {4})",
                          dice.between(100, 3000), dice.pick({-1, 900}), least, least + dice.between(0, 4),
                          seed % 2 == 0 ? "" : "probes.v = {target = 'b.v', every = 3}")));
    CHECK(compile_for(image, kernels::cpu_target(2))->program.exchange_period == std::min(least + 1, 16));
    const Inputs inputs{{"x", dice.tensor({steps, 70}, -99, 99, 5)}};
    Session reference(Device("ref"), image), subject = start_divided(image, seed);
    const Recordings found = run_in_pieces(subject, image, inputs, dice), later = subject.step(100);
    for (const auto& [name, expected] : reference.step(steps, inputs))
      CHECK_MESSAGE(found.at(name).data.values == expected.data.values, name);
    for (const auto& [name, expected] : reference.step(100)) {
      CHECK(std::ranges::max(expected.data.values) > 0);
      CHECK_MESSAGE(later.at(name).data == expected.data, name);
    }
    CHECK(subject.get("a.v") == reference.get("a.v"));
  }
}

TEST_CASE("currents are exact whenever the host looks, though spikes are added straight to them in between") {
  const std::string text = R"(
    populations.a = {model = "cuba_lif", shape = [300], rest = -30}
    populations.b = {model = "exp_lif", shape = [77], rest = -30}
    connections.aa = {type = "random", from = "a", to = "a.excitation", probability = 0.2, weights = [0, 90000]}
    connections.ab = {type = "random", from = "a", to = "b", probability = 0.2, weights = 70000}
    connections.ba = {type = "random", from = "b", to = "a.inhibition", probability = 0.2, weights = -200000}
    probes.a = {target = "a.spikes", format = "events"}
    )";
  const char* extras[] = {
      "", R"(probes.i = {target = "b.i", every = 3})",
      R"(connections.drive = {type = "poisson_drive", to = "b", mean = 1, weight = 999})"};
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const Image image = build(parse(text + extras[seed]));
    Session reference(Device("ref"), image);
    Session subject = start(image, 1 + seed);
    for (const std::uint64_t length : {1, 40, 2, 1, 90, 17}) {
      const Recordings found = subject.step(length);
      for (const auto& [name, expected] : reference.step(length)) CHECK(found.at(name).data == expected.data);
      for (const char* name : {"a.ge", "a.gi", "a.v", "b.i"})
        CHECK_MESSAGE(subject.get(name) == reference.get(name), name);
    }
    CHECK(std::ranges::min(reference.get("a.gi").values) < 0);
  }
}

TEST_CASE("fused accumulators lose no spike after a write, or while another population is near its limits") {
  const std::string text = R"(
    populations.a = {model = "cuba_lif", shape = [300], rest = -30}
    populations.near = {model = "delta_lif", shape = [40], leak = 0, threshold = 2147483647}
    connections.aa = {type = "random", from = "a", to = "a.excitation", probability = 0.2, weights = [0, 90000]}
    connections.an = {type = "random", from = "a", to = "near", probability = 0.01, weights = 1}
    probes.a = {target = "a.spikes", format = "events"}
    )";
  for (const char* overflow : {"", "overflow = 'wrap'\n"}) {
    CAPTURE(overflow);
    const Image image = build(parse(overflow + text));
    Session reference(Device("ref"), image);
    Session subject = start(image, 1);
    for (const int v : {0, 2'147'000'000, 7}) {
      for (Session* session : {&reference, &subject}) session->set("near.v", {{}, {v}});
      CHECK(subject.step(200).at("a").data == reference.step(200).at("a").data);
      CHECK(subject.get("a.ge") == reference.get("a.ge"));
    }
    CHECK(std::ranges::max(reference.get("a.ge").values) > 0);
  }
}

TEST_CASE("many small populations, with every neuron firing in every step") {
  std::string text;
  constexpr int count = 12;
  for (int i = 0; i < count; ++i) {
    text += fmt::format(R"(
      populations.p{0} = {{model = "delta_lif", shape = [{2}], leak = 0, threshold = -2147483648}}
      populations.q{0} = {{model = "delta_lif", shape = [{3}], leak = 0.1, threshold = 2000000000}}
      connections.a{0} = {{type = "random", from = "p{0}", to = "q{1}", probability = 0.2, weights = {2}, delays = [0, {0}]}}
      connections.b{0} = {{type = "dense", from = "p9", to = "q{0}", weights = {0}, delays = {0}}}
      connections.c{0} = {{type = "stdp", from = "p{4}", to = "p{0}", weights = [0, {2}], depression = {3}}}
      connections.d{0} = {{type = "poisson_drive", to = "q{0}", mean = 1.5, weight = -{3}}})",
                        i, (i + 5) % count, 90 * i + 1, 7 + 11 * i, 1 + i % 2);
  }
  const Image image = build(parse(text));
  Session reference(Device("ref"), image);
  reference.step(20);
  CHECK(std::ranges::min(reference.get("p11.spikes").values) == 1);
  CHECK(std::ranges::max(reference.get("q0.v").values) > 0);
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Session subject = start_divided(image, seed);
    subject.step(20);
    for (int i = 0; i < count; ++i) {
      for (const std::string& name : {fmt::format("q{}.v", i), fmt::format("c{}.weights", i)}) {
        CHECK_MESSAGE(subject.get(name) == reference.get(name), name);
      }
    }
  }
}

TEST_CASE("collectives match a plain model, within tiles and across them") {
  for (const auto& [size, block, k] :
       {std::array{96, 8, 3}, {105, 35, 35}, {1400, 700, 41}, {1400, 1400, 1}}) {
    CAPTURE(block);
    const Tensor keys = Dice(block).tensor({static_cast<std::uint64_t>(size)}, -20, 20);
    Network network;
    network.populations["p"] = {
        {"model", "ranker"}, {"shape", {size}}, {"block", block}, {"k", k}, {"key", keys}};
    Session session = start_divided(build(network, small_cores(33)), 1);
    session.step(2);

    std::map<std::string, std::vector<int>> expected;
    for (int i = 0; i < size; ++i) {
      const auto run = std::span(keys.values).subspan(i - i % block, block);
      const int own = keys.values[i];
      const auto wins = [&](bool ties_to_last) {
        int better = 0;
        for (int j = 0; j < block; ++j) {
          const bool wins_tie = ties_to_last ? j > i % block : j < i % block;
          better += run[j] % 3 != 0 && (run[j] > own || (run[j] == own && wins_tie)) ? 1 : 0;
        }
        return own % 3 != 0 && better < k ? 1 : 0;
      };
      expected["p.sum"].push_back(std::accumulate(run.begin(), run.end(), 0));
      expected["p.least"].push_back(std::ranges::min(run));
      expected["p.most"].push_back(std::ranges::max(run));
      expected["p.first"].push_back(wins(false));
      expected["p.last"].push_back(wins(true));
    }
    expected["p.winners"].assign(size, static_cast<int>(std::ranges::count(expected["p.first"], 1)));
    for (const auto& variable : expected) {
      CHECK_MESSAGE(session.get(variable.first).values == variable.second, variable.first);
    }
  }
}

TEST_SUITE_END();

TEST_CASE("random networks with each optimisation off in turn" * doctest::test_suite("optimisations")) {
  std::uint64_t first = 0;
  for (const std::string_view name : kernels::optimisations) {
    CAPTURE(name);
    setenv("RANVIER_DISABLE", std::string(name).c_str(), 1);
    for (const std::uint64_t seed : seeds_from(first, seed_count(usual_seeds))) {
      compare_with_reference(random_builtin_network(seed, steps), seed);
      compare_with_reference(random_chaos_network(seed, steps), seed);
    }
    first += seed_count(usual_seeds);
  }
  unsetenv("RANVIER_DISABLE");
}
