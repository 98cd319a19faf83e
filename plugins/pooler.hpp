// The fixed-point unit of the spatial pooler, for the plugins sp_column and permanence. docs/guides/pooler.md
// defines the pooler.
#pragma once

#include <ranvier/sdk/parameters.hpp>

namespace ranvier::pooler {

constexpr int one_bits = 15;
constexpr int one = 1 << one_bits;  // 1.0 in a permanence, a boost or a ratio

inline NumberSpec<int> fraction(int fallback, const char* doc) {
  return {.min = 0, .max = one, .fallback = fallback, .doc = doc};
}

}  // namespace ranvier::pooler
