#include "compiler/real_terms.hpp"

#include <cfloat>

#include "support/float_mode.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

using std::uint32_t;

bool is_unbounded(const RealRange& range) { return range.min <= -FLT_MAX || range.max >= FLT_MAX; }

// Runs a weight hook on the host, with `input` giving the result of each load.
int run_weight_hook(std::span<const core::Instruction> code,
                    const std::function<int(const core::Instruction&)>& input) {
  std::vector<int> values(code.size());
  for (std::size_t i = 0; i < code.size(); ++i) {
    const auto [op, a, b, c, imm] = code[i];
    if (op == RANVIER_OP_EMIT) return values[a];
    values[i] = core::is_arithmetic(op) ? core::compute(op, values[a], values[b], values[c], imm)
                : core::has_class(op, core::OpcodeClass::load) ? input(code[i])
                : core::operand_count(op) != 0                 ? values[a]
                                                               : imm;
  }
  return 0;
}

}  // namespace

std::span<const core::Field> TermFinder::fields_of(uint32_t connection) const {
  return core::slice(std::span(draft_.fields), draft_.connections[connection].fields);
}

bool TermFinder::is_stored(uint32_t variable) const {
  const auto stores = [&](const core::Instruction& instruction) {
    return core::stores_variable(instruction.op) && std::cmp_equal(instruction.imm, variable);
  };
  for (const auto* objects : {&source_.groups, &source_.connections}) {
    for (const Programs& object : *objects) {
      if (!object.variables.contains(variable)) continue;
      return std::ranges::any_of(object.programs,
                                 [&](const Program& each) { return std::ranges::any_of(each.code, stores); });
    }
  }
  return true;
}

RealRange TermFinder::variable_range(uint32_t index) const {
  const core::Variable& variable = source_.variables[index];
  if (variable.role == core::role_spikes) {
    const auto owner =
        std::ranges::find(source_.groups, index, [](const Programs& group) { return group.variables.first; });
    if (draft_.groups[owner - source_.groups.begin()].graded == 0) return RealRange::of_bits({0, 1});
    return variable.max != 0 ? RealRange::of_bits({variable.min, variable.max}) : RealRange{};
  }
  const std::span<const std::int32_t> initial =
      variable.initial == core::none ? std::span(&variable.fill, 1)
                                     : std::span(draft_.initial).subspan(variable.initial, variable.words());
  const bool users_write = variable.role <= RANVIER_PARAMETER;
  if (!variable.is_real()) {
    if (is_stored(index)) return {};
    const auto [least, greatest] = std::ranges::minmax(initial);
    const core::Interval given{least, greatest};
    return RealRange::of_bits(users_write ? hull(given, {variable.min, variable.max}) : given);
  }
  const auto [first, last] = std::ranges::minmax(initial, {}, core::ordered_bits);
  const float least = core::as_float(first), greatest = core::as_float(last);
  if (!users_write && !is_stored(index)) return RealRange::of_floats(least, greatest);
  return RealRange::of_floats(std::min(least, variable.real_min()), std::max(greatest, variable.real_max()));
}

RealRange TermFinder::input_range(uint32_t connection, const core::Instruction& input) const {
  if (input.op != RANVIER_OP_LOAD_FIELD) return variable_range(input.imm);
  const core::Field& field = fields_of(connection)[input.imm];
  if (field.is_real != 0) return RealRange::of_floats(core::as_float(field.min), core::as_float(field.max));
  return RealRange::of_bits(core::bits_of(field));
}

// Takes a few synapses from each of some rows, which are spread over all.
std::vector<TermFinder::Synapse> TermFinder::sample_synapses(uint32_t connection) const {
  constexpr std::uint64_t wanted = 256, from_each_row = 8, stride = 2654435761;  // a prime
  const std::span fields = fields_of(connection);
  const auto columns = std::ranges::count_if(fields, [](const core::Field& each) { return each.width != 0; });
  const uint32_t rows = draft_.view().row_count(draft_.connections[connection]);
  const bool has_slots = draft_.connections[connection].has_slots();
  std::vector<Synapse> sample;
  for (uint32_t i = 0; i < rows && sample.size() < wanted; ++i) {
    const core::Range chosen{static_cast<uint32_t>(i * stride % rows), 1};
    instances_[connection]->read_rows(chosen, true, [&](uint32_t /*source*/, const GivenRow& row) {
      const std::uint64_t taken =
          row.values != nullptr || columns == 0 ? std::min(row.count, from_each_row) : 0;
      for (std::uint64_t k = 0; k < taken; ++k) {
        std::uint64_t next = (k * stride + i) % row.count * columns;
        Synapse synapse;
        for (const core::Field& field : fields)
          synapse.push_back(field.width != 0 ? row.values[next++] : field.min);
        if (!has_slots || synapse[core::source_field] >= 0) sample.push_back(std::move(synapse));
      }
    });
  }
  return sample;
}

// The magnitudes of weights before step 1. Where those are all 0, the variables are taken at their bounds.
std::vector<double> TermFinder::sample_weights(uint32_t connection, const Program& program) const {
  const DefaultFloatMode mode;
  const auto reads_field = [](const core::Instruction& each) { return each.op == RANVIER_OP_LOAD_FIELD; };
  const std::vector<Synapse> synapses =
      std::ranges::any_of(program.code, reads_field) ? sample_synapses(connection) : std::vector<Synapse>(1);
  const auto far_end = [&](const core::Instruction& load) {
    const RealRange range = input_range(connection, load);
    if (source_.variables[load.imm].is_real())
      return core::float_bits(-range.min > range.max ? range.min : range.max);
    return static_cast<int>(range.bits.max > 0 ? range.bits.max : range.bits.min);
  };
  std::vector<double> sizes;
  for (int attempt = 0; attempt < 2 && sizes.empty(); ++attempt) {
    for (const Synapse& synapse : synapses) {
      const int weight = run_weight_hook(program.code, [&](const core::Instruction& load) {
        if (reads_field(load)) return synapse[load.imm];
        if (attempt > 0) return far_end(load);
        const core::Variable& variable = source_.variables[load.imm];
        return variable.initial == core::none ? variable.fill : draft_.initial[variable.initial];
      });
      const double size =
          std::abs(program.settings.emits_real != 0 ? double{core::as_float(weight)} : weight);
      if (size > 0) sizes.push_back(size);
    }
  }
  std::ranges::sort(sizes);
  return sizes;
}

void TermFinder::refuse_unbounded(uint32_t connection, const Program& program, bool is_nan) const {
  const uint32_t hook = program.settings.hook;
  std::string advice = is_nan ? "Compute it in a pass, and store it in a variable or a field that has bounds"
                              : "Limit it with min and max";
  for (const core::Instruction& load : program.code) {
    if (!core::has_class(load.op, core::OpcodeClass::load)) continue;
    const bool is_field = load.op == RANVIER_OP_LOAD_FIELD;
    const bool is_real =
        is_field ? fields_of(connection)[load.imm].is_real != 0 : source_.variables[load.imm].is_real();
    if (!is_real || !is_unbounded(input_range(connection, load))) continue;
    const core::Range name =
        is_field ? fields_of(connection)[load.imm].name : source_.variables[load.imm].name;
    advice = fmt::format("Give {} bounds", quote(draft_.view().name(name)));
  }
  source_.connections[connection].keys.fail(
      "", "plugin {}: what its {} gives {}, so no precision can be chosen for the sum. {}",
      quote(draft_.view().name(draft_.connections[connection].model)),
      hook == RANVIER_WEIGHT   ? "weight hook"
      : hook == RANVIER_FINISH ? "finish hook"
                               : "target pass",
      is_nan ? "may be a NaN" : "has no bounds", advice);
}

Term TermFinder::find(uint32_t connection, std::size_t program) {
  const core::Connection& record = draft_.connections[connection];
  const std::vector<Program>& programs = source_.connections[connection].programs;
  const Program& own = programs[program];
  const uint32_t hook = own.settings.hook;
  Term term{connection, program, own.settings.emits_real == 0};

  const RealRange range = emitted_range(own.code, [&](const core::Instruction& input) {
    if (input.op != RANVIER_OP_TAKE) {
      if (core::loads_variable(input.op) && source_.variables[input.imm].is_real())
        relied_on.insert(input.imm);
      return input_range(connection, input);
    }
    const auto weight = std::ranges::find(programs, uint32_t{RANVIER_WEIGHT},
                                          [](const Program& each) { return each.settings.hook; });
    if (weight == programs.end()) return RealRange::of_bits({0, 0});
    const Term each = find(connection, weight - programs.begin());
    // Rounded weights may add up to a little more than exact ones.
    const double sum =
        each.greatest * each.count * std::min(each.payload, 0x1p31) * (each.is_integer ? 1 : 1.001);
    const auto whole = static_cast<core::I64>(std::min(sum, 0x1p31));
    const auto real = static_cast<float>(std::min(sum, double{FLT_MAX}));
    return each.is_integer ? RealRange::of_bits(core::Interval{-whole, whole}.clamped())
                           : RealRange::of_floats(-real, real);
  });
  // A pass checks for a NaN when it runs, which the other hooks cannot.
  if (!term.is_integer && (is_unbounded(range) || (range.may_be_nan && !core::is_pass(hook))))
    refuse_unbounded(connection, own, range.may_be_nan && !core::is_pass(hook));
  term.greatest =
      term.is_integer ? static_cast<double>(range.bits.magnitude()) : std::max(-range.min, range.max);
  term.least = term.typical = term.greatest;

  if (hook != RANVIER_WEIGHT) {
    term.count = hook == RANVIER_FINISH ? draft_.view().delays(record).count() : own.settings.repeat;
    if (term.is_integer) term.least = term.typical = 1;
    return term;
  }
  if (const std::vector<double> sizes = sample_weights(connection, own); !sizes.empty()) {
    term.least = std::min(sizes.front(), term.greatest);
    term.typical = std::min(sizes[sizes.size() / 2], term.greatest);
  } else {
    // Weights grow from 0 in small steps, so they take every bit that is free. A wide bound may only stand
    // for "no limit", so it says nothing of their size.
    term.starts_at_zero = true;
    term.typical = std::min(term.greatest, 1.0);
    term.least = term.is_integer ? 1 : term.typical * 0x1p-24;
  }
  term.count = record.addressing == RANVIER_INDEXED_ROWS    ? fan_ins_[connection]
               : record.addressing == RANVIER_SHARED_KERNEL ? record.kernel.rows() / record.kernel.groups
                                                            : draft_.view().row_count(record);
  if (record.graded != 0) {
    const core::I64 limit = variable_range(source_.groups[record.source].variables.first).bits.magnitude();
    term.payload = limit > INT_MAX ? HUGE_VAL : static_cast<double>(limit);
  }
  return term;
}

}  // namespace ranvier::compiler
