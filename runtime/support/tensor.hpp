// Array files for callers that know what the array should look like.
#pragma once

#include "support/delimited.hpp"

namespace ranvier {

// Reads a file whole, unless its start shows that it holds no array.
std::string read_array_bytes(const std::filesystem::path& file);
// Reads a .npy or text file, as read_tensor does, and settles doubtful lines by the hints.
template <class T>
BasicTensor<T> read_array(const std::filesystem::path& file, const TableHints& hints);
// As read_reals if `is_real`, and otherwise as read_tensor.
Tensor read_values(const std::filesystem::path& file, bool is_real, const TableHints& hints);

}  // namespace ranvier
