#include "image/slice.hpp"

#include <charconv>

#include "support/cells.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

// The numbers between the colons, of which any may be left out.
std::vector<std::optional<std::int64_t>> slice_parts(std::string_view text) {
  std::vector<std::optional<std::int64_t>> parts;
  std::string_view rest = text.substr(1);
  while (!rest.empty()) {
    const std::size_t length = std::min(rest.find(':'), rest.size() - 1);
    const std::string_view digits = delimited::trim(rest.substr(0, length), " ");
    rest.remove_prefix(length + 1);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    const bool is_number = error == std::errc{} && end == digits.end();
    if (parts.size() == 3 || (!is_number && (!digits.empty() || (parts.empty() && rest.empty()))))
      refuse("{} is no slice; write [first:end], [first:end:step] or [index], for the first axis",
             quote(text));
    parts.push_back(is_number ? std::optional(number) : std::nullopt);
  }
  return parts;
}

}  // namespace

Slice::Slice(const Extents& whole, std::string_view text)
    : shape_(whole),
      whole_size_(element_count(whole)),
      rows_(whole.at(0)),
      row_size_(whole_size_ / std::max(rows_, 1U)) {
  if (text.empty()) return;
  std::vector<std::optional<std::int64_t>> parts = slice_parts(text);
  const bool is_index = parts.size() == 1;
  parts.resize(3);
  const std::int64_t length = rows_;
  const auto counted = [&](std::int64_t end) { return end < 0 ? end + length : end; };
  const std::int64_t first = counted(parts[0].value_or(0));
  const std::int64_t end = is_index ? std::min(first, length) + 1 : counted(parts[1].value_or(length));
  const std::int64_t step = std::min(parts[2].value_or(1), length);
  if (first < 0 || end < 0 || first > length || end > length)
    refuse("the slice {} reaches outside the first axis of the shape {}", text, list_text(whole));
  if (step < 1) refuse("the step of the slice {} must be at least 1", text);
  if (first >= end) refuse("the slice {} is empty", text);
  first_ = first;
  shape_[0] = rows_ = (end - first - 1) / step + 1;
  step_ = rows_ == 1 ? 1 : step;
}

std::optional<std::uint32_t> Slice::index_of(std::uint32_t neuron) const {
  const std::uint32_t row = neuron / row_size_;
  if (row < first_ || (row - first_) % step_ != 0 || (row - first_) / step_ >= rows_) return std::nullopt;
  return (row - first_) / step_ * row_size_ + neuron % row_size_;
}

SlicedName split_slice(const std::string& text, const std::function<bool(const std::string&)>& is_object) {
  const std::string object = text.substr(0, text.find('.'));
  const std::size_t bracket = object.rfind('[');
  if (!object.ends_with(']') || bracket == std::string::npos || is_object(object)) return {text, ""};
  return {object.substr(0, bracket) + text.substr(object.size()), object.substr(bracket)};
}

}  // namespace ranvier
