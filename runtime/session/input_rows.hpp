// A part of an input's rows, for a caller that gives them a window at a time.
#pragma once

#include <ranvier/tensor.hpp>

namespace ranvier {

inline Tensor copy_rows(const Tensor& tensor, std::uint64_t first, std::uint64_t end,
                        std::uint64_t row_size) {
  const auto copy = [&]<class T>(const std::vector<T>& numbers) {
    return numbers.empty()
               ? numbers
               : std::vector<T>(numbers.data() + first * row_size, numbers.data() + end * row_size);
  };
  return {{end - first, row_size}, copy(tensor.values), copy(tensor.reals)};
}

}  // namespace ranvier
