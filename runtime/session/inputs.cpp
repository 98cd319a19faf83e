#include "session/inputs.hpp"

#include <algorithm>

#include "session/event_list.hpp"
#include "session/input_file.hpp"
#include "support/numbers.hpp"
#include "support/tensor.hpp"

namespace ranvier {
namespace {

template <class Shape>
void require_rows(const std::string& input, const Shape& shape, std::uint64_t size, const Tensor& rows,
                  std::string_view if_list = "") {
  const auto row = std::span(rows.shape).subspan(rows.shape.empty() ? 0 : 1);
  const bool has_rows =
      std::ranges::equal(row, shape) || (row.size() == 1 && row[0] == size) || (row.empty() && size == 1);
  if (has_rows || std::ranges::equal(rows.shape, shape)) return;
  const bool may_be_list = row.size() == 1 && (row[0] == 2 || row[0] == 3);
  refuse("its shape is {}, but the input {} takes [rows, {}{}", list_text(rows.shape), quote(input),
         list_text(Extents(shape.begin(), shape.end())).substr(1), may_be_list ? if_list : "");
}

// The inner loop has a fixed length, so that it is vectorised at -O2.
bool are_binary(std::span<const std::int32_t> values) {
  constexpr std::size_t block = 32;
  std::int32_t bits = 0;
  for (; values.size() >= block; values = values.subspan(block)) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < block; ++i) bits |= values[i];
  }
  for (const std::int32_t value : values) bits |= value;
  return (bits & ~1) == 0;
}

}  // namespace

std::uint64_t check_input(const Image& image, const std::string& input, const Tensor& rows) {
  if (is_event_input(image, input)) return EventChecker(image, input).check(rows).size();
  return check_rows(image.view(), input, find_input(image, input), rows);
}

std::uint64_t check_rows(const core::ImageView& image, const std::string& input, const InputPort& port,
                         const Tensor& rows) {
  const auto& [real_shape, group, size, every] = port;
  if (group == nullptr) {
    require_whole_reals(rows);
    require_rows(input, real_shape, size, rows);
    return element_count(rows.shape) / size;
  }
  require_whole(rows);
  require_rows(input, std::span(group->shape).first(group->rank), size, rows,
               "; for a list of step and neuron, give it format = \"events\"");
  if (group->graded == 0 && are_binary(rows.values)) return rows.values.size() / size;
  for (std::size_t i = 0; group->graded == 0 && i < rows.values.size(); ++i) {
    if (rows.values[i] == 0 || rows.values[i] == 1) continue;
    refuse("{} is {}, but the input {} takes only 0 and 1 unless it has graded = true",
           element_text(rows.shape, i), rows.values[i], quote(input));
  }
  const std::int32_t limit = image.variables[group->spikes()].max;
  for (std::size_t i = 0; limit > 0 && i < rows.values.size(); ++i) {
    if (rows.values[i] >= -limit && rows.values[i] <= limit) continue;
    refuse("{} is {}, but the input {} has a limit of {}, past which sums could overflow",
           element_text(rows.shape, i), rows.values[i], quote(input), limit);
  }
  return rows.values.size() / size;
}

Tensor read_input_file(const Image& image, const std::string& input, const std::filesystem::path& file) {
  const InputPort port = find_input(image, input);
  const bool is_real = port.group == nullptr;
  // A table that is not [rows, size] can only be a single row of the input's own shape.
  const auto rows = [&](std::uint64_t columns) -> TableHints::Rows {
    if (columns == port.size || port.size == 1) return std::nullopt;
    return is_real ? port.real_shape[0] : port.group->shape[0];
  };
  return read_values(file, is_real, {rows, !is_real && port.group->graded == 0});
}

bool is_real_input(const Image& image, const std::string& input) {
  const OperatorNode* node = image.operators().find(input);
  return node != nullptr && node->is_input();
}

bool is_event_input(const Image& image, const std::string& input) {
  const core::Group* group = find_group(image.view(), input);
  return group != nullptr && takes_events(image.view(), *group);
}

std::uint64_t rows_due(const Image& image, const std::string& input, std::uint64_t steps) {
  return core::rows_due(find_input(image, input).every, steps);
}

}  // namespace ranvier
