// Finds the connections that a CPU keeps by target, with a bit for each source: device/cpu_bit_columns.hpp.
#pragma once

#include "core/image_view.hpp"

namespace ranvier::kernels {

// The 64-bit words that cover any one target's sources, or 0 if the connection does not have that shape.
std::uint32_t bit_column_words(const core::ImageView& image, const core::Connection& connection);

}  // namespace ranvier::kernels
