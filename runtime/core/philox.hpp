// Counter-based random numbers. Generated code embeds this file, so it needs no library.
#pragma once

#include "core/arithmetic.hpp"

namespace ranvier::core {

struct PhiloxBlock {
  unsigned word[4];
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
constexpr unsigned philox_even_factor = 0xD2511F53;
constexpr unsigned philox_odd_factor = 0xCD9E8D57;
constexpr unsigned philox_low_bump = 0x9E3779B9;
constexpr unsigned philox_high_bump = 0xBB67AE85;

struct PlainProduct {
  constexpr U64 operator()(unsigned a, unsigned b) const { return U64{a} * b; }
};

template <class Product = PlainProduct>
constexpr PhiloxBlock philox(PhiloxBlock counter, U64 key, Product product = {}) {
  auto key_low = static_cast<unsigned>(key);
  auto key_high = static_cast<unsigned>(key >> 32);
#if defined(__GNUC__) && !defined(__CUDACC__)
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; ++round) {
    const U64 even = product(philox_even_factor, counter.word[0]);
    const U64 odd = product(philox_odd_factor, counter.word[2]);
    counter = {{static_cast<unsigned>(odd >> 32) ^ counter.word[1] ^ key_low, static_cast<unsigned>(odd),
                static_cast<unsigned>(even >> 32) ^ counter.word[3] ^ key_high, static_cast<unsigned>(even)}};
    key_low += philox_low_bump;
    key_high += philox_high_bump;
  }
  return counter;
}

constexpr int max_draws = 1024;  // for one object in one step
constexpr int max_repeat = 256;

// A draw has one block for four steps, so that an engine with registers to spare computes a quarter as many.
constexpr PhiloxBlock random_counter(U64 step, int source, int target, int ordinal, int iter, int draw) {
  const auto detail = static_cast<unsigned>(draw / 4 | iter << 8 | shl(ordinal, 16));
  return {{static_cast<unsigned>(target), static_cast<unsigned>(source),
           (static_cast<unsigned>(step) & ~3U) | draw % 4, detail}};
}

constexpr U64 random_key(U64 stream, U64 step) { return stream + (step >> 32); }

constexpr int word_for(const PhiloxBlock& block, U64 step) {
  const unsigned even = (step & 2) != 0 ? block.word[2] : block.word[0];
  const unsigned odd = (step & 2) != 0 ? block.word[3] : block.word[1];
  return static_cast<int>((step & 1) != 0 ? odd : even);
}

// The `random` opcode.
constexpr int random_bits(U64 stream, U64 step, int source, int target, int ordinal, int iter, int draw) {
  return word_for(philox(random_counter(step, source, target, ordinal, iter, draw), random_key(stream, step)),
                  step);
}

}  // namespace ranvier::core
