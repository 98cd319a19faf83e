// This file is compiled for each set of instructions. All that it calls must be inlined or defined elsewhere,
// or the linker could give other code a copy that needs those instructions.
#include "targets/interpreter/vector/simd_loops.hpp"

#include "targets/interpreter/vector/simd/in_memory.hpp"
#include "targets/interpreter/vector/simd/in_registers.hpp"

namespace ranvier::kernels {
namespace simd {
namespace {

using std::uint32_t;

// These two return the next operation. They stay apart, so that nothing else competes for the registers.
template <int Vectors>
[[gnu::noinline, gnu::flatten]] const Operation* run_in_registers(const Operation* operation, Frame& frame) {
  Accumulator<Vectors> accumulator(frame);
  do accumulator.execute(*operation++);
  while (operation->kind == Operation::Kind::in_registers);
  return operation;
}

[[gnu::noinline, gnu::flatten]] const Operation* run_in_memory(const Operation* operation, Frame& frame) {
  if (operation->kind == Operation::Kind::in_memory) {
    execute_in_memory(*operation, frame);
    return operation + 1;
  }
  const auto condition = reader(frame, operation->a);
  Wide all;
  for (int i = 0; i < frame.count; i += vector_lanes)
    all = bit_or(all, select(first_lanes(frame.count - i), condition(i), 0));
  return operation + 1 + (any(all) ? 0 : operation->imm);
}

[[gnu::flatten]] void run(const Operation* operations, Frame& frame) {
  for (LaneBlock& block = frame.block;; block.skip(chunk_lanes)) {
    frame.count = min(block.count, chunk_lanes);
    const auto in_registers = frame.count > chunk_lanes / 2   ? run_in_registers<chunk_vectors>
                              : frame.count > chunk_lanes / 4 ? run_in_registers<chunk_vectors / 2>
                                                              : run_in_registers<chunk_vectors / 4>;
    for (const Operation* next = operations; next->kind != Operation::Kind::end;)
      next = next->kind == Operation::Kind::in_registers ? in_registers(next, frame)
                                                         : run_in_memory(next, frame);
    if (block.count <= chunk_lanes) return;
    for (int k = static_cast<int>(Base::draws); k <= static_cast<int>(Base::synapses); ++k)
      frame.bases[k] += frame.bases[k] != nullptr ? chunk_lanes : 0;
  }
}

[[gnu::flatten]] void draw_four(const Frame& frame, int number, int* out, std::size_t pitch) {
  for (int i = 0; i < frame.block.count; i += vector_lanes) {
    with_draws(frame, number, i, [&](auto word) RANVIER_INLINED {
      unrolled<4>([&](int k) RANVIER_INLINED { write(out + k * pitch + i, word(k)); });
    });
  }
}

[[gnu::flatten]] void write_numbers(const LaneBlock& block, uint32_t* out, std::size_t pitch) {
  for (int i = 0; i < block.count; i += vector_lanes) {
    write(out + i, numbers_of(block.source, i));
    write(out + pitch + i, numbers_of(block.target, i));
    write(out + 2 * pitch + i, numbers_of(block.synapse, i));
    write(out + 3 * pitch + i, numbers_of(block.ordinal, i));
  }
}

[[gnu::flatten]] uint32_t* list_nonzero(const int* values, int count, uint32_t* list) {
  for (int i = 0; i < count; i += 64) {
    U64 bits = 0;
    unrolled<64 / vector_lanes>([&](int k) RANVIER_INLINED {
      bits |= U64{nonzero_bits(read(values + i + k * vector_lanes).v)} << k * vector_lanes;
    });
    list = list_bits(bits & first_bits(count - i), i, list);
  }
  return list;
}

[[gnu::flatten]] int list_arrivals(const Plane& delays, uint32_t first, int count, int mask, uint32_t source,
                                   uint32_t* synapses, uint32_t* sources) {
  return delays.with_codes([&](const auto* codes) RANVIER_INLINED {
    const Words shift = Wide(delays.shift).words();
    int found = 0;
    for (int i = 0; i < count; i += vector_lanes) {
      const Words bits = Wide(mask).words() >> (read(codes + first + i).words() << shift & 31) & 1;
      write(sources + found, static_cast<int>(source));
      found += compress(lane_numbers(Wide{}, static_cast<int>(first + i)),
                        nonzero_bits(Wide(bits).v) & first_bits(count - i),
                        reinterpret_cast<int*>(synapses + found));
    }
    return found;
  });
}

[[gnu::flatten]] bool all_fit(const int* values, int count, int bits) {
  Wide raised;
  for (int i = 0; i < count; i += vector_lanes)
    raised = bit_or(raised, select(first_lanes(count - i), add(read(values + i), shl(1, bits - 1)), 0));
  return !any(shr(raised, bits));
}

int count_common_bits(const U64* a, const U64* b, uint32_t words) {
  int count = 0;
#pragma GCC unroll 4
  for (uint32_t i = 0; i < words; ++i) count += __builtin_popcountll(a[i] & b[i]);
  return count;
}

// Adds the rows in registers, for so many strips at a time while there are as many.
template <int Strips, class Code>
RANVIER_LANEWISE void sum_strips(const RowList& list, const Code* codes, int strips, int* totals) {
  constexpr int each = strip_lanes / vector_lanes;
  const U64 pitch = list.columns.strip_pitch;
  for (; strips >= Strips; strips -= Strips, codes += Strips * pitch, totals += Strips * strip_lanes) {
    Ints own[Strips * each];
    unrolled<Strips * each>([&](int j) RANVIER_INLINED { own[j] = Ints{}; });
    const auto add_rows = [&](auto term) RANVIER_INLINED {
      for (uint32_t k = 0; k < list.count; ++k) {
        const Code* const row = codes + U64{list.rows[k]} * list.pitch;
        unrolled<Strips * each>([&](int j) RANVIER_INLINED {
          own[j] = add(own[j], term(read(row + j / each * pitch + j % each * vector_lanes), k)).v;
        });
      }
    };
    if (list.payloads == nullptr) {
      add_rows([](Wide weights, uint32_t) RANVIER_INLINED { return weights; });
    } else {
      add_rows([&](Wide weights, uint32_t k) RANVIER_INLINED { return mul(weights, list.payloads[k]); });
    }
    const Words shift = Wide(list.weights.shift).words();
    unrolled<Strips * each>(
        [&](int j) RANVIER_INLINED { write(totals + j * vector_lanes, Wide(own[j]).words() << shift); });
  }
  if constexpr (Strips > 1) {
    if (strips != 0) sum_strips<Strips / 2>(list, codes, strips, totals);
  }
}

[[gnu::flatten]] void sum_rows(const RowList& list, int columns, int* totals) {
  list.weights.with_codes([&](const auto* codes) RANVIER_INLINED {
    sum_strips<vector_lanes / 2>(list, codes + list.columns.first, (columns + strip_lanes - 1) / strip_lanes,
                                 totals);
  });
}

RANVIER_LANEWISE void add_vector(const Sums& to, uint32_t target, Wide terms, int count) {
  const uint32_t at = to.first + target;
  if (count < vector_lanes) terms = select(first_lanes(count), terms, 0);
  const Wide before = read(to.sums + at), after = add(before, terms);
  write(to.sums + at, after);
  if (to.carries == nullptr) return;
  const Truth has_wrapped = add_wrapped(before, terms, after);
  if (!any(has_wrapped)) return;
  write(to.carries + at, add(read(to.carries + at), carries_where(has_wrapped, terms)));
  *to.has_carried = true;
}

[[gnu::flatten]] void add_run(const Sums to, uint32_t target, const int* terms, int count) {
  for (int i = 0; i < count; i += vector_lanes) add_vector(to, target + i, read(terms + i), count - i);
}

// The lanes of one half of `a`, each followed by the same lane of `b`.
template <int Half, int... Lane>
RANVIER_LANEWISE Ints zip(Ints a, Ints b, std::integer_sequence<int, Lane...> /*lanes*/) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, (Lane / 2 + Half * vector_lanes / 2 + Lane % 2 * vector_lanes)...);
#else
  return __builtin_shuffle(a, b, Ints{(Lane / 2 + Half * vector_lanes / 2 + Lane % 2 * vector_lanes)...});
#endif
}

[[gnu::flatten]] void add_transposed(const Sums to, uint32_t target, uint32_t target_pitch, const int* terms,
                                     int rows, int columns, int row_pitch) {
  constexpr std::make_integer_sequence<int, vector_lanes> lanes;
  for (int column = 0; column < columns; column += vector_lanes) {
    for (int row = 0; row < rows; row += vector_lanes) {
      Wide square[vector_lanes], next[vector_lanes];
      unrolled<vector_lanes>(
          [&](int k) RANVIER_INLINED { square[k] = read(terms + I64{row + k} * row_pitch + column); });
      unrolled<__builtin_ctz(vector_lanes)>([&](int) RANVIER_INLINED {
        unrolled<vector_lanes / 2>([&](int k) RANVIER_INLINED {
          next[2 * k] = zip<0>(square[k].v, square[k + vector_lanes / 2].v, lanes);
          next[2 * k + 1] = zip<1>(square[k].v, square[k + vector_lanes / 2].v, lanes);
        });
        unrolled<vector_lanes>([&](int k) RANVIER_INLINED { square[k] = next[k]; });
      });
      for (int k = 0; k < min(columns - column, vector_lanes); ++k) {
        const uint32_t first = target + (column + k) * target_pitch + row;
        __builtin_prefetch(to.sums + to.first + first + rows);  // for the next call
        add_vector(to, first, square[k], rows - row);
      }
    }
  }
}

}  // namespace
}  // namespace simd

const SimdLoops RANVIER_SIMD_LOOPS{
    simd::run,     simd::draw_four,         simd::write_numbers, simd::list_nonzero, simd::list_arrivals,
    simd::all_fit, simd::count_common_bits, simd::sum_rows,      simd::add_run,      simd::add_transposed};

}  // namespace ranvier::kernels
