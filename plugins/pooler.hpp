// What the two halves of the spatial pooler share. docs/guides/pooler.md defines it.
#pragma once

#include <ranvier/sdk/parameters.hpp>

namespace ranvier::pooler {

constexpr int one_bits = 15;
constexpr int one = 1 << one_bits;  // 1.0 in a permanence, a boost or a ratio

inline NumberSpec<int> share(int fallback, const char* doc) {
  return {.min = 0, .max = one, .fallback = fallback, .doc = doc};
}

}  // namespace ranvier::pooler
