// What the passes choose, and what the checker refuses. No generated code is compiled here.
#include <fmt/format.h>

#include <algorithm>

#include "ir/checker.hpp"
#include "ir/printer.hpp"
#include "support/random_networks.hpp"
#include "support/special_shapes.hpp"
#include "support/steps.hpp"

using namespace test;

namespace {

using kernels::Action;
using kernels::Stage;

const kernels::Target h100 = kernels::cuda_target(128, 54'272);

const kernels::ConnectionPlan& plan_of(const kernels::Program& program, const std::string& connection) {
  std::uint32_t index = 0;
  while (index + 1 < program.connections.size() && program.connection_name(index) != connection) ++index;
  REQUIRE(program.connection_name(index) == connection);
  return program.connections[index];
}

std::ptrdiff_t count_of(const kernels::Program& program, Action action) {
  return std::ranges::count(program.entries.back().stages, action, &Stage::action);
}

std::vector<std::string> fused_accumulators(const std::string& text) {
  const Image image = build(parse(text));
  const auto compiled = compile_for(image, kernels::cpu_target(2));
  std::vector<std::string> names;
  for (const kernels::Buffer& buffer : compiled->program.buffers) {
    if (buffer.fused_into != core::none) names.push_back(buffer.name);
  }
  return names;
}

Network one_convolution() {
  Network network = parse(R"(
    populations.a = {model = "poisson", shape = [4, 8, 8], probability = 0.1}
    populations.b = {model = "delta_lif", shape = [16, 8, 8], leak = 0.1, threshold = 50}
    connections.ab = {type = "conv2d", from = "a", to = "b", padding = 1})");
  network.connections["ab"]["weights"] = Dice(1).tensor({16, 4, 3, 3}, -9, 9);
  return network;
}

}  // namespace

TEST_SUITE_BEGIN("passes");

TEST_CASE("each shape gets its format, with a reason that names what the cheaper ones lack") {
  const Image image = build(parse(R"(
    inputs.x = {shape = [600]}
    populations.p = {model = "cuba_lif", shape = [500]}
    populations.few = {model = "cuba_lif", shape = [4]}
    populations.columns = {model = "sp_column", shape = [128]}
    [connections]
    fixed = {type = "random", from = "x", to = "p", probability = 0.1, weights = [0, 99]}
    matrix = {type = "stdp", from = "x", to = "p", weights = [0, 99]}
    narrow = {type = "dense", from = "x", to = "few", weights = 3}
    plastic = {type = "stdp", from = "x", to = "p", probability = 0.1, weights = [0, 99]}
    pools = {type = "permanence", from = "x", to = "columns", pool_size = 200}
    drive = {type = "poisson_drive", to = "p", mean = 1, weight = 9})"));
  for (const kernels::Target& target :
       {kernels::cpu_target(1), kernels::cpu_target(8), kernels::cuda_target(1, 54'272), h100}) {
    const auto compiled = compile_for(image, target);
    for (const auto& [connection, format] : {std::pair("fixed", "merged_csr"),
                                             {"matrix", "dense"},
                                             {"narrow", "merged_csr"},
                                             {"plastic", target.has_threads() ? "csc" : "csr"},
                                             {"pools", "bit_columns"},
                                             {"drive", "none"}})
      CHECK(plan_of(compiled->program, connection).format == format);
    check_mentions(plan_of(compiled->program, "plastic").reason, {"not merged_csr, because it learns"});
  }
}

TEST_CASE("a format that turns out not to fit is replaced, and the reason is kept") {
  const Image image = build(parse(R"(
    inputs.x = {shape = [50]}
    populations.large = {model = "cuba_lif", shape = [100000]}
    populations.slow = {model = "cuba_lif", shape = [10]}
    connections.quick = {type = "random", from = "x", to = "large", probability = 0.001, weights = 9}
    connections.late = {type = "random", from = "x", to = "slow", probability = 0.5, weights = 9, delays = 60})"));
  const auto compiled = compile_for(image, kernels::cpu_target(1));
  CHECK(plan_of(compiled->program, "quick").format == "merged_csr");
  CHECK(plan_of(compiled->program, "late").format == "csr");
  check_mentions(plan_of(compiled->program, "late").reason, {"much longer delays"});
}

TEST_CASE("the benchmarks' steps keep their few waits on a GPU") {
  const Image cuba = build(Network::load("examples/benchmarks/cuba-4k.toml"));
  const auto cluster = compile_for(cuba, kernels::cuda_target_for(cuba.view(), {}, kernels::h100_limits));
  CHECK(cluster->program.is_cluster());
  CHECK(cluster->program.inlines_stages);
  CHECK(cluster->program.register_words != 0);
  CHECK(count_of(cluster->program, Action::sync_worker) == 1);

  const auto spread = compile_for(cuba, h100);
  CHECK(count_of(spread->program, Action::receive_spikes) == 1);
  CHECK(count_of(spread->program, Action::sync_worker) == 1);
  CHECK(count_of(spread->program, Action::sync_grid) + count_of(spread->program, Action::await_grid) == 0);

  Network stdp = Network::load("examples/benchmarks/stdp-dense.toml");
  stdp.populations["sources"]["shape"] = {512};
  const Image learner = build(stdp);
  const auto replicated = compile_for(learner, h100);
  CHECK(replicated->program.workers == 128);
  for (const Action wait :
       {Action::receive_spikes, Action::sync_grid, Action::sync_grid_if_hazard, Action::await_grid})
    CHECK(count_of(replicated->program, wait) == 0);
}

TEST_CASE("the checker refuses a hazard without its barrier") {
  std::map<Action, int> removed, refused;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    const Image image =
        build((seed % 2 == 0 ? random_builtin_network : random_chaos_network)(seed, 4).network);
    const auto compiled = compile_for(image, kernels::cuda_target(7, 40'000),
                                      {.disabled = {"replicate_sources", "plan_reductions"}});
    std::vector<Stage>& stages = compiled->program.entries[0].stages;
    for (std::ptrdiff_t i = 0; i < std::ssize(stages); ++i) {
      if (stages[i].kind != kernels::StageKind::barrier) continue;
      const Stage barrier = stages[i];
      stages.erase(stages.begin() + i);
      ++removed[barrier.action];
      refused[barrier.action] += find_fault(compiled->program).empty() ? 0 : 1;
      stages.insert(stages.begin() + i, barrier);
    }
    CHECK(find_fault(compiled->program).empty());
  }
  for (const Action action : {Action::sync_worker, Action::sync_grid, Action::sync_grid_if_hazard}) {
    CHECK(removed[action] > 5);
    // A barrier at the start of a step may be made needless by one that the same round adds later.
    CHECK(10 * refused[action] >= 9 * removed[action]);
  }
}

TEST_CASE("a new seed, new weights, a new constant or a new size give a CPU the same source") {
  const auto source = [](int seed, int weight, double tau, int size) {
    Network network = parse(fmt::format(R"(
      seed = {0}
      populations.a = {{model = "poisson", shape = [200], probability = 0.02}}
      populations.c = {{model = "cuba_lif", shape = [{3}], tau_m = {2}}}
      populations.d = {{model = "delta_lif", shape = [64], leak = 0.1, threshold = {1}}}
      connections.fixed = {{type = "random", from = "a", to = "c", probability = 0.1, weights = {1}}}
      connections.matrix = {{type = "stdp", from = "a", to = "d", weights = [0, 3000]}}
      connections.plastic = {{type = "stdp", from = "c", to = "d", probability = 0.1, weights = [0, 3000]}}
      connections.given = {{type = "linear", from = "a", to = "d"}})",
                                        seed, weight, tau, size));
    network.connections["given"]["weights"] = Dice(weight).tensor({64, 200}, -weight / 100, weight / 100);
    const Image image = build(network);
    const kernels::GeneratedCode code = generate(*compile_for(image, kernels::cpu_target(2)));
    return std::pair(code.source, code.arguments);
  };
  const auto [first, arguments] = source(1, 100'000, 20, 800);
  for (const auto& [other, others] :
       {source(2, 100'000, 20, 800), source(3, 100'000, 20, 800), source(1, 73'000, 20, 800),
        source(1, 100'000, 15.5, 800), source(1, 100'000, 20, 900)}) {
    CHECK(other == first);
    CHECK(others != arguments);
  }
}

TEST_CASE("more populations of one kind add arguments and no code") {
  const auto functions = [](int count, const kernels::Target& target) {
    std::string text;
    for (int i = 0; i < count; ++i) {
      text += fmt::format(R"(
        populations.p{0} = {{model = "cuba_lif", shape = [{1}], rest = -{2}}}
        connections.c{0} = {{type = "random", from = "p0", to = "p{0}", probability = 0.5, weights = [0, 99]}})",
                          i, 40 + i, 50.5 + i / 10.0);
    }
    const Image image = build(parse(text));
    const auto compiled = compile_for(image, target);
    return std::pair(compiled->program.functions.size(),
                     std::ranges::count(generate(*compiled).source, '\n'));
  };
  CHECK(functions(50, kernels::cpu_target(4)).first == functions(5, kernels::cpu_target(4)).first);
  for (const kernels::Target& target : {kernels::cpu_target(4), h100})
    CHECK((functions(90, target) == functions(45, target)));
}

TEST_CASE("each accumulator is fused by itself") {
  const std::string text = R"(
    populations.a = {model = "cuba_lif", shape = [300]}
    connections.up = {type = "random", from = "a", to = "a.excitation", probability = 0.2, weights = 9}
    connections.down = {type = "random", from = "a", to = "a.inhibition", probability = 0.2, weights = -9}
    )";
  using Fused = std::vector<std::string>;
  CHECK(fused_accumulators(text) == Fused{"a.excitation", "a.inhibition"});
  CHECK(fused_accumulators(
            text +
            R"(connections.drive = {type = "poisson_drive", to = "a.excitation", mean = 1, weight = 9})") ==
        Fused{"a.inhibition"});
}

TEST_CASE("a convolution's target has its channels last, unless another connection needs them first") {
  const auto layout = [](const Network& network) {
    const Image image = build(network);
    return compile_for(image, kernels::cpu_target(2))->program.groups[1];
  };
  Network network = one_convolution();
  CHECK(layout(network).tiling.channels == 16);
  network.connections["skip"] = {
      {"type", "random"}, {"from", "a"}, {"to", "b"}, {"probability", 0.01}, {"weights", 3}};
  CHECK(layout(network).tiling.channels == 16);
  network.connections["plastic"] = {{"type", "stdp"}, {"from", "a"}, {"to", "b"}, {"weights", 3}};
  CHECK(layout(network).tiling.channels == 1);
  check_mentions(layout(network).layout_reason, {"channels first", "plastic"});
}

TEST_CASE("workers meet as seldom as the shortest delay allows") {
  const auto period = [](int shortest, const kernels::Target& target) {
    const Image image = build(parse(fmt::format(R"(
      populations.p = {{model = "cuba_lif", shape = [20000]}}
      connections.c = {{type = "random", from = "p", to = "p", probability = 0.001, weights = 9, delays = [{}, 20]}})",
                                                shortest)));
    return compile_for(image, target)->program.exchange_period;
  };
  for (const kernels::Target& target : {kernels::cpu_target(3), h100}) {
    CHECK(period(0, target) == 1);
    CHECK(period(4, target) == 5);
    CHECK(period(19, target) == 16);
  }
}

TEST_CASE("a shard's step is split where its ranks exchange spikes and keys") {
  const Image image = build(parse(R"(
    inputs = {late.shape = [70], prompt.shape = [50]}
    populations.p = {model = "ranker", shape = [96], block = 8, k = 3, key = 1}
    populations.q = {model = "cuba_lif", shape = [300]}
    connections.a = {type = "random", from = "late", to = "q", probability = 0.2, weights = [0, 9], delays = [1, 2]}
    connections.c = {type = "stdp", from = "prompt", to = "q", weights = [0, 9]})"));
  const ranvier_local_range ranges[] = {{RANVIER_DELAYED_GHOST, 0, 70},
                                        {RANVIER_GHOST, 0, 50},
                                        {RANVIER_SPLIT_RANGE, 96, 192},
                                        {RANVIER_LOCAL_RANGE, 300, 600}};
  const kernels::Program program = kernels::interpreter_program(image.view(), {ranges});
  std::map<std::uint32_t, std::string> titles;
  for (const kernels::EntryPoint& entry : program.entries) {
    for (const Stage& stage : entry.stages) titles[entry.number] += stage_title(program, stage) + "; ";
  }
  CHECK(titles[RANVIER_PHASE_ENTRY] == "update p, phase 1; ");
  CHECK(titles[RANVIER_UPDATE_ENTRY].ends_with("update q; "));
  CHECK(titles[RANVIER_GHOST_ENTRY] == "deliver a; ");
  CHECK(titles[RANVIER_MAIN_ENTRY].starts_with("feed prompt; deliver c; learn c"));
}

TEST_CASE("every optimisation can be switched off, and changes the source of some network") {
  std::vector<Image> images{build(one_convolution()),
                            build(Network::load("examples/benchmarks/cuba-4k.toml")),
                            build(Network::load("examples/clp/network.toml")), build(parse(R"(
    populations.p = {model = "cuba_lif", shape = [500]}
    connections.late = {type = "random", from = "p", to = "p", probability = 0.1, weights = 9, delays = 3})")),
                            build(parse(R"(
    inputs.x = {shape = [600]}
    populations.p = {model = "cuba_lif", shape = [500]}
    populations.columns = {model = "sp_column", shape = [128]}
    connections.plastic = {type = "stdp", from = "x", to = "p", probability = 0.1, weights = [0, 99]}
    connections.pools = {type = "permanence", from = "x", to = "columns", pool_size = 200})"))};
  kernels::Target cluster = kernels::cuda_target(7, 40'000);
  cluster.cluster_workers = 8;
  const std::array targets{kernels::cpu_target(3), kernels::cuda_target(9, 40'000), cluster};
  const auto changes = [&](const Image& image, std::string_view name) {
    return std::ranges::any_of(targets, [&](const kernels::Target& target) {
      return generate(*compile_for(image, target, {.disabled = {std::string(name)}})).source !=
             source_for(image, target);
    });
  };
  for (const std::string_view name : kernels::optimisations) {
    const auto special = std::ranges::find(special_shapes(), name, &SpecialShape::optimisation);
    const bool matters =
        special != special_shapes().end()
            ? changes(build_special(*special, 0), name)
            : std::ranges::any_of(images, [&](const Image& image) { return changes(image, name); });
    CHECK_MESSAGE(matters, name);
  }
}

TEST_SUITE_END();
