// Tables of numbers, as spreadsheets, pandas and numpy.savetxt write them.
#pragma once

#include <ranvier/tensor.hpp>
#include <string_view>

namespace ranvier {

// Whether the caller will notice a heading that was taken for a row.
enum class Height : std::uint8_t { known, any };

// Gives [rows, columns], or [rows] for a single column.
template <class T>
BasicTensor<T> parse_delimited(std::string_view bytes, Height height);

// Refuses a file of this length that begins so, if it is not text or is too long.
void check_text_start(std::string_view start, std::uint64_t length);

}  // namespace ranvier
