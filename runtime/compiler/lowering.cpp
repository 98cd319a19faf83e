// Schedules a graph's nodes as straight-line microcode, and splits a neuron's update at its collectives.
#include "compiler/lowering.hpp"

#include <algorithm>

#include "core/philox.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

using std::uint32_t;

// The live nodes in depth-first post-order, stopping at the nodes in `cut`. The order depends only on the
// graph's shape, and not on the order in which the plugin's C++ compiler evaluated operands.
std::vector<uint32_t> needed_nodes(const Graph& graph, std::span<const Node> effects,
                                   const std::map<uint32_t, uint32_t>& cut) {
  std::vector<uint32_t> order;
  std::vector<bool> seen(graph.size());
  std::vector<std::pair<uint32_t, int>> stack;
  const auto enter = [&](uint32_t node) {
    if (!seen[node]) stack.emplace_back(node, 0);
    seen[node] = true;
  };
  for (const Node& effect : effects) {
    for (int k = 0; k < core::operand_count(effect.op); ++k) {
      for (enter(effect.operands[k]); !stack.empty();) {
        const auto [node, next] = stack.back();
        if (!cut.contains(node) && next < core::operand_count(graph[node].op)) {
          ++stack.back().second;
          enter(graph[node].operands[next]);
        } else {
          order.push_back(node);
          stack.pop_back();
        }
      }
    }
  }
  return order;
}

// Appends the nodes that the effects need, each as `rewrite` gives it, and then the effects.
template <class Rewrite>
core::Range write_nodes(const Graph& graph, std::span<const Node> effects,
                        const std::map<uint32_t, uint32_t>& cut, Rewrite rewrite,
                        std::vector<core::Instruction>& code) {
  const std::vector<uint32_t> order = needed_nodes(graph, effects, cut);
  if (const std::size_t length = order.size() + effects.size(); length > core::max_program_length) {
    refuse("a program has {} instructions, and the limit is {}", length, core::max_program_length);
  }
  const uint32_t first = next_index(code);
  std::vector<std::uint16_t> position(graph.size());
  const auto put = [&](const Node& node) {
    std::array<std::uint16_t, 3> operands{};
    for (int k = 0; k < core::operand_count(node.op); ++k) operands[k] = position[node.operands[k]];
    code.push_back({static_cast<std::uint16_t>(node.op), operands[0], operands[1], operands[2], node.imm});
  };
  for (const uint32_t index : order) {
    position[index] = static_cast<std::uint16_t>(next_index(code) - first);
    put(rewrite(index));
  }
  std::ranges::for_each(effects, put);
  return since(first, code);
}

class Writer {
 public:
  Writer(const Graph& graph, Draft& draft, std::int32_t& draws) : graph_(graph), draft_(draft) {
    for (const uint32_t node : needed_nodes(graph, graph.effects(), {})) {
      if (graph[node].op == RANVIER_OP_RANDOM) draw_numbers_[node] = draws++;
    }
    if (draws > core::max_draws) {
      refuse("it makes {} random draws in a step, and the limit is {}", draws, core::max_draws);
    }
  }

  core::Range write(std::span<const Node> effects) {
    const auto rewrite = [&](uint32_t index) {
      Node node = graph_[index];
      if (node.op == RANVIER_OP_RANDOM) node.imm = draw_numbers_.at(index);
      if (kept.contains(index)) node = {RANVIER_OP_LOAD, {}, static_cast<std::int32_t>(kept.at(index))};
      return node;
    };
    return write_nodes(graph_, effects, kept, rewrite, draft_.code);
  }

  std::map<uint32_t, uint32_t> kept;  // the scratch variable of each node that an earlier phase saved

 private:
  const Graph& graph_;
  Draft& draft_;
  std::map<uint32_t, std::int32_t> draw_numbers_;
};

core::Collective describe_collective(const Graph& graph, const Node& node, uint32_t neurons) {
  core::Collective collective{.op = static_cast<uint32_t>(node.op),
                              .block = node.imm == 0 ? neurons : node.imm};
  if (neurons % collective.block != 0) refuse("blocks of {} do not divide its {} neurons", node.imm, neurons);
  if (!core::is_top_k(node.op)) return collective;
  const Node& k = graph[node.operands[2]];
  collective.k = k.imm;
  if (k.op != RANVIER_OP_CONST || collective.k < 1 || collective.k > collective.block) {
    refuse("a top-k asks for {} winners among {} neurons", k.imm, collective.block);
  }
  return collective;
}

}  // namespace

std::vector<core::Instruction> linearize(const Graph& graph) {
  std::vector<core::Instruction> code;
  write_nodes(graph, graph.effects(), {}, [&](uint32_t index) { return graph[index]; }, code);
  return code;
}

core::Range Lowering::program(const Graph& graph) {
  return Writer(graph, draft_, draws_).write(graph.effects());
}

// The model's own stores are all in the last phase, so any phase can recompute a value. Only the results of
// collectives and the sums taken from DAs must be saved in scratch variables.
core::Range Lowering::phases(const Graph& graph, uint32_t neurons) {
  Writer writer(graph, draft_, draws_);
  std::vector<uint32_t> earliest_phase(graph.size());
  std::vector<std::vector<uint32_t>> collectives_after;
  for (const uint32_t index : needed_nodes(graph, graph.effects(), {})) {
    uint32_t& phase = earliest_phase[index];
    for (const uint32_t operand : graph[index].operands) phase = std::max(phase, earliest_phase[operand]);
    if (!core::is_collective(graph[index].op)) continue;
    if (collectives_after.size() <= phase) collectives_after.resize(phase + 1);
    collectives_after[phase++].push_back(index);
  }

  const auto add_scratch = [&] {
    draft_.variables.push_back(
        {.name = {}, .role = RANVIER_SCRATCH, .side = RANVIER_TARGETS, .lanes = neurons});
    return next_index(draft_.variables) - 1;
  };
  const uint32_t first_phase = next_index(draft_.phases);
  for (const std::vector<uint32_t>& collectives : collectives_after) {
    std::vector<Node> stores;
    std::map<uint32_t, uint32_t> kept_now;
    const auto save = [&](uint32_t node) {
      stores.push_back({RANVIER_OP_STORE, {node, 0, 0}, static_cast<std::int32_t>(add_scratch())});
      return static_cast<uint32_t>(stores.back().imm);
    };
    const uint32_t first_collective = next_index(draft_.collectives);
    for (const uint32_t index : collectives) {
      core::Collective collective = describe_collective(graph, graph[index], neurons);
      collective.key = save(graph[index].operands[0]);
      if (collective.k != 0) collective.mask = save(graph[index].operands[1]);
      collective.result = kept_now[index] = add_scratch();
      draft_.collectives.push_back(collective);
    }
    for (const uint32_t index : needed_nodes(graph, stores, writer.kept)) {
      if (graph[index].op != RANVIER_OP_TAKE || writer.kept.contains(index)) continue;
      kept_now[index] = save(index);
      if (draft_.variables.at(graph[index].imm).holds_carries()) draft_.variables.back().max = -1;
    }
    draft_.phases.push_back({writer.write(stores), since(first_collective, draft_.collectives)});
    writer.kept.merge(kept_now);
  }
  draft_.phases.push_back({writer.write(graph.effects()), {next_index(draft_.collectives), 0}});
  return since(first_phase, draft_.phases);
}

}  // namespace ranvier::compiler
