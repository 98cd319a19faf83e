// Tables of numbers, as spreadsheets, pandas and numpy.savetxt write them.
#pragma once

#include <ranvier/tensor.hpp>
#include <string_view>

namespace ranvier {

// Gives [rows, columns], or [rows] for a single column.
template <class T>
BasicTensor<T> parse_delimited(std::string_view bytes);

}  // namespace ranvier
