#include "formats/fixed_weights.hpp"

#include <algorithm>
#include <bit>

#include "core/intervals.hpp"
#include "support/float_mode.hpp"

namespace ranvier::kernels {
namespace {

int evaluate(std::span<const core::Instruction> code, int field, std::vector<int>& values) {
  int emitted = 0;
  for (std::size_t i = 0; i < code.size(); ++i) {
    const auto [op, a, b, c, imm] = code[i];
    if (op == RANVIER_OP_CONST) values[i] = imm;
    if (op == RANVIER_OP_LOAD_FIELD) values[i] = field;
    if (op == RANVIER_OP_EMIT) emitted = values[a];
    if (core::is_arithmetic(op)) values[i] = core::compute(op, values[a], values[b], values[c], imm);
  }
  return emitted;
}

core::Interval emitted_interval(std::span<const core::Instruction> code) {
  std::vector<core::Interval> values(code.size());
  for (std::size_t i = 0; i < code.size(); ++i) {
    const auto [op, a, b, c, imm] = code[i];
    if (op == RANVIER_OP_EMIT) return values[a];
    values[i] = core::is_arithmetic(op)
                    ? core::exact_interval(op, values[a], values[b], values[c], imm).wrapped()
                    : core::leaf_interval(code[i]);
  }
  return {0, 0};
}

}  // namespace

int FixedWeights::computed(int field) const {
  thread_local std::vector<int> values;
  values.resize(hook_.size());
  return evaluate(hook_, field, values);
}

void FixedWeights::admit(int weight) {
  bits = std::max(bits, 33 - std::countl_zero(static_cast<unsigned>(weight < 0 ? ~weight : weight)));
  zero_bits = std::min(zero_bits, std::countr_zero(static_cast<unsigned>(weight)));
}

std::optional<FixedWeights> FixedWeights::of(const core::ImageView& image,
                                             const core::Connection& connection) {
  const auto code = core::slice(image.code, connection.weight);
  FixedWeights weights;
  int field_number = -1;
  bool is_the_field = false;
  for (const core::Instruction& instruction : code) {
    if (instruction.op == RANVIER_OP_LOAD_FIELD && (field_number < 0 || field_number == instruction.imm)) {
      field_number = instruction.imm;
      weights.field_ = image.fields[connection.fields.first + field_number];
    } else if (instruction.op == RANVIER_OP_EMIT) {
      is_the_field = code[instruction.a].op == RANVIER_OP_LOAD_FIELD;
    } else if (instruction.op != RANVIER_OP_CONST && !core::is_arithmetic(instruction.op)) {
      return std::nullopt;
    }
  }

  const core::Field& field = weights.field_;
  if (is_the_field && field.width != 0) {
    weights.bits =
        static_cast<int>(std::min(32U, field.width + field.shift + (field.is_signed != 0 ? 0 : 1)));
    weights.zero_bits = static_cast<int>(field.shift);
    return weights;
  }
  if (field.is_real != 0 && field.width != 0) {
    weights.hook_.assign(code.begin(), code.end());
    const core::Interval range = emitted_interval(code);
    weights.admit(static_cast<int>(range.min));
    weights.admit(static_cast<int>(range.max));
    weights.zero_bits = 0;
    return weights;
  }
  const std::uint64_t codes = std::uint64_t{1} << field.width;
  if (codes > std::clamp<std::uint64_t>(image.stored_synapses(connection), 512, 65536)) return std::nullopt;
  const DefaultFloatMode mode;
  std::vector<int> values(code.size());
  for (std::uint64_t i = 0; i < codes; ++i) {
    const std::uint64_t word = i << field.offset;
    weights.by_code_.push_back(evaluate(code, core::read_field(field, &word, {}), values));
    weights.admit(weights.by_code_.back());
  }
  if (std::ranges::min(weights.by_code_) == std::ranges::max(weights.by_code_))
    weights.constant = weights.by_code_[0];
  return weights;
}

}  // namespace ranvier::kernels
