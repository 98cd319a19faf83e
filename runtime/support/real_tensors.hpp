// Converts tensors that hold reals to and from the 32-bit words that devices hold, and lists to and from
// doubles. A list of reals keeps its last columns in `reals`, and its other columns in `values`.
#pragma once

#include <algorithm>
#include <span>

#include "core/floats.hpp"
#include "support/numbers.hpp"

namespace ranvier {

// Takes every word as the bits of a float.
inline Tensor reals_from_words(Tensor words) {
  std::vector<float> reals(words.values.size());
  std::ranges::transform(words.values, reals.begin(), core::as_float);
  return {std::move(words.shape), {}, std::move(reals)};
}

// Takes the words in a list's last columns as the bits of floats.
inline Tensor real_list_from_words(const Tensor& words, std::uint64_t real_columns = 1) {
  const std::uint64_t columns = words.shape[1];
  Tensor list{words.shape, {}};
  for (std::size_t i = 0; i < words.values.size(); ++i) {
    i % columns < columns - real_columns ? list.values.push_back(words.values[i])
                                         : list.reals.push_back(core::as_float(words.values[i]));
  }
  return list;
}

// All of a tensor's numbers in row-major order, with each real as from_real gives it.
template <class T, class FromReal>
BasicTensor<T> merge_columns(const Tensor& tensor, FromReal from_real) {
  BasicTensor<T> merged{tensor.shape, {}};
  merged.values.reserve(tensor.values.size() + tensor.reals.size());
  const std::size_t rows = tensor.values.empty() || tensor.reals.empty() ? 1 : tensor.shape[0];
  const auto part = [&](const auto& numbers, std::size_t row) {
    return std::span(numbers).subspan(numbers.size() / rows * row, numbers.size() / rows);
  };
  for (std::size_t row = 0; row < rows; ++row) {
    std::ranges::copy(part(tensor.values, row), std::back_inserter(merged.values));
    std::ranges::transform(part(tensor.reals, row), std::back_inserter(merged.values), from_real);
  }
  return merged;
}

inline Tensor as_words(Tensor tensor) {
  if (tensor.reals.empty()) return tensor;
  return merge_columns<std::int32_t>(tensor, core::float_bits);
}

// A double holds both a neuron's number and a float exactly.
inline RealTensor as_doubles(const Tensor& tensor) {
  return merge_columns<double>(tensor, [](float real) { return double{real}; });
}

inline void require_three_columns(const Extents& shape) {
  if (shape.size() != 2 || shape[1] != 3)
    refuse("the list has shape {}, and needs three columns: post, pre and value", list_text(shape));
}

// The list of synapses that rows of post, pre and a real value stand for.
inline Tensor real_list_from_doubles(const RealTensor& rows) {
  require_three_columns(rows.shape);
  Tensor list{rows.shape, {}};
  for (std::size_t i = 0; i < rows.values.size(); ++i) {
    const auto where = [&] { return element_text(rows.shape, i); };
    i % 3 < 2 ? list.values.push_back(convert_number<std::int32_t>(rows.values[i], where))
              : list.reals.push_back(convert_number<float>(rows.values[i], where));
  }
  return list;
}

}  // namespace ranvier
