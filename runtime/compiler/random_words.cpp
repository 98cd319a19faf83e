// Generates Philox4x32-10 blocks for wiring, eight at a time with AVX2.
#include "compiler/random_words.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <algorithm>

#include "core/philox.hpp"

namespace ranvier::compiler {
namespace {

#ifdef __x86_64__

// Each word of four blocks, in the low halves of 64-bit lanes. The high halves are ignored.
struct FourBlocks {
  __m256i word[4];
};

[[gnu::target("avx2")]] inline void mix(FourBlocks& blocks, __m256i key_low, __m256i key_high) {
  const __m256i even = _mm256_mul_epu32(blocks.word[0], _mm256_set1_epi64x(0xD2511F53));
  const __m256i odd = _mm256_mul_epu32(blocks.word[2], _mm256_set1_epi64x(0xCD9E8D57));
  blocks = {{_mm256_srli_epi64(odd, 32) ^ (blocks.word[1] ^ key_low), odd,
             _mm256_srli_epi64(even, 32) ^ (blocks.word[3] ^ key_high), even}};
}

// The lanes hold blocks 0, 2, 1 and 3, which is the order that unpacking undoes.
[[gnu::target("avx2")]] inline void store(const FourBlocks& blocks, std::uint32_t* out) {
  const __m256i front = _mm256_blend_epi32(blocks.word[0], _mm256_slli_epi64(blocks.word[1], 32), 0xaa);
  const __m256i back = _mm256_blend_epi32(blocks.word[2], _mm256_slli_epi64(blocks.word[3], 32), 0xaa);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_unpacklo_epi64(front, back));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + 8), _mm256_unpackhi_epi64(front, back));
}

// core::philox for eight counters, from one whose first word is a multiple of eight.
[[gnu::target("avx2")]] void eight_blocks(core::PhiloxBlock counter, std::uint64_t key, std::uint32_t* out) {
  FourBlocks low{{_mm256_set1_epi64x(counter.word[0]) + _mm256_setr_epi64x(0, 2, 1, 3),
                  _mm256_set1_epi64x(counter.word[1]), _mm256_set1_epi64x(counter.word[2]),
                  _mm256_set1_epi64x(counter.word[3])}};
  FourBlocks high = low;
  high.word[0] += _mm256_set1_epi64x(4);
  __m256i key_low = _mm256_set1_epi64x(static_cast<std::uint32_t>(key));
  __m256i key_high = _mm256_set1_epi64x(static_cast<std::uint32_t>(key >> 32));
#pragma GCC unroll 10
  for (int round = 0; round < 10; ++round) {
    mix(low, key_low, key_high);
    mix(high, key_low, key_high);
    key_low += _mm256_set1_epi64x(0x9E3779B9);
    key_high += _mm256_set1_epi64x(0xBB67AE85);
  }
  store(low, out);
  store(high, out + 16);
}

#endif

}  // namespace

std::span<const std::uint32_t> RandomWords::next() {
  const core::PhiloxBlock counter{
      {static_cast<unsigned>(block_), static_cast<unsigned>(block_ >> 32), row_, purpose_}};
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) {
    eight_blocks(counter, key_, words_.data());
    block_ += 8;
    return words_;
  }
#endif
  const core::PhiloxBlock block = core::philox(counter, key_);
  std::ranges::copy(block.word, words_.begin());
  ++block_;
  return std::span(words_).first(4);
}

}  // namespace ranvier::compiler
