#include <algorithm>
#include <ranvier/session.hpp>

#include "image/symbols.hpp"
#include "support/numbers.hpp"

namespace ranvier {

std::uint64_t check_input(const Image& image, const std::string& input, const Tensor& rows) {
  const core::Group& group = find_input(image.view(), input);
  require_whole(rows);
  const auto shape = std::span(group.shape).first(group.rank);
  const auto row = std::span(rows.shape).subspan(rows.shape.empty() ? 0 : 1);
  const bool has_rows = std::ranges::equal(row, shape) || (row.size() == 1 && row[0] == group.size) ||
                        (row.empty() && group.size == 1);
  if (!has_rows && !std::ranges::equal(rows.shape, shape)) {
    refuse("its shape is {}, but the input {} takes [rows, {}", list_text(rows.shape), quote(input),
           list_text(shape_of(group)).substr(1));
  }
  for (std::size_t i = 0; group.graded == 0 && i < rows.values.size(); ++i) {
    if (rows.values[i] == 0 || rows.values[i] == 1) continue;
    refuse("{} is {}, but the input {} takes only 0 and 1 unless it has graded = true",
           element_text(rows.shape, i), rows.values[i], quote(input));
  }
  return rows.values.size() / group.size;
}

std::uint64_t rows_due(const Image& image, const std::string& input, std::uint64_t steps) {
  return core::rows_due(find_input(image.view(), input).every, steps);
}

}  // namespace ranvier
