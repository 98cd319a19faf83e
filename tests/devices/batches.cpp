// Each member of a batch has the bits of its lone run.
#include <algorithm>
#include <ranvier/batch.hpp>
#include <ranvier/overflow.hpp>

#include "support/random_networks.hpp"

using namespace test;

namespace {

Device batch_device(unsigned threads = 2) {
  return Device(device_name(), {.threads = threads, .plugin_paths = {home_folder() / "../test-plugins"}});
}

constexpr const char* driven_network = R"(
    seed = 1
    inputs.x = {shape = [40], graded = true}
    inputs.taps = {shape = [9], format = "events"}
    populations.noise = {model = "poisson", shape = [50], probability = 0.1}
    populations.cells = {model = "delta_lif", shape = [70], leak = 0.1, threshold = 90000}
    connections.fixed = {type = "linear", from = "x", to = "cells", weights = 30, delays = 2}
    connections.tapped = {type = "linear", from = "taps", to = "cells", weights = 3000}
    connections.plastic = {type = "stdp", from = "noise", to = "cells", weights = 9000}
    connections.drive = {type = "poisson_drive", to = "cells", mean = 1.5, weight = 700}
    probes.cells = {target = "cells.spikes", format = "events"}
    probes.taps = {target = "taps.spikes", format = "events"}
    probes.v = {target = "cells.v", every = 2}
    probes.weights = {target = "plastic.weights", every = 25, format = "changes"})";

void check_same_records(const Recordings& found, const Recordings& expected) {
  REQUIRE(found.size() == expected.size());
  for (const auto& [name, recording] : expected) {
    CHECK_MESSAGE(found.at(name).data == recording.data, name);
    CHECK(found.at(name).first_step == recording.first_step);
  }
}

}  // namespace

TEST_SUITE_BEGIN("batches");

TEST_CASE("members with inputs, seeds, parameters and learnt weights of their own") {
  const std::vector<std::uint64_t> seeds{7, 1, 900, 7, 3};
  const Image image = build(parse(driven_network));
  Batch batch(batch_device(), image, seeds.size(), seeds);
  std::vector<Session> lone;
  lone.reserve(seeds.size());
  for (const std::uint64_t seed : seeds) lone.emplace_back(Device("ref"), reseeded(image, seed));
  Dice dice(1);
  for (int round = 0; round < 4; ++round) {
    CAPTURE(round);
    std::vector<Inputs> inputs;
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      const int step = static_cast<int>(batch.steps_done()) + dice.between(1, 30);
      inputs.push_back(
          {{"x", dice.tensor({3 * i, 40}, 0, 99, 3)}, {"taps", {{1, 2}, {step, dice.between(0, 8)}}}});
    }
    const std::vector<Recordings> found = batch.step(30, inputs);
    for (std::size_t i = 0; i < seeds.size(); ++i) {
      check_same_records(found[i], lone[i].step(30, inputs[i]));
      CHECK(batch.member(i).synmem("plastic") == lone[i].synmem("plastic"));
      if (round == 0) {
        const RealTensor chance{{}, {0.05 * static_cast<double>(i)}};
        batch.set_key(i, "noise.probability", chance);
        lone[i].set_key("noise.probability", chance);
      }
      if (round == 1)
        lone[i].set("fixed.weights", {{}, {55}}), lone[i].set("cells.threshold", {{}, {70'000}});
      if (round == 2) lone[i].reset();
    }
    CHECK(found[1].at("v").data != found[2].at("v").data);
    if (round == 1) {
      batch.set({}, "fixed.weights", {{}, {55}});
      batch.set({}, "cells.threshold", {{}, {70'000}});
      batch.set(2, "plastic.weights", {{}, {20'000}});
      lone[2].set("plastic.weights", {{}, {20'000}});
    }
    if (round == 2) batch.reset();
  }
  check_mentions(refusal([&] { batch.set(1, "fixed.weights", {{}, {1}}); }), {"fixed.weights", "share"});
  check_mentions(refusal([&] { batch.member(5); }), {"5 members"});
  check_mentions(refusal([&] { batch.step(1, std::vector<Inputs>(2)); }), {"5 members", "inputs for 2"});
  std::vector<Inputs> wrong(5);
  wrong[3]["x"] = {{1, 3}, {1, 2, 3}};
  check_mentions(refusal([&] { batch.step(1, wrong); }), {"member 3", "'x'"});
}

TEST_CASE("where nothing is drawn before the run, a reseeded image is that of the network with the seed") {
  Network network = parse(driven_network);
  network.connections.erase("plastic");
  network.probes.erase("weights");
  const Image first = build(network);
  network.seed = 99;
  CHECK(std::ranges::equal(reseeded(first, 99).bytes(), build(network).bytes()));
  CHECK_FALSE(std::ranges::equal(first.bytes(), build(network).bytes()));
}

TEST_CASE("random networks, from a checkpoint, in few members and in more than a GPU has blocks") {
  for (const std::uint64_t seed : seeds_from(0, seed_count(2))) {
    CAPTURE(seed);
    constexpr std::uint64_t steps = 20;
    const RandomNetwork drawn = (seed % 3 == 0   ? random_builtin_network
                                 : seed % 3 == 1 ? random_chaos_network
                                                 : random_rules_network)(seed, steps);
    const Image image = build(drawn.network);
    Session start(Device("ref"), image);
    start.step(5, drawn.inputs);
    const std::size_t members = seed % 2 == 0 || device_name() != "cuda" ? 3 : 300;
    if (seed % 4 >= 2) setenv("RANVIER_CUDA_BLOCKS", "7", 1);
    Batch batch(batch_device(seed % 2 == 0 ? 2 : 6), image, members);
    unsetenv("RANVIER_CUDA_BLOCKS");
    batch.restore(start.checkpoint());
    std::vector<Inputs> inputs(members);
    inputs.back() = drawn.inputs;
    const std::vector<Recordings> found = batch.step(steps, inputs);
    for (const std::size_t member : {std::size_t{1}, members - 1}) {
      Session lone(Device("ref"), image);
      lone.restore(start.checkpoint());
      check_same_records(found[member], lone.step(steps, inputs[member]));
      for (const auto& [name, keys] : drawn.network.connections)
        CHECK_MESSAGE(batch.member(member).synmem(name) == lone.synmem(name), name);
    }
  }
}

TEST_CASE("an overflow names the first member that has it, and the records end before its step") {
  const Image image = build(parse(R"(
    inputs.x = {shape = [1], graded = true}
    populations.p = {model = "delta_lif", shape = [3], leak = 0, threshold = 2147483647}
    connections.xp = {type = "linear", from = "x", to = "p", weights = 1}
    probes.v = {target = "p.v"})"));
  std::vector<Inputs> inputs;
  for (const int payload : {1, 300'000'000, 500'000'000, 500'000'000})
    inputs.push_back({{"x", {{12, 1}, std::vector<int>(12, payload)}}});
  Session lone(Device("ref"), image);
  const std::string expected = refusal([&] { lone.step(12, inputs[2]); });
  Batch batch(batch_device(), image, 4);
  std::vector<int> recorded;
  const auto keep = [&](const std::vector<Recordings>& slices) {
    std::ranges::copy(slices[0].at("v").data.values, std::back_inserter(recorded));
    return true;
  };
  CHECK(refusal([&] { batch.stream(12, inputs, keep); }) == "member 2: " + expected);
  CHECK(recorded == Session(Device("ref"), image).step(lone.steps_done(), inputs[0]).at("v").data.values);
  check_mentions(refusal([&] { batch.step(1); }), {"has stopped", "member 2"});
}

TEST_SUITE_END();
