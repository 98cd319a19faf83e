#include "targets/c/ranges.hpp"

#include <numeric>
#include <utility>

#include "targets/c/c_text.hpp"
#include "targets/c/formula.hpp"

namespace ranvier::kernels::c {
namespace {

using core::hull;
using core::I64;

// Far past 32 bits, and yet a sum of one such bound for each connection and pass fits 64.
constexpr double far = 0x1p36;

I64 bounded(double value) { return static_cast<I64>(std::clamp(value, -far, far)); }
Interval times(Interval term, double count) {
  return hull(
      {bounded(static_cast<double>(term.min) * count), bounded(static_cast<double>(term.max) * count)},
      {0, 0});
}
Interval plus(Interval a, Interval b) { return {a.min + b.min, a.max + b.max}; }

// A range grows only to the next of a few bounds, so that the search ends after a few rounds.
Interval widened(const Array& array, Interval needed) {
  Interval next;
  const Interval declared = array.declared;
  for (const I64 bound : {I64{0}, I64{1}, I64{INT8_MIN}, I64{INT8_MAX}, I64{UINT8_MAX}, I64{INT16_MIN},
                          I64{INT16_MAX}, I64{UINT16_MAX}, declared.min, declared.max}) {
    if (bound <= needed.min) next.min = std::max(next.min, bound);
    if (bound >= needed.max) next.max = std::min(next.max, bound);
  }
  return {needed.min < array.range.min ? next.min : array.range.min,
          needed.max > array.range.max ? next.max : array.range.max};
}

// Whether storing these values makes the array differ from what was assumed.
bool admit(Array& array, Interval values) {
  const bool is_same = array.range.min == array.range.max && array.range.holds(values);
  if (is_same || (array.changes && array.range.holds(values))) return false;
  array.changes = true;
  array.range = widened(array, values);
  return true;
}

class RangeFinder {
 public:
  explicit RangeFinder(Network& network)
      : network_(network), image_(network.image), stages_(image_.groups.size() + image_.connections.size()) {
    for (const Stage& stage : network.program.entries.back().stages)
      stages_[stage.connection == none ? stage.group : image_.groups.size() + stage.connection].push_back(
          &stage);
  }

  // Payloads depend on sums, and sums on payloads. What is proved with any sums bounds the sums in turn.
  void run() {
    settle(std::vector<Interval>(image_.variables.size()));
    for (uint32_t i = 0; i < image_.connections.size(); ++i) evaluate_weights(i);
    settle(bound_accumulators());
  }

 private:
  // Assumes that nothing changes, and gives way wherever a store shows otherwise. A population's programs
  // read no other object, and a connection's write only their own, so each object is settled once.
  void settle(const std::vector<Interval>& accumulators) {
    for (uint32_t i = 0; i < network_.arrays.size(); ++i) {
      Array& array = network_.arrays[i];
      array.range = hull(interval_of(array.initial), interval_of(array.start()));
      array.changes = !array.saved.empty() || array.is_sum || array.input != none;
      if (array.input != none) array.range = array.declared;
      if (!network_.program.is_accumulator(i)) continue;
      array.range = plus(hull(array.range, {0, 0}), accumulators[i]).wrapped();
      array.changes = array.range.min != array.range.max;
    }
    for (const std::vector<const Stage*>& own : stages_) {
      for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (const Stage* stage : own) has_grown = admit_stores(*stage) || has_grown;
      }
    }
  }

  bool admit_stores(const Stage& stage) {
    bool has_grown = false;
    if (stage.action == Action::combine) {
      for (const core::Collective& each :
           core::slice(image_.collectives, image_.phases[stage.index].collectives)) {
        const Interval keys = network_.arrays[each.key].range;
        const Interval results = each.mask != none                 ? Interval{0, 1}
                                 : each.op == RANVIER_OP_BLOCK_SUM ? times(keys, each.block).wrapped()
                                                                   : keys;
        has_grown = admit(network_.arrays[each.result], results) || has_grown;
      }
    }
    if (stage.condition.gate != none && network_.arrays[stage.condition.gate].range.magnitude() == 0)
      return false;
    for (const Node& node : simplify(network_, stage).nodes) {
      if (core::stores_variable(node.op))
        has_grown = admit(network_.arrays[node.imm], node.range) || has_grown;
    }
    return has_grown;
  }

  [[nodiscard]] Formula hook_of(uint32_t connection, core::Range code, uint32_t hook) const {
    return simplify(network_, core::slice(image_.code, code), {hook, none, connection});
  }

  // Evaluates a weight hook that reads only constant fields, unless the table would be larger than those.
  void evaluate_weights(uint32_t connection) {
    Synapses& synapses = network_.connections[connection];
    if (synapses.count == 0) return;
    const Formula formula = hook_of(connection, image_.connections[connection].weight, RANVIER_WEIGHT);
    const std::vector<uint32_t> uses = count_uses(network_, formula);
    std::vector<uint32_t> needed;
    uint32_t field_bytes = 0;
    for (uint32_t i = 0; i < uses.size(); ++i) {
      const Node& node = formula.nodes[i];
      if (uses[i] == 0) continue;
      needed.push_back(i);
      if (node.is_number() || core::is_arithmetic(node.op)) continue;
      if (node.op != RANVIER_OP_LOAD || std::cmp_less(node.imm, image_.variables.size()) ||
          network_.arrays[node.imm].changes)
        return;
      field_bytes += type_for(node.range).bytes;
    }
    if (field_bytes == 0) return;

    Values weights(synapses.count), values(uses.size());
    I64 divisor = 0;
    for (uint32_t synapse = 0; synapse < synapses.count; ++synapse) {
      for (const uint32_t i : needed) {
        const auto& [op, operands, imm, range, fits] = formula.nodes[i];
        values[i] = op == RANVIER_OP_CONST ? imm
                    : op == RANVIER_OP_LOAD
                        ? network_.arrays[imm].at(synapse)
                        : core::compute(op, values[operands[0]], values[operands[operands.size() / 2]],
                                        values[operands.back()], imm);
      }
      weights[synapse] = values[formula.result];
      if (divisor != 1) divisor = std::gcd(divisor, I64{weights[synapse]});
    }
    const Interval whole = interval_of(weights);
    if (divisor == 0 || divisor > INT32_MAX) divisor = 1;
    const uint32_t bytes = type_for({whole.min / divisor, whole.max / divisor}).bytes;
    if (bytes > field_bytes) return;
    if (bytes == type_for(whole).bytes) divisor = 1;
    for (int32_t& weight : weights) weight /= static_cast<int32_t>(divisor);
    synapses.weights = std::move(weights);
    synapses.weight_factor = static_cast<int32_t>(divisor);
  }

  // The sum of the negative weights that end in one neuron, at worst, and that of the positive ones.
  [[nodiscard]] std::pair<double, double> weight_totals(uint32_t connection) const {
    const Synapses& synapses = network_.connections[connection];
    const core::Connection& record = image_.connections[connection];
    if (synapses.weights.empty()) {
      const Interval weights = hull(hook_of(connection, record.weight, RANVIER_WEIGHT).emitted(), {0, 0});
      return {static_cast<double>(weights.min * synapses.fan_in),
              static_cast<double>(weights.max * synapses.fan_in)};
    }
    std::vector<I64> negative(image_.groups[record.target].size), positive(negative.size());
    for (uint32_t i = 0; i < synapses.count; ++i)
      (synapses.weights[i] < 0 ? negative : positive)[network_.column_of(connection, i)] +=
          synapses.weights[i];
    const double factor = synapses.weight_factor;
    return {static_cast<double>(std::ranges::min(negative)) * factor,
            static_cast<double>(std::ranges::max(positive)) * factor};
  }

  // What a connection can add to one element of its DA before that is taken.
  Interval bound_delivery(uint32_t connection) {
    const core::Connection& record = image_.connections[connection];
    Synapses& synapses = network_.connections[connection];
    if (synapses.count == 0) return synapses.sums = {0, 0};
    const Interval payloads =
        record.graded != 0 ? hull(network_.spikes(record.source).range, {0, 0}) : Interval{0, 1};
    const auto [negative, positive] = weight_totals(connection);
    const auto least = static_cast<double>(payloads.min), greatest = static_cast<double>(payloads.max);
    synapses.sums = {bounded(negative * greatest + positive * least),
                     bounded(positive * greatest + negative * least)};
    const uint32_t delays = network_.delays(connection).count();
    if (record.finish.count != 0)
      return times(hook_of(connection, record.finish, RANVIER_FINISH).emitted(), delays);
    // A synapse whose delay changes can reach one element from several steps.
    const bool delay_changes =
        record.delay_field != none && network_.arrays[synapses.first_field + record.delay_field].changes;
    return times(synapses.sums, delay_changes ? delays : 1);
  }

  // What is added to each DA, and to each DA's carries.
  std::vector<Interval> bound_accumulators() {
    std::vector<Interval> added(image_.variables.size(), {0, 0});
    std::vector<bool> is_taken(added.size());
    for (uint32_t i = 0; i < image_.connections.size(); ++i) {
      const core::Connection& record = image_.connections[i];
      Interval& total = added[record.accumulator];
      total = plus(total, bound_delivery(i));
      if (const uint32_t carries = image_.carries_of(record.accumulator);
          carries != none && !network_.connections[i].sums.fits())
        added[carries] = {};
      for (const core::Pass& pass : core::slice(image_.passes, record.passes))
        total = plus(total, times(hook_of(i, pass.code, pass.hook).emitted(), pass.repeat));
    }
    for (const core::Phase& phase : image_.phases) {
      for (const core::Instruction& instruction : core::slice(image_.code, phase.code)) {
        if (instruction.op == RANVIER_OP_TAKE) is_taken[instruction.imm] = true;
      }
    }
    for (uint32_t i = 0; i < added.size(); ++i) {
      if (!network_.program.is_accumulator(i)) continue;
      const Array& array = network_.arrays[i];
      const bool grows = !is_taken[i] && added[i].magnitude() != 0;
      const bool wraps =
          grows || !plus(hull(interval_of(array.initial), interval_of(array.start())), added[i]).fits();
      if (grows) added[i] = {};
      if (const uint32_t carries = image_.carries_of(i); carries != none && wraps) added[carries] = {};
    }
    return added;
  }

  Network& network_;
  const core::ImageView& image_;
  std::vector<std::vector<const Stage*>> stages_;  // of each group, and then of each connection
};

}  // namespace

void find_ranges(Network& network) { RangeFinder(network).run(); }

}  // namespace ranvier::kernels::c
