// Tells a table's data from the titles, headings, index column and empty rows round it.
#pragma once

#include <span>

#include "support/cells.hpp"
#include "support/delimited.hpp"

namespace ranvier::delimited {

struct Layout {
  std::span<const Line> rows;
  std::size_t first_column = 0;  // 1 after an index column
  std::size_t columns = 0;
  std::vector<std::size_t> order = {};  // of a list with a heading: where each of its columns stands
  Cells names = {};                     // that heading, as it stands
};

// Refuses a text that can be read in two ways, and says how to settle it.
Layout find_layout(const Text& text, const TableHints& hints);
// Gives [rows, columns], or [rows] for a single column.
template <class T>
BasicTensor<T> read_numbers(const Text& text, const Layout& layout);

}  // namespace ranvier::delimited
