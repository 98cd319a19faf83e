// Counter-based random numbers. Generated code embeds this file, so it needs no library.
#pragma once

#include "core/arithmetic.hpp"

namespace ranvier::core {

struct PhiloxBlock {
  unsigned word[4];
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
constexpr PhiloxBlock philox(PhiloxBlock counter, U64 key) {
  auto key_low = static_cast<unsigned>(key);
  auto key_high = static_cast<unsigned>(key >> 32);
#if defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; ++round) {
    const U64 even = U64{0xD2511F53U} * counter.word[0];
    const U64 odd = U64{0xCD9E8D57U} * counter.word[2];
    counter = {{static_cast<unsigned>(odd >> 32) ^ counter.word[1] ^ key_low, static_cast<unsigned>(odd),
                static_cast<unsigned>(even >> 32) ^ counter.word[3] ^ key_high, static_cast<unsigned>(even)}};
    key_low += 0x9E3779B9U;
    key_high += 0xBB67AE85U;
  }
  return counter;
}

constexpr int max_draws = 1024;  // for one object in one step
constexpr int max_repeat = 256;

// The `random` opcode. Four consecutive draws share one block, which compilers then compute once.
constexpr int random_bits(U64 stream, U64 step, int source, int target, int ordinal, int iter, int draw) {
  const auto detail = static_cast<unsigned>(draw / 4 | iter << 8 | shl(ordinal, 16));
  const PhiloxBlock counter{
      {static_cast<unsigned>(target), static_cast<unsigned>(source), static_cast<unsigned>(step), detail}};
  return static_cast<int>(philox(counter, stream + (step >> 32)).word[draw % 4]);
}

}  // namespace ranvier::core
