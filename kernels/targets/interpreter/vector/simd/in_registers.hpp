// The operations that work on the accumulator.
#pragma once

#include "targets/interpreter/vector/simd/vectors.hpp"

namespace ranvier::kernels::simd {

// Half of an x86 processor's registers, since the rest must hold operands.
constexpr int chunk_vectors = vector_lanes == 16 ? 16 : 8;
constexpr int chunk_lanes = chunk_vectors * vector_lanes;
static_assert(chunk_lanes <= most_chunk_lanes);

// It holds so many vectors. The last chunk of a block may need only a few.
template <int Vectors>
class Accumulator {
 public:
  RANVIER_LANEWISE explicit Accumulator(Frame& frame) : frame_(frame) {
    unrolled<Vectors>([&](int k) RANVIER_INLINED { own_[k] = Ints{}; });
  }

  RANVIER_LANEWISE void execute(const Operation& operation) {
    if (operation.loads) combine(operation.a, [](Wide, Wide a) RANVIER_INLINED { return a; });
    compute(operation);
    if (operation.saves) save(frame_.address(operation.out));
  }

 private:
  static constexpr int lanes = Vectors * vector_lanes;

  // Each vector becomes function(itself, its first lane).
  template <class Function>
  RANVIER_LANEWISE void map(Function function) {
    unrolled<Vectors>([&](int k) RANVIER_INLINED { own_[k] = Wide(function(own_[k], k * vector_lanes)).v; });
  }

  // Calls use(read), where read(lane) gives a vector of the operand.
  template <class Use>
  RANVIER_LANEWISE void with(Operand operand, Use use) {
    const int* const values = frame_.address(operand);
    if (operand.is_uniform()) return use([all = Wide(*values)](int) RANVIER_INLINED { return all; });
    use([=](int lane) RANVIER_INLINED { return read(values + lane); });
  }

  template <class Function>
  RANVIER_LANEWISE void combine(Operand operand, Function function) {
    with(operand, [&](auto other) RANVIER_INLINED {
      map([&](Wide own, int lane) RANVIER_INLINED { return function(own, other(lane)); });
    });
  }

  template <class Result, Result (*Function)(Wide, Wide), bool MaySwap = false>
  RANVIER_LANEWISE void apply(const Operation& operation) {
    if (MaySwap && operation.held != 0)
      return combine(operation.b, [](Wide own, Wide a) RANVIER_INLINED { return Function(a, own); });
    combine(operation.b, [](Wide own, Wide b) RANVIER_INLINED { return Function(own, b); });
  }

  template <Wide (*Function)(Wide, Wide), bool MaySwap = false>
  RANVIER_LANEWISE void apply_real(const Operation& operation) {
    apply<Wide, Function, MaySwap>(operation);
    if (operation.is_exposed) map([](Wide own, int) RANVIER_INLINED { return canonical(own); });
  }

  RANVIER_LANEWISE void fill(const int* from) {
    map([&](Wide, int lane) RANVIER_INLINED { return read(from + lane); });
  }

  RANVIER_LANEWISE void save(int* to) {
    unrolled<Vectors>([&](int k) RANVIER_INLINED { write(to + k * vector_lanes, own_[k]); });
  }

  // Changes only the chunk's lanes, to the accumulator or else to 0.
  template <bool Clears = false>
  RANVIER_LANEWISE void put(int* to) {
    const int count = frame_.count;
    if (count == lanes) {
      unrolled<Vectors>([&](int k)
                            RANVIER_INLINED { write(to + k * vector_lanes, Clears ? Ints{} : own_[k]); });
      return;
    }
    int* const spare = frame_.address({0, Base::scratch});  // the first row holds no value
    if (!Clears) save(spare);
    for (int i = 0; i < count; i += vector_lanes)
      write_first(to + i, count - i, Clears ? 0 : read(spare + i));
  }

  // `b` is a variable, and `c` says how far on the element lies.
  RANVIER_LANEWISE int* element(const Operation& operation) {
    return frame_.address(operation.b) + *frame_.address(operation.c);
  }

  RANVIER_LANEWISE void take(const Operation& operation) {
    if (frame_.hook == RANVIER_FINISH) return fill(frame_.block.sums);
    int* const due = element(operation);
    fill(due);
    put<true>(due);
  }

  RANVIER_LANEWISE void emit() {
    LaneBlock& block = frame_.block;
    if (block.emitted != nullptr) put(block.emitted);
    if (block.spikes == nullptr) return;
    Wide all[2];
    unrolled<Vectors>([&](int k) RANVIER_INLINED { all[k % 2] = bit_or(all[k % 2], own_[k]); });
    if (!any(bit_or(all[0], all[1]))) return;
    U64 words[(lanes + 63) / 64] = {};
    unrolled<Vectors>([&](int k) RANVIER_INLINED {
      words[k * vector_lanes / 64] |= U64{nonzero_bits(own_[k])} << k * vector_lanes % 64;
    });
    for (int i = 0; i < frame_.count; i += 64)
      block.spikes =
          list_bits(words[i / 64] & first_bits(frame_.count - i), block.target.first + i, block.spikes);
  }

  RANVIER_LANEWISE void choose(const Operation& operation) {
    with(operation.b, [&](auto b) RANVIER_INLINED {
      with(operation.c, [&](auto c) RANVIER_INLINED {
        if (operation.held == 0) {
          map([&](Wide own, int i) RANVIER_INLINED { return select(own, b(i), c(i)); });
        } else if (operation.held == 1) {
          map([&](Wide own, int i) RANVIER_INLINED { return select(b(i), own, c(i)); });
        } else {
          map([&](Wide own, int i) RANVIER_INLINED { return select(b(i), c(i), own); });
        }
      });
    });
  }

  // The count is the same in every lane.
  RANVIER_LANEWISE void shift(int op, int count) {
    const Words counts = Wide(is_short(count) ? count : 31).words();
    if (op == RANVIER_OP_SAR) {
      map([&](Wide own, int) RANVIER_INLINED { return own.v >> Wide(counts).v; });
    } else if (!is_short(count)) {
      map([](Wide, int) RANVIER_INLINED { return 0; });
    } else if (op == RANVIER_OP_SHL) {
      map([&](Wide own, int) RANVIER_INLINED { return own.words() << counts; });
    } else {
      map([&](Wide own, int) RANVIER_INLINED { return own.words() >> counts; });
    }
  }

  // The result is known not to saturate.
  RANVIER_LANEWISE void multiply(const Operation& operation) {
    const int bits = operation.imm, low = min(bits, 32);
    if (operation.op == RANVIER_OP_MULSHIFT_ZERO) {
      combine(operation.b, [low, bias = (I64{1} << bits) - 1](Wide a, Wide b)
                               RANVIER_INLINED { return bits_from(biased_product(a, b, bias), low); });
    } else if (low == 32) {
      combine(operation.b, [](Wide a, Wide b) RANVIER_INLINED { return product<32, false, false>(a, b); });
    } else {
      combine(operation.b,
              [low](Wide a, Wide b) RANVIER_INLINED { return bits_from(exact_product(Wide{}, a, b), low); });
    }
    if (bits > 32) shift(RANVIER_OP_SAR, bits - 32);
  }

  // lane_plan.cpp says which operations come here.
  RANVIER_LANEWISE void compute(const Operation& operation) {
    switch (operation.op) {
      case RANVIER_OP_LOAD: return;
      case RANVIER_OP_LOADX: return fill(element(operation));
      case RANVIER_OP_STORE:
      case RANVIER_OP_STOREX: return put(element(operation));
      case RANVIER_OP_TAKE: return take(operation);
      case RANVIER_OP_EMIT: return emit();
      case RANVIER_OP_ADD: return apply<Wide, add>(operation);
      case RANVIER_OP_SUB: return apply<Wide, sub, true>(operation);
      case RANVIER_OP_MUL: return apply<Wide, mul>(operation);
      case RANVIER_OP_MULSHIFT_DOWN:
      case RANVIER_OP_MULSHIFT_ZERO: return multiply(operation);
      case RANVIER_OP_MIN: return apply<Wide, min>(operation);
      case RANVIER_OP_MAX: return apply<Wide, max>(operation);
      case RANVIER_OP_AND: return apply<Wide, bit_and>(operation);
      case RANVIER_OP_OR: return apply<Wide, bit_or>(operation);
      case RANVIER_OP_XOR: return apply<Wide, bit_xor>(operation);
      case RANVIER_OP_EQ: return apply<Truth, eq>(operation);
      case RANVIER_OP_LT: return apply<Truth, lt, true>(operation);
      case RANVIER_OP_SHL:
      case RANVIER_OP_SHR:
      case RANVIER_OP_SAR: return shift(operation.op, *frame_.address(operation.b));
      case RANVIER_OP_SELECT: return choose(operation);
      case RANVIER_OP_FADD: return apply_real<float_add>(operation);
      case RANVIER_OP_FSUB: return apply_real<float_sub, true>(operation);
      case RANVIER_OP_FMUL: return apply_real<float_mul>(operation);
      case RANVIER_OP_FDIV: return apply_real<float_divide>(operation);
      case RANVIER_OP_FMIN: return apply_real<float_min>(operation);
      case RANVIER_OP_FMAX: return apply_real<float_max>(operation);
      case RANVIER_OP_FEQ: return apply<Truth, float_eq>(operation);
      case RANVIER_OP_FLT: return apply<Truth, float_lt>(operation);
      case RANVIER_OP_FLE: return apply<Truth, float_le>(operation);
      default: __builtin_trap();
    }
  }

  Frame& frame_;
  Ints own_[Vectors];
};

}  // namespace ranvier::kernels::simd
