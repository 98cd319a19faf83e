// Random draws on a GPU, which keeps each Philox block for the four steps that it serves.
#pragma once

#include "device/scalar.hpp"
#include "device/worker.hpp"

namespace ranvier::device {

__forceinline__ core::PhiloxBlock draw_block(U64 stream, U64 step, int source, int target, int ordinal,
                                             int iter, int draw) {
  // Left to itself, the compiler keeps the words in 64 bits and doubles the work.
  const auto product = [](unsigned a, unsigned b) {
    U64 whole;
    asm("mul.wide.u32 %0, %1, %2;" : "=l"(whole) : "r"(a), "r"(b));
    return whole;
  };
  return core::philox(core::random_counter(step, source, target, ordinal, iter, draw),
                      core::random_key(stream, step), product);
}

__forceinline__ bool starts_draws(const auto& w) { return w.step % 4 == 0 || w.launch_step() == 1; }

// Runs a stage with many cached draws. With a copy of its own for the steps that start them, the compiler
// interleaves the draws and shares their keys.
template <class Body>
__forceinline__ void with_draws(auto& w, Body body) {
  if (starts_draws(w)) {
    w.draws = Draws::start;
    body();
  } else {
    w.draws = Draws::go_on;
    body();
  }
  w.draws = Draws::unknown;
}

// As random_bits. One Philox block serves four steps, so it is kept in four registers.
__forceinline__ int cached_draw(auto& w, int first, U64 stream, U64 step, int source, int target, int ordinal,
                                int iter, int draw) {
  if (w.draws == Draws::unknown ? starts_draws(w) : w.draws == Draws::start) {
    const core::PhiloxBlock block = draw_block(stream, step, source, target, ordinal, iter, draw);
#pragma unroll
    for (int i = 0; i < 4; ++i) w.registers[first + i] = static_cast<int>(block.word[i]);
  }
  const auto word = [&](int i) { return static_cast<unsigned>(w.registers[first + i]); };
  return core::word_for({{word(0), word(1), word(2), word(3)}}, step);
}

// The same with the block's last three words in shared memory, a stride apart.
__forceinline__ int cached_draw(auto& w, int* words, int stride, U64 stream, U64 step, int source, int target,
                                int ordinal, int iter, int draw) {
  if (!starts_draws(w)) return words[(static_cast<int>(step % 4) - 1) * stride];
  const core::PhiloxBlock block = draw_block(stream, step, source, target, ordinal, iter, draw);
#pragma unroll
  for (int i = 1; i < 4; ++i) words[(i - 1) * stride] = static_cast<int>(block.word[i]);
  return core::word_for(block, step);
}

}  // namespace ranvier::device
