// The operations that go from memory to memory, since they are too long to unroll or have no value.
#pragma once

#include "targets/interpreter/vector/simd/vectors.hpp"

namespace ranvier::kernels::simd {

RANVIER_LANEWISE auto reader(const Frame& frame, Operand operand) {
  return [values = frame.address(operand), is_uniform = operand.is_uniform()](int lane)
             RANVIER_INLINED { return is_uniform ? Wide(*values) : read(values + lane); };
}

template <class Function>
RANVIER_LANEWISE void produce(const Operation& operation, const Frame& frame, Function function) {
  const auto a = reader(frame, operation.a), b = reader(frame, operation.b);
  int* const out = frame.address(operation.out);
  for (int i = 0, count = frame.count; i < count; i += vector_lanes) write(out + i, function(a(i), b(i), i));
}

// Calls use(word), where word(k) gives the draws of a vector of the block for step k of four.
template <class Use>
RANVIER_LANEWISE auto with_draws(const Frame& frame, int number, int lane, Use use) {
  const LaneBlock& block = frame.block;
  return philox_lanes(frame.stream, frame.step, numbers_of(block.source, lane).v,
                      add(numbers_of(block.target, lane), frame.first_target).v,
                      numbers_of(block.ordinal, lane).v, frame.iter, number, use);
}

RANVIER_LANEWISE Wide saturated_product(Wide a, Wide b, int shift, I64 bias) {
  const WideExact whole = biased_product(a, b, bias);
  const Wide low = bits_from(whole, shift), high = interleave<1>(whole.even, whole.odd);
  const Wide sign = sar(high, 31);
  const Truth fits = bit_and(eq(sar(high, shift), sign), eq(sar(low, 31), sign));
  return select(fits, low, bit_xor(sign, 0x7fffffff));
}

RANVIER_LANEWISE void gather(const Operation& operation, const Frame& frame) {
  const core::Variable& variable = frame.variables[operation.imm];
  const LaneAxis axis = frame.axis(base_of(variable, frame.hook));
  const int* const array = frame.state + variable.offset;
  const int count = frame.count, lanes = static_cast<int>(variable.lanes),
            width = static_cast<int>(variable.width);
  const auto clamped = [](Wide value, int size) RANVIER_INLINED { return min(max(value, 0), size - 1); };
  const auto from = [&](auto index) RANVIER_INLINED {
    produce(operation, frame, [&](Wide a, Wide b, int i) RANVIER_INLINED {
      return look_up<0>(array, select(first_lanes(count - i), index(a, b, i), 0));
    });
  };
  if (operation.op == RANVIER_OP_LOAD) {
    from([&](Wide, Wide, int i) RANVIER_INLINED { return numbers_of(axis, i); });
  } else if (operation.op == RANVIER_OP_LOAD_AT) {
    from([&](Wide a, Wide b, int)
             RANVIER_INLINED { return add(mul(clamped(b, width), lanes), clamped(a, lanes)); });
  } else if (lanes == 1 && width <= 16) {
    produce(operation, frame,
            [&](Wide a, Wide, int) RANVIER_INLINED { return look_up<16>(array, clamped(a, width)); });
  } else if (lanes == 1 && width <= 64) {
    produce(operation, frame,
            [&](Wide a, Wide, int) RANVIER_INLINED { return look_up<64>(array, clamped(a, width)); });
  } else {
    from([&](Wide a, Wide, int i)
             RANVIER_INLINED { return add(mul(clamped(a, width), lanes), numbers_of(axis, i)); });
  }
}

// Calls visit(lane, synapse) for each lane of an axis whose synapses lie apart.
template <class Visit>
RANVIER_LANEWISE void each_scattered(const LaneAxis axis, int count, Visit visit) {
  if (axis.list != nullptr) {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) visit(i, axis.list[i]);
  } else {
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) visit(i, axis.first + U64{axis.stride} * i);
  }
}

// The codes of synapses that lie apart pass through a buffer.
template <class Code>
RANVIER_LANEWISE void access_field(const Operation& operation, const Frame& frame, Code* codes) {
  const Plane plane = frame.planes[operation.imm];
  const LaneAxis axis = frame.block.synapse;
  const int count = frame.count;
  const bool is_scattered = axis.stride != 1;
  Code buffer[most_chunk_lanes];
  Code* const first = is_scattered ? buffer : codes + axis.first;
  const U64 pitch = is_scattered ? strip_lanes : axis.strip_pitch;
  const auto at = [=](unsigned i)
                      RANVIER_INLINED { return first + i / strip_lanes * pitch + i % strip_lanes; };
  if (operation.op == RANVIER_OP_LOAD_FIELD) {
    if (is_scattered)
      each_scattered(axis, count, [&](int i, U64 synapse) RANVIER_INLINED { buffer[i] = codes[synapse]; });
    int* const out = frame.address(operation.out);
    const Words shift = Wide(plane.shift).words();
    for (int i = 0; i < count; i += vector_lanes) write(out + i, read(at(i)).words() << shift);
    return;
  }
  const int sign = plane.is_signed ? shl(1, plane.width - 1) : 0, bits = shr(-1, 32 - plane.width);
  const auto encode =
      [=, a = reader(frame, operation.a), shift = Wide(plane.shift).v](int i)
          RANVIER_INLINED { return sub(bit_xor(bit_and(a(i).v >> shift, bits), sign), sign); };
  int i = 0;
  for (const int whole = is_scattered ? count : count - vector_lanes + 1; i < whole; i += vector_lanes)
    write(at(i), encode(i));
  if (i < count) write_first(at(i), count - i, encode(i));
  if (is_scattered)
    each_scattered(axis, count, [&](int k, U64 synapse) RANVIER_INLINED { codes[synapse] = buffer[k]; });
}

// Only neighbouring lanes are sure to fold into different words.
RANVIER_LANEWISE void reduce(const Operation& operation, const Frame& frame) {
  const core::Variable& variable = frame.variables[operation.imm];
  const LaneAxis axis = frame.axis(base_of(variable, frame.hook));
  if (!axis.is_run()) return execute_by_lane(operation, frame);
  const auto a = reader(frame, operation.a);
  for (int i = 0; i < frame.count; i += vector_lanes) {
    int* const words = frame.state + variable.offset + axis.first + i;
    const Wide before = read(words), terms = a(i);
    const Wide after = operation.op == RANVIER_OP_REDUCE_SUM   ? add(before, terms)
                       : operation.op == RANVIER_OP_REDUCE_MIN ? min(before, terms)
                                                               : max(before, terms);
    write_first(words, frame.count - i, after);
    if (const Truth has_wrapped = add_wrapped(before, terms, after);
        operation.op == RANVIER_OP_REDUCE_SUM && any(has_wrapped))
      write_first(words + variable.lanes, frame.count - i,
                  add(read(words + variable.lanes), carries_where(has_wrapped, terms)));
  }
}

RANVIER_LANEWISE void check(const Operation& operation, const Frame& frame) {
  const auto a = reader(frame, operation.a), b = reader(frame, operation.b), c = reader(frame, operation.c),
             condition = reader(frame, operation.out);
  const int count = frame.count;
  // A lane is suspect if its sign bit is set. Only then do its condition and the chunk's end matter.
  const auto test = [&](auto suspects) RANVIER_INLINED {
    Wide all;
    for (int i = 0; i < count; i += vector_lanes) all = bit_or(all, suspects(a(i), b(i), c(i)));
    for (int i = 0; any(lt(all, 0)) && i < count; i += vector_lanes) {
      const Wide counts = operation.op == RANVIER_OP_CHECK_EXACT ? condition(i) : 1;
      if (any(select(bit_and(lt(suspects(a(i), b(i), c(i)), 0), first_lanes(count - i)), counts, 0)))
        return execute_by_lane(operation, frame);
    }
  };
  if (operation.op == RANVIER_OP_CHECK_RANGE)
    return test([](Wide x, Wide least, Wide most)
                    RANVIER_INLINED { return bit_or(lt(x, least), lt(most, x)).v; });
  switch (operation.origin) {
    case RANVIER_OP_ADD:
      return test([](Wide sum, Wide x, Wide y) RANVIER_INLINED { return (x.v ^ sum.v) & (y.v ^ sum.v); });
    case RANVIER_OP_SUB:
      return test([](Wide rest, Wide x, Wide y) RANVIER_INLINED { return (x.v ^ rest.v) & (x.v ^ y.v); });
    case RANVIER_OP_MUL:
      return test([](Wide low, Wide x, Wide y)
                      RANVIER_INLINED { return product<32, false, false>(x, y).v != sar(low, 31).v; });
    case RANVIER_OP_SHL:
      return test([](Wide shifted, Wide x, Wide y) RANVIER_INLINED { return sar(shifted, y).v != x.v; });
    default: return execute_by_lane(operation, frame);
  }
}

RANVIER_LANEWISE void execute_in_memory(const Operation& operation, const Frame& frame) {
  const auto apply = [&](auto function) RANVIER_INLINED { produce(operation, frame, function); };
  const int imm = operation.imm;
  switch (operation.op) {
    case RANVIER_OP_LOAD:
    case RANVIER_OP_LOADX:
    case RANVIER_OP_LOAD_AT: return gather(operation, frame);
    case RANVIER_OP_LOAD_FIELD:
    case RANVIER_OP_STORE_FIELD:
      return frame.planes[imm].with_codes([&](auto* codes)
                                              RANVIER_INLINED { access_field(operation, frame, codes); });
    case RANVIER_OP_REDUCE_SUM:
    case RANVIER_OP_REDUCE_MIN:
    case RANVIER_OP_REDUCE_MAX: return reduce(operation, frame);
    case RANVIER_OP_CHECK_RANGE:
    case RANVIER_OP_CHECK_EXACT: return check(operation, frame);
    case RANVIER_OP_SOURCE:
      return apply([axis = frame.block.source](Wide, Wide, int i)
                       RANVIER_INLINED { return numbers_of(axis, i); });
    case RANVIER_OP_TARGET:
      return apply([axis = frame.block.target, first = frame.first_target](Wide, Wide, int i)
                       RANVIER_INLINED { return add(numbers_of(axis, i), first); });
    case RANVIER_OP_RANDOM:
      return apply([&](Wide, Wide, int i) RANVIER_INLINED {
        return with_draws(frame, imm, i, [&](auto word) RANVIER_INLINED { return word(frame.step % 4); });
      });
    case RANVIER_OP_MULSHIFT_DOWN:
    case RANVIER_OP_MULSHIFT_ZERO:
      return apply([imm, bias = operation.op == RANVIER_OP_MULSHIFT_ZERO ? (I64{1} << imm) - 1 : 0](
                       Wide a, Wide b, int) RANVIER_INLINED { return saturated_product(a, b, imm, bias); });
    case RANVIER_OP_DIV: return apply([](Wide a, Wide b, int) RANVIER_INLINED { return divide(a, b); });
    case RANVIER_OP_SHL: return apply([](Wide a, Wide b, int) RANVIER_INLINED { return shl(a, b); });
    case RANVIER_OP_SHR: return apply([](Wide a, Wide b, int) RANVIER_INLINED { return shr(a, b); });
    case RANVIER_OP_SAR: return apply([](Wide a, Wide b, int) RANVIER_INLINED { return sar(a, b); });
    case RANVIER_OP_FSQRT:
      return apply([](Wide a, Wide, int) RANVIER_INLINED { return canonical(float_sqrt(a)); });
    case RANVIER_OP_FTOI: return apply([](Wide a, Wide, int) RANVIER_INLINED { return float_to_int(a); });
    case RANVIER_OP_ITOF: return apply([](Wide a, Wide, int) RANVIER_INLINED { return int_to_float(a); });
    default: return execute_by_lane(operation, frame);
  }
}

}  // namespace ranvier::kernels::simd
