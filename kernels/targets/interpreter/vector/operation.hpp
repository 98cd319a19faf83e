// The vector interpreter's own instructions, which are those of an accumulator machine. Its accumulator is a
// set of vector registers that holds a chunk of lanes, so a value that only the next operation needs is never
// stored.
#pragma once

#include "core/requests.hpp"
#include "targets/interpreter/vector/lanes.hpp"

namespace ranvier::kernels {

// What an operand's offset counts from. The last three are the state, from the chunk's first lane on an axis.
enum class Base : std::uint8_t { uniforms, scratch, draws, sources, targets, synapses };

struct Operand {
  std::uint32_t offset = 0;
  Base base = Base::uniforms;

  // Whether it is one word for all lanes.
  [[nodiscard]] bool is_uniform() const { return base == Base::uniforms; }
};

struct Operation {
  enum class Kind : std::uint8_t {
    in_registers,  // the accumulator is one operand, and gets the result; `b` and `c` are the others
    in_memory,     // from `a`, `b` and `c` to `out`
    skip,          // passes over `imm` operations if `a` is 0 in all lanes
    end,
  };

  Kind kind = Kind::end;
  std::uint8_t op = 0;  // the opcode
  std::uint8_t origin =
      0;                  // CHECK_EXACT: `a` is this opcode's result for `b` and `c`; `out` is the condition
  std::uint8_t held = 0;  // which of the opcode's operands the accumulator is
  bool loads = false;     // the accumulator first gets `a`
  bool is_exposed = false;  // the result is a float whose NaNs need their defined bits
  bool saves = false;       // `out` gets the accumulator afterwards
  int imm = 0;
  Operand a = {}, b = {}, c = {}, out = {};
};

// A program at work on the first chunk of a block.
struct Frame {
  LaneBlock block;
  int count;  // of the chunk's lanes
  int* bases[6];
  int* state;
  const core::Variable* variables;
  const Plane* planes;
  std::uint32_t hook;
  std::uint64_t stream;
  int first_target;  // the logical index of target 0
  std::uint64_t step;
  int iter;
  ranvier_overflow* overflow;

  [[nodiscard]] int* address(Operand operand) const {
    return bases[static_cast<int>(operand.base)] + operand.offset;
  }
  [[nodiscard]] LaneAxis axis(Base base) const {
    if (base == Base::sources) return block.source;
    return base == Base::targets ? block.target : base == Base::synapses ? block.synapse : LaneAxis{};
  }
};

// The axis along which a hook sees a variable's lanes, or `uniforms`.
inline Base base_of(const core::Variable& variable, std::uint32_t hook) {
  if (variable.side == RANVIER_UNIFORM) return Base::uniforms;
  if (variable.side == RANVIER_TAPS) return Base::synapses;
  return variable.side == RANVIER_SOURCES || hook == RANVIER_SOURCE_PASS ? Base::sources : Base::targets;
}

// Runs an operation in memory that has no SIMD loop, or a check that has failed in some lane.
void execute_by_lane(const Operation& operation, const Frame& frame);

}  // namespace ranvier::kernels
