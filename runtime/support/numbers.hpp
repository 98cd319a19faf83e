// Checks on the numbers that users give.
#pragma once

#include <cmath>
#include <limits>

#include "support/text.hpp"

namespace ranvier {

constexpr std::uint64_t max_elements = std::uint64_t{1} << 31;  // in one array

inline std::uint64_t element_count(const Extents& shape) {
  std::uint64_t count = 1;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(count, extent, &count) || count > max_elements) {
      refuse("an array of shape {} is past the limit of {} elements", list_text(shape), max_elements);
    }
  }
  return count;
}

template <class T>
void require_whole(const BasicTensor<T>& tensor) {
  if constexpr (std::is_same_v<T, std::int32_t>) {
    if (!tensor.reals.empty())
      refuse(
          "it holds reals, which only a real input, a real variable or field, or an operator's field takes");
  }
  if (element_count(tensor.shape) != tensor.values.size()) {
    refuse("its shape is {}, but it has {} values", list_text(tensor.shape), tensor.values.size());
  }
}

// Where reals belong, integers serve too.
inline void require_whole_reals(const Tensor& tensor) {
  if (tensor.reals.empty()) return require_whole(tensor);
  if (element_count(tensor.shape) != tensor.reals.size() || !tensor.values.empty()) {
    refuse("its shape is {}, but it has {} reals and {} values", list_text(tensor.shape), tensor.reals.size(),
           tensor.values.size());
  }
}

inline Tensor as_reals(BasicTensor<float> floats) {
  return {std::move(floats.shape), {}, std::move(floats.values)};
}

// `where` names the number, and is called only to refuse it.
template <class T, class Where>
T convert_number(double number, Where where) {
  if constexpr (std::is_same_v<T, float>) {
    if (!std::isfinite(number)) return static_cast<T>(number);
    if (std::abs(number) > std::numeric_limits<T>::max())
      refuse("{} is {}, which does not fit float32", where(), number);
  }
  if (!std::isfinite(number)) refuse("{} is {}, which is not a finite number", where(), number);
  if constexpr (std::is_integral_v<T>) {
    if (number != std::trunc(number)) refuse("{} is {}, which is not an integer", where(), number);
    if (number < std::numeric_limits<T>::min() || number > std::numeric_limits<T>::max()) {
      refuse("{} is {}, which does not fit 32 bits", where(), number);
    }
  }
  return static_cast<T>(number);
}

template <class T, class From>
BasicTensor<T> convert_tensor(const BasicTensor<From>& from) {
  require_whole(from);
  BasicTensor<T> to{from.shape, std::vector<T>(from.values.size())};
  for (std::size_t i = 0; i < from.values.size(); ++i) {
    to.values[i] = convert_number<T>(from.values[i], [&] { return element_text(from.shape, i); });
  }
  return to;
}

template <class T>
void require_range(const BasicTensor<T>& tensor, double min, double max) {
  for (std::size_t i = 0; i < tensor.values.size(); ++i) {
    if (tensor.values[i] >= min && tensor.values[i] <= max) continue;
    // The bounds of floats are floats, whose shortest form is the one that users wrote.
    using Shown = std::conditional_t<std::is_same_v<T, float>, float, double>;
    refuse("{} is {}, outside {}..{}", element_text(tensor.shape, i), tensor.values[i],
           static_cast<Shown>(min), static_cast<Shown>(max));
  }
}

}  // namespace ranvier
