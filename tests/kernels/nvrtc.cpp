// Generated CUDA code must build, which needs no GPU.
#include "targets/cuda/nvrtc.hpp"

#include <set>

#include "operators/gpu/sources.hpp"
#include "operators/program.hpp"
#include "support/random_networks.hpp"
#include "support/steps.hpp"

using namespace test;

namespace {

Network many_populations() {
  Network network;
  for (int i = 0; i < 12; ++i) {
    const std::string name = "p" + std::to_string(i);
    network.populations[name] = {{"model", "cuba_lif"}, {"shape", {40 + 30 * i}}, {"rest", -40 - i}};
    network.connections["to_" + name] = {{"type", "stdp"}, {"from", "p0"}, {"to", name}, {"weights", i}};
  }
  return network;
}

bool builds_for_gpu(const kernels::Compilation& compiled, int architecture) {
  return kernels::compile_cuda(generate(compiled).source, "step.cu", architecture).starts_with("\177ELF");
}

}  // namespace

TEST_SUITE_BEGIN("nvrtc");

TEST_CASE("kernels build for one block and for many, with and without shared memory") {
  const Network networks[] = {Network::load("examples/clp/network.toml"),
                              random_builtin_network(1, 4).network, random_chaos_network(1, 4).network,
                              parse(""), many_populations()};
  for (const Network& network : networks) {
    const Image image = build(network);
    for (const auto& [blocks, shared_words] : {std::pair(1, 40'000), {9, 0}, {40, 40'000}})
      CHECK(builds_for_gpu(*compile_for(image, kernels::cuda_target(blocks, shared_words)),
                           shared_words == 0 ? 75 : 90));
  }
}

TEST_CASE("convolutions and sparse learning build, also with timed stages") {
  Network network = parse(R"(
    populations.a = {model = "poisson", shape = [4, 16, 16], probability = 0.1}
    populations.b = {model = "delta_lif", shape = [32, 16, 16], leak = 0.1, threshold = 900}
    populations.c = {model = "cuba_lif", shape = [900]}
    connections.ab = {type = "conv2d", from = "a", to = "b", padding = 1}
    connections.bc = {type = "stdp", from = "b", to = "c", probability = 0.02, weights = [0, 99]})");
  network.connections["ab"]["weights"] = Dice(1).tensor({32, 4, 3, 3}, -50, 99);
  const Image image = build(network);
  for (const bool is_timed : {false, true}) {
    const auto compiled = kernels::compile_step(
        image.view(), {}, kernels::cuda_target(is_timed ? 1 : 9, 40'000), {{"gemm"}, is_timed});
    const std::string source = generate(*compiled).source;
    CHECK(source.find("ConvRows<") != std::string::npos);
    CHECK(source.find("CscRows<") != std::string::npos);
    CHECK(builds_for_gpu(*compiled, 90));
  }
}

TEST_CASE("a batch builds, with products of payloads on either kind of tensor core") {
  Network network = parse(R"(
    inputs.a = {shape = [6, 9, 9], graded = true}
    populations.b = {model = "delta_lif", shape = [20, 9, 9], leak = 0.1, threshold = 900}
    connections.ab = {type = "conv2d", from = "a", to = "b", padding = 1}
    connections.drive = {type = "poisson_drive", to = "b", mean = 1.5, weight = 70})");
  network.connections["ab"]["weights"] = Dice(1).tensor({20, 6, 3, 3}, -500, 999);
  const Image image = build(network);
  const auto compiled = compile_for(
      image, kernels::cuda_batch_target(image.view(), kernels::h100_limits, 999), {.is_batched = true});
  CHECK(compiled->program.connections[0].format == "gemm");
  for (const int architecture : {75, 90}) CHECK(builds_for_gpu(*compiled, architecture));
}

TEST_CASE("every float opcode and function builds") {
  const Image image = build(parse("populations.p = {model = 'float_functions', shape = [64], a = 0, b = 0}"));
  CHECK(builds_for_gpu(*compile_for(image, kernels::cuda_target(1, 40'000)), 75));
}

TEST_CASE("reductions, slots and a kernel that learns build") {
  const Image image = build(parse(R"(
    populations.a = {model = "listener", shape = [2, 9, 6]}
    populations.b = {model = "listener", shape = [3, 5, 5]}
    connections.c = {type = "kernel_learner", from = "a", to = "b"}
    connections.d = {type = "reducer", from = "b", to = "a", wiring = "dense"}
    connections.e = {type = "arrivals", from = "a", to = "b", wiring = "slots", learns = true})"));
  CHECK(builds_for_gpu(*compile_for(image, kernels::cuda_target(3, 40'000)), 75));
}

TEST_CASE("a pooler's columns are spread over blocks, with copies of their own inputs") {
  const Image image = build(parse(R"(
    inputs.bits = {shape = [8192]}
    populations.columns = {model = "sp_column", shape = [1024], block = 512}
    connections.feed = {type = "permanence", from = "bits", to = "columns", blocks = 2, pool_size = 200})"));
  const auto compiled = compile_for(image, kernels::cuda_target(12, 40'000));
  const kernels::Program& program = compiled->program;
  CHECK(program.workers == 8);
  const kernels::Tiling& bits = program.groups[image.view().connections[0].source].tiling;
  CHECK(bits.tile == 4096);
  CHECK(bits.copies == 4);
  CHECK(std::ranges::count(program.reductions, kernels::Reduction::Method::publish_keys,
                           &kernels::Reduction::method) == 2);
  CHECK(builds_for_gpu(*compiled, 75));
}

TEST_CASE("the kernels of every operator build") {
  std::set<const ranvier_module*> modules;
  const Image image = build(parse(R"(
    inputs.x = {shape = [4, 4], real = true}
    [operators]
    a = {op = "kmeans", from = ["x"]}
    b = {op = "focus", from = ["x"]}
    c = {op = "quantize", from = ["x"]}
    d = {op = "codebook", from = ["e.slot"]}
    e = {op = "working_memory", from = ["x", "x"]}
    f = {op = "combine", from = ["x", "x", "x"]})"));
  const operators::Program program(image, plugins(), home_folder(), "ref");
  for (const operators::Program::Node& node : program.nodes) {
    for (const operators::Loop& loop : node.loops) {
      for (const operators::Call& call : loop.calls) modules.insert(call.module);
    }
  }
  std::erase_if(modules, [](const ranvier_module* module) { return module->name == std::string("algebra"); });
  CHECK(modules.size() == 7);
  for (const ranvier_module* module : modules)
    CHECK(gpu_operators::compile_module(*module, 75).starts_with("\177ELF"));
  CHECK(gpu_operators::compile_steps(75).starts_with("\177ELF"));
}

TEST_CASE("the entry points of a shard build, with rows that are pushed and that are pulled") {
  const Image image = build(parse(R"(
    inputs = {late.shape = [70], prompt.shape = [50]}
    populations.p = {model = "ranker", shape = [96], block = 8, k = 3, key = 1}
    populations.q = {model = "cuba_lif", shape = [300]}
    connections.a = {type = "random", from = "late", to = "q", probability = 0.2, weights = [0, 9], delays = [1, 2]}
    connections.b = {type = "dense", from = "late", to = "q", weights = 3, weight_exp = -1}
    connections.c = {type = "stdp", from = "prompt", to = "q", weights = [0, 9]})"));
  const ranvier_local_range ranges[] = {{RANVIER_DELAYED_GHOST, 0, 70},
                                        {RANVIER_GHOST, 0, 50},
                                        {RANVIER_SPLIT_RANGE, 96, 192},
                                        {RANVIER_LOCAL_RANGE, 300, 600}};
  for (const std::uint32_t blocks : {1, 9})
    CHECK(builds_for_gpu(
        *kernels::compile_step(image.view(), {ranges}, kernels::cuda_target(blocks, 40'000), {}), 90));
}

TEST_CASE("a GPU that is newer than the toolkit is known to be so") {
  CHECK(kernels::can_compile_for(90));
  CHECK_FALSE(kernels::can_compile_for(990));
}

TEST_SUITE_END();
