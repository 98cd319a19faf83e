// N-dimensional arrays of numbers, and reading them from files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace ranvier {

using Extents = std::vector<std::uint64_t>;

// Numbers in row-major order. An empty shape means a single number.
template <class T>
struct BasicTensor {
  Extents shape;
  std::vector<T> values;

  friend bool operator==(const BasicTensor&, const BasicTensor&) = default;
};

// What sessions take and give. For anything real, `reals` takes the place of `values`. A list of reals has
// its last column in `reals` and the others in `values`, so that no neuron's number is rounded.
template <>
struct BasicTensor<std::int32_t> {
  Extents shape;
  std::vector<std::int32_t> values;
  std::vector<float> reals = {};

  friend bool operator==(const BasicTensor&, const BasicTensor&) = default;
};

using Tensor = BasicTensor<std::int32_t>;
using RealTensor = BasicTensor<double>;

// Reads a .npy file of any numeric type, or delimited text. A fraction is an error where T is an integer.
template <class T = std::int32_t>
BasicTensor<T> read_tensor(const std::filesystem::path& file);
// Like `read_tensor`, but fills `reals` and allows NaN and infinity.
Tensor read_reals(const std::filesystem::path& file);

}  // namespace ranvier
