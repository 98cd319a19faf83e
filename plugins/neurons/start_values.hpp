// Random values for a variable before step 1.
#pragma once

#include <ranvier/keys.hpp>

namespace ranvier {

// Uniform from convert(low) to convert(high), for each of so many neurons.
template <class T, class Convert>
std::vector<int> uniform_start(const Sampler& draw, std::size_t neurons, const Array<T>& low,
                               const Array<T>& high, Convert convert) {
  std::vector<int> start(neurons);
  if (low.is_scalar() && high.is_scalar()) {
    draw.uniform(0, 0, {convert(low[0]), convert(high[0])}, start);
    return start;
  }
  for (Index i = 0; i < neurons; ++i) draw.uniform(i, 1, {convert(low[i]), convert(high[i])}, {&start[i], 1});
  return start;
}

}  // namespace ranvier
