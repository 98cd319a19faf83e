#include "targets/interpreter/vector/lane_program.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/philox.hpp"
#include "targets/interpreter/vector/widest.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

constexpr int spare_rows = 3;
constexpr int cached_words = 6144;  // of a block's values, so that they stay in the first-level cache

// A check of an exact result also reads that instruction's operands.
std::vector<uint32_t> inputs_of(Code code, const core::Instruction& instruction) {
  std::vector<uint32_t> inputs = operands_of(instruction);
  if (instruction.op == RANVIER_OP_CHECK_EXACT)
    inputs.insert(inputs.end(), {code[instruction.a].a, code[instruction.a].b});
  return inputs;
}

// For each instruction, the last that needs its values, or none.
std::vector<uint32_t> last_uses(Code code, bool checks) {
  std::vector<uint32_t> last(code.size(), core::none);
  for (auto i = static_cast<uint32_t>(code.size()); i-- != 0;) {
    const int op = code[i].op;
    if (op == RANVIER_OP_ASSUME_RANGE || (core::is_check(op) && !checks)) continue;
    if (last[i] == core::none && (core::is_effect(op) || op == RANVIER_OP_TAKE)) last[i] = i;
    if (last[i] == core::none) continue;
    for (const uint32_t input : inputs_of(code, code[i])) {
      if (op == RANVIER_OP_EMIT) last[input] = code.size();
      if (last[input] == core::none) last[input] = i;
    }
  }
  return last;
}

void list_numbers(LaneAxis axis, int count, int* out) {
  if (axis.list != nullptr) {
    for (int i = 0; i < count; ++i) out[i] = static_cast<int>(axis.list[i]);
  } else {
    for (int i = 0; i < count; ++i) out[i] = static_cast<int>(axis.first + axis.stride * i);
  }
}

template <class Convert>
void store(int* array, LaneAxis axis, int count, const int* values, Convert convert) {
  if (axis.list == nullptr && axis.stride == 1) {
    for (int i = 0; i < count; ++i) (array + axis.first)[i] = convert(values[i]);
  } else {
    for (int i = 0; i < count; ++i) array[axis[i]] = convert(values[i]);
  }
}

}  // namespace

LaneProgram::LaneProgram(LaneContext& context, core::Range code, uint32_t hook, std::uint64_t stream,
                         uint32_t all_lanes, FieldPlanes* fields)
    : context_(context),
      code_(core::slice(context.image.code, code)),
      hook_(hook),
      stream_(stream),
      all_lanes_(all_lanes),
      fields_(fields) {
  const std::vector<bool> is_uniform = find_uniform(context.image, code_);
  const std::vector<uint32_t> last_use = last_uses(code_, true), unchecked_use = last_uses(code_, false);
  constexpr int most_kept_draws = 8;
  int draws = 0;
  for (uint32_t i = 0; i < code_.size(); ++i) {
    const core::Instruction& own = code_[i];
    strides_.push_back(is_uniform[i] ? 0 : vector_lanes);
    if (own.op == RANVIER_OP_EMIT) emitted_ = own.a;
    if (last_use[i] == core::none || own.op == RANVIER_OP_EMIT) continue;
    Operation& operation = (is_uniform[i] ? uniform_ : varying_).emplace_back(Operation{own, i});
    operation.serves_checks = unchecked_use[i] == core::none;
    operation.is_view =
        std::ranges::none_of(code_.subspan(i, last_use[i] - i), [&](const core::Instruction& later) {
          return core::has_class(later.op, core::OpcodeClass::store) && later.imm == own.imm;
        });
    if (own.op == RANVIER_OP_RANDOM && all_lanes != 0 && !operation.serves_checks && draws < most_kept_draws)
      operation.first_draw = 4 * draws++;
  }
  draws_.resize(std::size_t{4} * draws * all_lanes + vector_lanes);
  place_values(last_use);
}

// Gives each varying instruction a row that no live value has, and each uniform one a vector after the rows.
void LaneProgram::place_values(const std::vector<uint32_t>& last_use) {
  std::vector<std::vector<int>> freed_by(code_.size() + 1);
  std::vector<int> free;
  int rows = spare_rows;
  for (Operation& operation : varying_) {
    if (free.empty()) free.push_back(rows++);
    operation.place = free.back();
    free.pop_back();
    freed_by[last_use[operation.index]].push_back(operation.place);
    free.insert(free.end(), freed_by[operation.index].begin(), freed_by[operation.index].end());
  }
  block_lanes_ = std::clamp(cached_words / rows / vector_lanes * vector_lanes, 128, most_block_lanes);
  for (Operation& operation : varying_) operation.place *= block_lanes_;
  int end = rows * block_lanes_;
  for (Operation& operation : uniform_) operation.place = std::exchange(end, end + vector_lanes);
  context_.words.resize(std::max<std::size_t>(context_.words.size(), end + vector_lanes));
  context_.values.resize(std::max(context_.values.size(), code_.size()));
}

void LaneProgram::begin(int iter, bool checks) {
  int* const first = context_.words.data();
  words_ = first + -reinterpret_cast<std::uintptr_t>(first) % (4 * vector_lanes) / 4;
  iter_ = iter;
  checks_ = checks;
  const std::pair drawn_for{context_.step / 4, iter};
  has_draws_ = std::exchange(drawn_for_, drawn_for) == drawn_for;
  const int** values = context_.values.data();
  for (const Operation& operation : uniform_) {
    const auto [op, a, b, c, imm] = operation.instruction;
    const auto operand = [&, operands = core::operand_count(op)](int place, uint32_t value) {
      return place < operands ? *values[value] : 0;
    };
    int value = imm;
    if (op == RANVIER_OP_STEP) {
      value = static_cast<int>(context_.step);
    } else if (op == RANVIER_OP_CLOCK) {
      value = static_cast<int>(context_.step % imm);
    } else if (op == RANVIER_OP_ITER) {
      value = iter;
    } else if (core::loads_variable(op)) {
      const core::Variable& variable = context_.image.variables[imm];
      value =
          context_
              .state[variable.offset + core::clamp_element(operand(0, a), static_cast<int>(variable.width))];
    } else if (op != RANVIER_OP_CONST) {
      value = core::compute(op, operand(0, a), operand(1, b), operand(2, c), imm);
    }
    std::fill_n(words_ + operation.place, vector_lanes, value);
    values[operation.index] = words_ + operation.place;
  }
}

const int* LaneProgram::run(const LaneBlock& block) {
  with_widest_vectors([&] {
    for (const Operation& operation : varying_) {
      if (checks_ || !operation.serves_checks) execute(operation, block);
    }
  });
  return emitted_ == core::none ? nullptr : spread(emitted_, block.count, 0);
}

const int* LaneProgram::spread(uint32_t value, int count, int spare) const {
  if (strides_[value] != 0) return context_.values[value];
  std::fill_n(spare_row(spare), count, *context_.values[value]);
  return spare_row(spare);
}

void LaneProgram::execute(const Operation& operation, const LaneBlock& block) {
  int* const out = words_ + operation.place;
  context_.values[operation.index] = out;
  const int op = operation.instruction.op;
  if (core::is_arithmetic(op)) return compute(operation.instruction, block.count, out);
  if (core::is_check(op)) return check(operation.instruction, block);
  if (core::names_variable(op, hook_)) return access_variable(operation, block, out);
  if (core::has_immediate(op, core::Immediate::field)) return access_field(operation, block, out);
  switch (op) {
    case RANVIER_OP_TAKE: context_.values[operation.index] = block.sums; break;
    case RANVIER_OP_SOURCE: list_numbers(block.source, block.count, out); break;
    case RANVIER_OP_TARGET: list_numbers(block.target, block.count, out); break;
    case RANVIER_OP_ITER: std::fill_n(out, block.count, iter_); break;
    case RANVIER_OP_RANDOM: draw(operation, block, out); break;
    default: __builtin_trap();
  }
}

template <class Function>
void LaneProgram::apply(const core::Instruction& instruction, int count, int* out, Function function) const {
  const int operands = core::operand_count(instruction.op);
  const uint32_t second = operands > 1 ? instruction.b : instruction.a,
                 third = operands > 2 ? instruction.c : instruction.a;
  const int *a = context_.values[instruction.a], *b = context_.values[second], *c = context_.values[third];
  const std::ptrdiff_t a_stride = strides_[instruction.a], b_stride = strides_[second],
                       c_stride = strides_[third];
  for (const int* end = out + count; out < end;
       out += vector_lanes, a += a_stride, b += b_stride, c += c_stride) {
    RANVIER_INDEPENDENT_LANES
    for (int i = 0; i < vector_lanes; ++i) out[i] = function(a[i], b[i], c[i]);
  }
}

void LaneProgram::compute(const core::Instruction& instruction, int count, int* out) const {
  const int op = instruction.op, imm = instruction.imm;
  // These three have forms that become vector code, or shorter code.
  if (op == RANVIER_OP_MULSHIFT_DOWN && imm >= 32) {
    return apply(instruction, count, out, [imm](int a, int b, int) {
      return static_cast<int>(core::product_down(a, b, 32)) >> (imm - 32);
    });
  }
  if (op == RANVIER_OP_DIV) {
    return apply(instruction, count, out, [](int a, int b, int) {
      const bool is_special = (b == 0) | (b == -1);
      return core::mul(static_cast<int>(static_cast<double>(a) / (is_special ? 1 : b)), is_special ? b : 1);
    });
  }
  if (op == RANVIER_OP_FSQRT)
    return apply(instruction, count, out,
                 [](int a, int, int) { return core::float_bits(std::sqrt(core::as_float(a))); });
  [&]<std::size_t... I>(std::index_sequence<I...>) {
    static_cast<void>(((op == core::arithmetic_opcodes[I] &&
                        (apply(instruction, count, out,
                               [imm](int a, int b, int c) {
                                 return core::compute(core::arithmetic_opcodes[I], a, b, c, imm);
                               }),
                         true)) ||
                       ...));
  }(std::make_index_sequence<core::arithmetic_opcodes.size()>());
}

void LaneProgram::load(const Operation& operation, const int* array, LaneAxis axis, int count, int* out) {
  if (const uint32_t* list = axis.list) {
    RANVIER_INDEPENDENT_LANES
    for (int i = 0; i < count; ++i) out[i] = array[list[i]];
  } else if (axis.stride == 0) {
    std::fill_n(out, count, array[axis.first]);
  } else if (operation.is_view) {
    context_.values[operation.index] = array + axis.first;
  } else {
    std::copy_n(array + axis.first, count, out);
  }
}

void LaneProgram::access_variable(const Operation& operation, const LaneBlock& block, int* out) {
  const core::Instruction& instruction = operation.instruction;
  const core::Variable& variable = context_.image.variables[instruction.imm];
  const LaneAxis axis = variable.side == RANVIER_UNIFORM                                   ? LaneAxis{}
                        : variable.side == RANVIER_SOURCES || hook_ == RANVIER_SOURCE_PASS ? block.source
                                                                                           : block.target;
  int* const array = context_.state + variable.offset;
  const int count = block.count, op = instruction.op;
  const auto width = static_cast<int>(variable.width), lanes = static_cast<int>(variable.lanes);
  if (op == RANVIER_OP_LOAD) return load(operation, array, axis, count, out);
  if (op == RANVIER_OP_TAKE) {
    int* const due = array + context_.step % width * lanes + axis.first;
    RANVIER_INDEPENDENT_LANES
    for (int i = 0; i < count; ++i) out[i] = std::exchange(due[i], 0);
    return;
  }
  const int* a = spread(instruction.a, count, 0);
  if (op == RANVIER_OP_STORE) return store(array, axis, count, a, std::identity());
  const int* b = core::operand_count(op) > 1 ? spread(instruction.b, count, 1) : nullptr;
  int* const own = spare_row(2);
  list_numbers(axis, count, own);
  const auto word = [&](int i, int element) -> int& {
    return array[core::clamp_element(element, width) * lanes + own[i]];
  };
  if (op == RANVIER_OP_LOADX) {
    RANVIER_INDEPENDENT_LANES
    for (int i = 0; i < count; ++i) out[i] = word(i, a[i]);
    return;
  }
  for (int i = 0; i < count; ++i) {
    if (op == RANVIER_OP_STOREX) {
      word(i, b[i]) = a[i];
    } else if (op == RANVIER_OP_LOAD_AT) {
      out[i] = array[core::clamp_element(b[i], width) * lanes + core::clamp_element(a[i], lanes)];
    } else if (op == RANVIER_OP_REDUCE_SUM) {
      word(i, 1) = core::add(word(i, 1), core::carry_of(word(i, 0), a[i]));
      word(i, 0) = core::add(word(i, 0), a[i]);
    } else {
      word(i, 0) = op == RANVIER_OP_REDUCE_MIN ? std::min(word(i, 0), a[i]) : std::max(word(i, 0), a[i]);
    }
  }
}

void LaneProgram::access_field(const Operation& operation, const LaneBlock& block, int* out) {
  const core::Instruction& instruction = operation.instruction;
  const core::Field field = fields_->fields[instruction.imm];
  int* const plane = fields_->planes[instruction.imm].data();
  if (instruction.op == RANVIER_OP_LOAD_FIELD) {
    if (field.width != 0) return load(operation, plane, block.synapse, block.count, out);
    std::fill_n(out, block.count, field.min);
  } else if (field.width != 0) {
    store(plane, block.synapse, block.count, spread(instruction.a, block.count, 0), [field](int value) {
      return core::shl(
          core::wrap_bits(value >> field.shift, static_cast<int>(field.width), field.is_signed != 0),
          static_cast<int>(field.shift));
    });
  }
}

void LaneProgram::draw(const Operation& operation, const LaneBlock& block, int* out) {
  const int count = block.count, iter = iter_, number = operation.instruction.imm;
  const std::uint64_t step = context_.step, stream = stream_;
  const bool is_kept = operation.first_draw >= 0;
  std::array<int*, 4> words{out, out, out, out};  // for each of the block's steps
  for (int k = 0; k < 4; ++k) {
    words[k] = is_kept ? draws_.data() + static_cast<std::size_t>(operation.first_draw + k) * all_lanes_ +
                             block.source.first + block.target.first
               : std::cmp_equal(k, step % 4) ? out
                                             : spare_row(k == 3 ? 0 : k);
  }
  context_.values[operation.index] = words[step % 4];
  if (is_kept && has_draws_) return;
  std::array<int, most_block_lanes> sources, targets, ordinals;
  list_numbers(block.source, count, sources.data());
  list_numbers(block.target, count, targets.data());
  list_numbers(block.ordinal, count, ordinals.data());
  RANVIER_INDEPENDENT_LANES
  for (int i = 0; i < count; ++i) {
    const core::PhiloxBlock drawn =
        core::philox(core::random_counter(step, sources[i], targets[i], ordinals[i], iter, number),
                     core::random_key(stream, step));
    for (int k = 0; k < 4; ++k) words[k][i] = static_cast<int>(drawn.word[k]);
  }
}

void LaneProgram::check(const core::Instruction& instruction, const LaneBlock& block) {
  const int count = block.count;
  const auto test = [&](auto fails) {
    int failures = 0;
    for (int i = 0; i < count; ++i) failures |= static_cast<int>(fails(i));
    for (int i = 0; failures != 0 && i < count; ++i) {
      if (!fails(i)) continue;
      const uint32_t neuron = (hook_ == RANVIER_SOURCE_PASS ? block.source : block.target)[i];
      context_.overflow =
          core::first_of(context_.overflow, {context_.step, static_cast<uint32_t>(instruction.imm), neuron});
    }
  };
  const int* const checked = spread(instruction.a, count, 0);
  const int *const b = context_.values[instruction.b], b_mask = strides_[instruction.b] != 0 ? -1 : 0;
  if (instruction.op == RANVIER_OP_CHECK_RANGE) {
    const int *const c = context_.values[instruction.c], c_mask = strides_[instruction.c] != 0 ? -1 : 0;
    if ((b_mask | c_mask) == 0)
      return test(
          [checked, least = *b, most = *c](int i) { return (checked[i] < least) | (checked[i] > most); });
    return test([&](int i) { return checked[i] < b[i & b_mask] || checked[i] > c[i & c_mask]; });
  }
  const core::Instruction& origin = code_[instruction.a];
  const int *const x = spread(origin.a, count, 1), *const y = spread(origin.b, count, 2);
  const auto test_exact = [&](auto op) {
    int wrapped = 0;
    for (int i = 0; i < count; ++i) wrapped |= static_cast<int>(core::wrapped(op, x[i], y[i], checked[i]));
    if (wrapped != 0)
      test([&](int i) { return core::wrapped(op, x[i], y[i], checked[i]) && b[i & b_mask] != 0; });
  };
  if (origin.op == RANVIER_OP_ADD) return test_exact(std::integral_constant<int, RANVIER_OP_ADD>{});
  if (origin.op == RANVIER_OP_SUB) return test_exact(std::integral_constant<int, RANVIER_OP_SUB>{});
  if (origin.op == RANVIER_OP_MUL) return test_exact(std::integral_constant<int, RANVIER_OP_MUL>{});
  test_exact(origin.op);
}

}  // namespace ranvier::kernels
