#pragma once

#include <ranvier/tensor.hpp>

namespace ranvier {

// As read_tensor or read_reals, for an input's file, where no known shape would show up a row too many.
Tensor read_rows(const std::filesystem::path& file, bool is_real);

}  // namespace ranvier
