#include "conformance/rules.hpp"

#include <climits>

namespace ranvier::conformance {
namespace {

using std::int32_t;
using std::uint32_t;
using Value = ImageWriter::Value;

// Parts of the images

// Some are lost to a driver that keeps only low bits, or that takes only positive values as true.
constexpr std::array<int32_t, rule_neurons> rule_payloads{3,       -1,      65536, 2,      0,
                                                          INT_MAX, INT_MIN, 1,     -70001, 256};
constexpr std::array<uint32_t, 3> pass_hooks{RANVIER_SOURCE_PASS, RANVIER_TARGET_PASS, RANVIER_SYNAPSE_PASS};

struct RulePopulation {
  int32_t da = 0;
  int32_t payloads = 0;
};

// The neurons keep what they take from a ring of 3, and emit `rule_payloads` in every step.
RulePopulation add_spiking(ImageWriter& out, bool has_carries = false) {
  const RulePopulation cells{out.add_da(3, has_carries), out.add_variable("emitted", rule_payloads)};
  out.store(out.add_variable("taken"), out.put(RANVIER_OP_TAKE, {}, cells.da));
  if (has_carries) out.store(out.add_variable("carries"), out.put(RANVIER_OP_TAKE, {}, cells.da + 1));
  out.emit(out.load(cells.payloads));
  out.end_phase();
  return cells;
}

// The neurons never spike, so that delivery plays no part. Ends the open program, and returns the DA.
int32_t add_silent(ImageWriter& out) {
  const int32_t da = out.add_da(1, false);
  out.put(RANVIER_OP_TAKE, {}, da);
  out.emit(out.constant(0));
  out.end_phase();
  return da;
}

// A row has one target, and then `copies` synapses to the next. Sources 3 and 7 and target 0 have none.
Wiring sparse_wiring(uint32_t copies = 1, uint32_t delays = 1) {
  Wiring wiring{RANVIER_INDEXED_ROWS};
  wiring.synapses.reserve(std::size_t{rule_neurons} * (copies + 1));
  for (uint32_t source = 0; source < rule_neurons; ++source) {
    if (source % 4 == 3) continue;
    for (uint32_t i = 0; i <= copies; ++i) {
      const uint32_t target = (source * 5 + 3) % (rule_neurons - 1) + (i == 0 ? 0 : 1);
      const int32_t weight = static_cast<int32_t>(source * 37 + i * 101) - 200;
      wiring.synapses.push_back({source, target, weight, (source + i) % delays});
    }
  }
  return wiring;
}

Wiring dense_wiring(uint32_t delays = 1) {
  Wiring wiring{RANVIER_DENSE_ROWS, std::vector<WiredSynapse>(std::size_t{rule_neurons} * rule_neurons)};
  for (uint32_t i = 0; i < wiring.synapses.size(); ++i)
    wiring.synapses[i] = {i / rule_neurons, i % rule_neurons, static_cast<int32_t>(i * 7) - 300, i % delays};
  return wiring;
}

// Ends a pass that adds `amount` to a new variable of its lane, or to the weight.
void end_adding_pass(ImageWriter& out, const core::Pass& pass, Value amount) {
  if (pass.hook == RANVIER_SYNAPSE_PASS) {
    out.put(RANVIER_OP_STORE_FIELD, {out.put(RANVIER_OP_ADD, {out.put(RANVIER_OP_LOAD_FIELD), amount})});
  } else {
    const int32_t total = pass.hook == RANVIER_SOURCE_PASS
                              ? out.add_variable("source_pass", {}, {.side = RANVIER_SOURCES})
                              : out.add_variable("target_pass");
    out.store(total, out.put(RANVIER_OP_ADD, {out.load(total), amount}));
  }
  out.end_pass(pass);
}

// Adds a pass of each hook. Each adds what an opcode without operands yields.
void add_each_pass(ImageWriter& out, core::Pass schedule, int op = RANVIER_OP_CONST) {
  for (const uint32_t hook : pass_hooks) {
    schedule.hook = hook;
    end_adding_pass(out, schedule, out.put(op, {}, op == RANVIER_OP_ITER ? 0 : 1));
  }
}

// Ends finish code that emits `op` of the sum and `operand`.
void end_finish(ImageWriter& out, int op, Value operand) {
  out.emit(out.put(op, {out.put(RANVIER_OP_TAKE), operand}));
  out.connection().finish = out.end_program();
}

Value put_is_step(ImageWriter& out, int32_t step) {
  return out.put(RANVIER_OP_EQ, {out.put(RANVIER_OP_STEP), out.constant(step)});
}

// A check that fails in one step, in the lanes whose `index`, SOURCE or TARGET, is among `neurons`.
void put_failure(ImageWriter& out, int32_t check, int32_t step, std::initializer_list<int> neurons,
                 int index = RANVIER_OP_TARGET) {
  int32_t bits = 0;
  for (const int neuron : neurons) bits |= 1 << neuron;
  const Value shifted = out.put(RANVIER_OP_SHR, {out.constant(bits), out.put(index)});
  const Value fails = out.put(RANVIER_OP_AND, {shifted, put_is_step(out, step)});
  const Value zero = out.constant(0);
  out.put(RANVIER_OP_CHECK_RANGE, {fails, zero, zero}, check);
}

// Updates and delivery

void write_binary_update(ImageWriter& out) {
  out.population().graded = 0;
  out.emit(out.load(out.add_variable("emitted", rule_payloads)));
  out.end_phase();
}

void write_early_emit(ImageWriter& out) {
  out.emit(out.put(RANVIER_OP_STEP));
  out.store(out.add_variable("earlier_payload"), out.load(0));
  out.end_phase();
}

template <uint32_t graded, uint32_t delays, bool has_carries = false>
void write_delivery(ImageWriter& out) {
  const int32_t da = add_spiking(out, has_carries).da;
  for (const Wiring& wiring : {sparse_wiring(2, delays), dense_wiring(delays)}) {
    out.connect(wiring.addressing == RANVIER_DENSE_ROWS ? "dense" : "indexed", da, wiring);
    out.connection().graded = graded;
  }
}

// A shift rounds, so it tells a finished sum from a sum of finished terms.
template <bool has_carries>
void write_finished_sums(ImageWriter& out) {
  const int32_t da = add_spiking(out, has_carries).da;
  for (const char* name : {"first", "second"}) {
    out.connect(name, da, sparse_wiring(4, 3));
    end_finish(out, RANVIER_OP_SAR, out.constant(3));
  }
}

// Target 0 has no synapse, the terms of 1 cancel, those of 2 wrap to 0, and the source of 3 is silent.
void write_zero_sums(ImageWriter& out) {
  out.connect("offset", add_spiking(out).da,
              {RANVIER_INDEXED_ROWS, {{0, 1, 5}, {0, 8, 4, 1}, {1, 1, 15}, {4, 3, 9}, {6, 2, 2}}});
  end_finish(out, RANVIER_OP_ADD, out.constant(1000));
}

// Passes

void write_pass_lanes(ImageWriter& out) {
  const int32_t da = add_silent(out);
  for (const Wiring& wiring : {sparse_wiring(2), dense_wiring()}) {
    out.connect(wiring.addressing == RANVIER_DENSE_ROWS ? "dense" : "indexed", da, wiring);
    end_adding_pass(out, {.hook = RANVIER_SOURCE_PASS}, out.put(RANVIER_OP_SOURCE));
    end_adding_pass(out, {.hook = RANVIER_TARGET_PASS}, out.put(RANVIER_OP_TARGET));
    const Value row = out.put(RANVIER_OP_MUL, {out.put(RANVIER_OP_SOURCE), out.constant(rule_neurons)});
    end_adding_pass(out, {.hook = RANVIER_SYNAPSE_PASS},
                    out.put(RANVIER_OP_ADD, {row, out.put(RANVIER_OP_TARGET)}));
  }
}

void write_stored_fields(ImageWriter& out) {
  Wiring wiring = dense_wiring();
  wiring.weight_shift = 2;
  out.connect("shifted", add_silent(out), wiring);
  end_adding_pass(out, {.hook = RANVIER_SYNAPSE_PASS}, out.load(out.add_variable("amount", rule_payloads)));
}

void write_gates(ImageWriter& out) {
  const int32_t da = add_silent(out);
  for (const int32_t value : {0, -256}) {
    out.connect(value == 0 ? "shut_at_first" : "open_at_first", da, sparse_wiring());
    const int32_t gate = out.add_variable("gate", {}, {.role = RANVIER_PARAMETER, .fill = value});
    for (const uint32_t early : {0, 1})
      add_each_pass(out, {.early = early, .gate = static_cast<uint32_t>(gate)});
  }
}

void write_periods(ImageWriter& out) {
  out.connect("period_3", add_silent(out), sparse_wiring());
  add_each_pass(out, {.period = 3});
}

void write_repeats(ImageWriter& out) {
  out.connect("repeat_4", add_silent(out), sparse_wiring());
  add_each_pass(out, {.repeat = 4}, RANVIER_OP_ITER);
}

// A flag's second element is set wherever its first is not.
void write_flags(ImageWriter& out) {
  constexpr std::array<int32_t, std::size_t{2} * rule_neurons> flags{1, 0, -1, 0, 256, 0, 0, 0, 2, 0,
                                                                     0, 1, 0,  1, 0,   1, 1, 1, 0, 1};
  const int32_t da = add_silent(out);
  const auto add_flag = [&](const char* name, uint32_t side) {
    return static_cast<uint32_t>(out.add_variable(name, flags, {.side = side, .width = 2}));
  };
  for (const Wiring& wiring : {sparse_wiring(), dense_wiring()}) {
    for (const std::string by : {"source", "target", "both"}) {
      out.connect((wiring.addressing == RANVIER_DENSE_ROWS ? "dense_by_" : "indexed_by_") + by, da, wiring);
      core::Pass pass{.hook = RANVIER_SYNAPSE_PASS};
      if (by != "target") pass.source_flag = add_flag("source_flag", RANVIER_SOURCES);
      if (by != "source") pass.target_flag = add_flag("target_flag", RANVIER_TARGETS);
      end_adding_pass(out, pass, out.constant(1));
    }
  }
}

// The late pass comes first in the table, and no two of the changes to the weights commute.
void write_pass_order(ImageWriter& out) {
  out.connect("ordered", add_spiking(out).da, sparse_wiring());
  for (const auto& [early, factor] : {std::pair(0U, 3), {1U, 5}, {1U, 7}}) {
    const Value scaled = out.put(RANVIER_OP_MUL, {out.put(RANVIER_OP_LOAD_FIELD), out.constant(factor)});
    out.put(RANVIER_OP_STORE_FIELD, {out.put(RANVIER_OP_ADD, {scaled, out.constant(1)})});
    out.end_pass({.hook = RANVIER_SYNAPSE_PASS, .early = early});
  }
  end_adding_pass(out, {.hook = RANVIER_SOURCE_PASS, .early = 1}, out.load(0));
}

void write_emitting_passes(ImageWriter& out) {
  out.connect("finished", add_spiking(out).da, sparse_wiring(1, 3));
  end_finish(out, RANVIER_OP_ADD, out.constant(1000));
  for (const uint32_t early : {0, 1}) {
    out.emit(out.put(RANVIER_OP_ADD, {out.put(RANVIER_OP_TARGET), out.put(RANVIER_OP_STEP)}));
    out.end_pass({.hook = RANVIER_TARGET_PASS, .early = early, .repeat = 2});
  }
  end_adding_pass(out, {.hook = RANVIER_TARGET_PASS}, out.constant(1));
}

template <uint32_t repeat, uint32_t copies>
void write_draws(ImageWriter& out) {
  out.connect("draws", add_silent(out), sparse_wiring(copies));
  add_each_pass(out, {.repeat = repeat}, RANVIER_OP_RANDOM);
}

// Carries

// The sums are small, and only the two results together outgrow the DA.
void write_finish_carries(ImageWriter& out) {
  const RulePopulation cells = add_spiking(out, true);
  for (const char* name : {"first", "second"}) {
    out.connect(name, cells.da, dense_wiring(2));
    out.connection().graded = 0;
    end_finish(out, RANVIER_OP_XOR, out.load(cells.payloads));
  }
}

void write_pass_carries(ImageWriter& out) {
  const RulePopulation cells = add_spiking(out, true);
  out.connect("drive", cells.da, {});
  out.emit(out.load(cells.payloads));
  out.end_pass({.hook = RANVIER_TARGET_PASS, .repeat = 5});
}

// Overflow

void write_range_bounds(ImageWriter& out) {
  const auto load_new = [&](const char* name, int32_t in_lane_8) {
    return out.load(out.add_variable(name, std::array{-5, 7, 0, -5, 7, 0, -5, 7, in_lane_8, 0}));
  };
  Value value = load_new("within", 0);
  value = out.put(RANVIER_OP_SELECT, {put_is_step(out, 2), load_new("above", 8), value});
  value = out.put(RANVIER_OP_SELECT, {put_is_step(out, 4), load_new("below", -6), value});
  out.put(RANVIER_OP_CHECK_RANGE, {value, out.constant(-5), out.constant(7)});
  add_silent(out);
}

// Each check is on in one step. Its operands wrap in lane 8, and only just fit in the others.
template <int op>
void write_exact(ImageWriter& out) {
  struct Operands {
    int of;
    std::array<int32_t, 2> fitting;
    std::array<int32_t, 2> wrapping;
  };
  constexpr Operands table[] = {{RANVIER_OP_ADD, {INT_MAX - 1, 1}, {INT_MAX, 1}},
                                {RANVIER_OP_ADD, {INT_MIN + 1, -1}, {INT_MIN, -1}},
                                {RANVIER_OP_SUB, {-1, INT_MIN}, {0, INT_MIN}},
                                {RANVIER_OP_SUB, {INT_MIN + 1, 1}, {INT_MIN, 1}},
                                {RANVIER_OP_MUL, {-65536, 32768}, {65536, 65536}},
                                {RANVIER_OP_MUL, {INT_MAX, -1}, {INT_MIN, -1}},
                                {RANVIER_OP_SHL, {-1, 31}, {1, 31}},
                                {RANVIER_OP_SHL, {0, 32}, {1, 32}},
                                {RANVIER_OP_SHL, {0, -1}, {1, -1}}};
  int32_t check = 0;
  for (const Operands& row : table) {
    if (row.of != op) continue;
    std::array<Value, 3> operands{};
    for (int i = 0; i < 2; ++i) {
      std::vector values(rule_neurons, row.fitting[i]);
      values[8] = row.wrapping[i];
      operands[i] = out.load(out.add_variable((i == 0 ? "a" : "b") + std::to_string(check), values));
    }
    const Value result = out.put(op, operands);
    out.store(out.add_variable("result" + std::to_string(check)), result);
    out.put(RANVIER_OP_CHECK_EXACT, {result, put_is_step(out, 2 + 2 * check)}, check);
    ++check;
  }
  add_silent(out);
}

void write_failures_in_two_steps(ImageWriter& out) {
  put_failure(out, 0, 4, {1});
  put_failure(out, 1, 3, {8});
  add_silent(out);
}

// The lowest check is neither the first nor the last to fail, by instruction or by neuron.
void write_failures_of_three_checks(ImageWriter& out) {
  put_failure(out, 2, 3, {1, 4});
  put_failure(out, 0, 3, {4});
  put_failure(out, 1, 3, {4, 9});
  add_silent(out);
}

void write_failures_in_two_stages(ImageWriter& out) {
  put_failure(out, 3, 2, {1});
  put_failure(out, 1, 4, {5});
  out.connect("passes", add_silent(out), {});
  put_failure(out, 2, 4, {0});
  out.end_pass({.hook = RANVIER_TARGET_PASS, .early = 1});
  put_failure(out, 0, 2, {8});
  out.end_pass({.hook = RANVIER_TARGET_PASS});
}

// The rows reach target 4 both before and after target 2.
void write_failures_of_passes(ImageWriter& out) {
  out.connect("passes", add_silent(out), sparse_wiring());
  put_failure(out, 0, 2, {8, 9}, RANVIER_OP_SOURCE);
  out.end_pass({.hook = RANVIER_SOURCE_PASS});
  put_failure(out, 1, 4, {2, 4, 9});
  end_adding_pass(out, {.hook = RANVIER_SYNAPSE_PASS}, out.constant(1));
}

// Reductions, and the features of <ranvier/abi/capabilities.h>

Value load_field(ImageWriter& out, int32_t field) { return out.put(RANVIER_OP_LOAD_FIELD, {}, field); }

Value put_sum(ImageWriter& out, Value a, Value b) { return out.put(RANVIER_OP_ADD, {a, b}); }

// Ends a synapse pass that folds a term, which is large enough to carry, into three variables of a side.
// Returns the variable of the sum.
int32_t end_reducing_pass(ImageWriter& out, uint32_t side, core::Pass pass, int32_t weights = 0) {
  const Value lanes = put_sum(out, out.put(RANVIER_OP_SOURCE), out.put(RANVIER_OP_STEP));
  const Value term =
      out.put(RANVIER_OP_MUL, {put_sum(out, load_field(out, weights), lanes), out.constant(7'000'003)});
  const int32_t sum = out.add_variable("sum", {}, {.side = side, .width = 2});
  out.put(RANVIER_OP_REDUCE_SUM, {term}, sum);
  out.put(RANVIER_OP_REDUCE_MIN, {term}, out.add_variable("least", {}, {.side = side}));
  out.put(RANVIER_OP_REDUCE_MAX, {term}, out.add_variable("most", {}, {.side = side}));
  pass.hook = RANVIER_SYNAPSE_PASS;
  out.end_pass(pass);
  return sum;
}

template <uint32_t side>
void write_reductions(ImageWriter& out) {
  const int32_t da = add_silent(out);
  for (const Wiring& wiring : {sparse_wiring(2), dense_wiring()}) {
    out.connect(wiring.addressing == RANVIER_DENSE_ROWS ? "dense" : "indexed", da, wiring);
    end_reducing_pass(out, side, {});
  }
}

void write_loads_at(ImageWriter& out) {
  out.connect("gathering", add_silent(out), sparse_wiring());
  const int32_t table =
      out.add_variable("table", std::span(rule_payloads).first(7), {.side = RANVIER_SOURCES, .width = 2});
  const Value twice = put_sum(out, out.put(RANVIER_OP_TARGET), out.put(RANVIER_OP_TARGET));
  const Value source = put_sum(out, twice, out.constant(-3));
  const Value element = put_sum(out, out.put(RANVIER_OP_STEP), out.constant(-3));
  end_adding_pass(out, {.hook = RANVIER_TARGET_PASS}, out.put(RANVIER_OP_LOAD_AT, {source, element}, table));
}

void write_source_variables(ImageWriter& out) {
  const int32_t counter = out.add_variable("counter", rule_payloads);
  const int32_t rise = out.add_variable("rise", std::array{5}, {.role = RANVIER_PARAMETER});
  out.store(counter, put_sum(out, out.load(counter), out.load(rise)));
  out.connect("reading", add_silent(out), sparse_wiring());
  end_adding_pass(out, {.hook = RANVIER_SOURCE_PASS, .early = 1},
                  put_sum(out, out.load(counter), out.load(rise)));
}

// Each field passes its value on to the next, and the last to the weight.
void write_wide_synapses(ImageWriter& out) {
  const int32_t da = add_spiking(out).da;
  for (Wiring wiring : {sparse_wiring(2, 3), dense_wiring(3)}) {
    wiring.spare_fields = 4;
    out.connect(wiring.addressing == RANVIER_DENSE_ROWS ? "dense" : "indexed", da, wiring);
    Value passed = out.put(RANVIER_OP_MUL, {load_field(out, 0), out.constant(7'000'003)});
    for (const int32_t field : {2, 3, 4, 5, 0}) {
      const Value held = load_field(out, field);
      out.put(RANVIER_OP_STORE_FIELD, {put_sum(out, held, passed)}, field);
      passed = held;
    }
    out.end_pass({.hook = RANVIER_SYNAPSE_PASS});
  }
}

void write_learnt_delays(ImageWriter& out) {
  const int32_t da = out.add_da(4, false);
  out.store(out.add_variable("taken"), out.put(RANVIER_OP_TAKE, {}, da));
  out.emit(out.load(out.add_variable("emitted", rule_payloads)));
  out.end_phase();
  for (Wiring wiring : {sparse_wiring(2, 3), dense_wiring(3)}) {
    wiring.learns_delays = true;
    out.connect(wiring.addressing == RANVIER_DENSE_ROWS ? "dense" : "indexed", da, wiring);
    out.put(RANVIER_OP_STORE_FIELD, {put_sum(out, load_field(out, 1), out.put(RANVIER_OP_TARGET))}, 1);
    out.end_pass({.hook = RANVIER_SYNAPSE_PASS, .period = 2});
  }
}

// Sources move through -1..14, of which only 0..9 name a neuron.
void write_slots(ImageWriter& out) {
  Wiring wiring = dense_wiring(3);
  wiring.addressing = RANVIER_SLOTS;
  wiring.synapses.resize(std::size_t{3} * rule_neurons);
  for (WiredSynapse& each : wiring.synapses)
    each.slot_source = static_cast<int32_t>((each.target * 7 + each.source / 2) % 11) - 1;
  out.connect("rewired", add_spiking(out).da, wiring);
  const Value draw = out.put(RANVIER_OP_AND, {out.put(RANVIER_OP_RANDOM), out.constant(15)});
  out.put(RANVIER_OP_STORE_FIELD, {put_sum(out, draw, out.constant(-1))}, core::source_field);
  out.end_pass({.hook = RANVIER_SYNAPSE_PASS, .period = 3});
  const auto flag =
      static_cast<uint32_t>(out.add_variable("source_flag", rule_payloads, {.side = RANVIER_SOURCES}));
  end_reducing_pass(out, RANVIER_TARGETS, {.source_flag = flag}, 1);
}

// The neurons are two channels of five, and the kernel has three taps.
void write_kernel_learning(ImageWriter& out) {
  Wiring wiring{RANVIER_SHARED_KERNEL};
  wiring.kernel = {{5, 5, 3, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 0, 1, 1, 1}, 2, 2, 5, 5, 1, 0};
  for (uint32_t i = 0; i < 12; ++i)
    wiring.synapses.push_back({i / 2, i % 2, static_cast<int32_t>(i * 9) - 40});
  out.connect("kernel", add_spiking(out).da, wiring);
  const int32_t sum = end_reducing_pass(out, RANVIER_TAPS, {});
  const Value change = out.put(RANVIER_OP_LOADX, {out.constant(0)}, sum);
  out.put(RANVIER_OP_STORE_FIELD, {put_sum(out, load_field(out, 0), change)});
  out.end_pass({.hook = RANVIER_KERNEL_PASS});
}

constexpr auto late_steps = Rule::Sequel::late_steps;
constexpr auto flipped_gates = Rule::Sequel::flipped_gates;
constexpr auto each_overflow = Rule::Sequel::each_overflow;
constexpr auto then_access = Rule::Sequel::access;

constexpr Rule all_rules[] = {
    {"update-binary", "a population that is not graded turns every result but 0 into the payload 1",
     &write_binary_update},
    {"update-emit", "instructions after EMIT still run, and load the payload of the step before",
     &write_early_emit},
    {"delivery-binary", "a connection that is not graded adds its weight for every payload but 0",
     &write_delivery<0, 1>},
    {"delivery-graded", "a graded connection adds weight times payload, wrapped", &write_delivery<1, 1>},
    {"delivery-delays", "a term goes to element (step + 1 + delay) % width of the DA", &write_delivery<0, 3>,
     late_steps},
    {"finish-sums", "finish code runs on one connection's sum for each target and delay",
     &write_finished_sums<false>},
    {"finish-zero", "finish code skips a sum of 0, even one of terms that cancel", &write_zero_sums},
    {"passes-lanes", "a pass runs once on each of its sources, targets or synapses", &write_pass_lanes},
    {"passes-fields", "STORE_FIELD rounds down, and wraps to the field's bits", &write_stored_fields},
    {"passes-gate", "a pass runs only while its gate is not 0", &write_gates, flipped_gates},
    {"passes-period", "a pass runs only if its period divides the 64-bit step", &write_periods, late_steps},
    {"passes-repeat", "a pass runs 'repeat' rounds, which ITER counts from 0", &write_repeats},
    {"passes-flags", "a synapse pass visits a synapse once if element 0 of either flag is not 0",
     &write_flags},
    {"passes-order", "passes run in order, the early ones between update and delivery and the others after",
     &write_pass_order},
    {"passes-emit", "what a target pass emits goes to the DA with delay 0, without the finish code",
     &write_emitting_passes},
    {"random-passes",
     "a draw in a pass depends on the connection's stream, the step, the source and the target",
     &write_draws<1, 1>, late_steps},
    {"random-rounds", "a draw depends on the round of its pass", &write_draws<3, 1>},
    {"random-ordinal", "a draw depends on the ordinal among the row's synapses to one target",
     &write_draws<1, 3>},
    {"carries-delivery", "carries count what a DA loses of the 64-bit weight times payload",
     &write_delivery<1, 3, true>},
    {"carries-factor", "a carry ahead of finish code counts ranvier_finish_carry_factor times",
     &write_finished_sums<true>},
    {"carries-finish", "carries count what a DA loses of the results of finish code", &write_finish_carries},
    {"carries-pass", "carries count what a DA loses of what a target pass emits", &write_pass_carries},
    {"overflow-bounds", "CHECK_RANGE fails beyond either bound, and not on it", &write_range_bounds,
     each_overflow},
    {"overflow-exact-add", "CHECK_EXACT fails if b is not 0 and its ADD wraps", &write_exact<RANVIER_OP_ADD>,
     each_overflow},
    {"overflow-exact-sub", "CHECK_EXACT fails if b is not 0 and its SUB wraps", &write_exact<RANVIER_OP_SUB>,
     each_overflow},
    {"overflow-exact-mul", "CHECK_EXACT fails if b is not 0 and its MUL wraps", &write_exact<RANVIER_OP_MUL>,
     each_overflow},
    {"overflow-exact-shl", "CHECK_EXACT fails if b is not 0 and its SHL wraps or shifts every bit out",
     &write_exact<RANVIER_OP_SHL>, each_overflow},
    {"overflow-earliest", "the earliest step with a failed check is reported", &write_failures_in_two_steps,
     each_overflow},
    {"overflow-lowest", "the lowest check that fails in a step is reported, and not the first",
     &write_failures_of_three_checks, each_overflow},
    {"overflow-stages", "a step goes on after a failed check, since a pass may fail a lower one",
     &write_failures_in_two_stages, each_overflow},
    {"overflow-neuron",
     "a source pass reports its lowest failing source, and a synapse pass its lowest target",
     &write_failures_of_passes, each_overflow},
    {"features-reduce-targets",
     "a REDUCE opcode folds each synapse into its target's lane, and a sum keeps its carries",
     &write_reductions<RANVIER_TARGETS>},
    {"features-reduce-sources", "a REDUCE opcode folds a source's synapses on all cores into its one lane",
     &write_reductions<RANVIER_SOURCES>},
    {"features-load-at", "LOAD_AT clamps both its source and its element", &write_loads_at},
    {"features-source-variables",
     "a source pass loads its source's variables as this step's update left them", &write_source_variables,
     flipped_gates},
    {"features-wide", "a wide synapse has whole words, and a range of words may cut it", &write_wide_synapses,
     then_access},
    {"features-delays",
     "a learnt delay takes any value of its bits, and a spike keeps the one that it left with",
     &write_learnt_delays, then_access},
    {"features-slots",
     "a slot delivers for the source that its first field names now, if there is such a source", &write_slots,
     then_access},
    {"features-kernel", "a kernel pass runs once for each stored synapse, and changes every core's copy",
     &write_kernel_learning, then_access},
};

}  // namespace

std::span<const Rule> step_rules() { return all_rules; }

}  // namespace ranvier::conformance
