// An image under construction, with a growable vector for each table.
#pragma once

#include <string_view>
#include <vector>

#include "core/image_view.hpp"

namespace ranvier::compiler {

template <class T>
using Vector = std::vector<T>;

template <class T>
std::uint32_t next_index(const std::vector<T>& table) {
  return static_cast<std::uint32_t>(table.size());
}

// The records added since `first`.
template <class T>
core::Range since(std::uint32_t first, const std::vector<T>& table) {
  return {first, next_index(table) - first};
}

template <class T, class Records>
core::Range append(std::vector<T>& table, const Records& records) {
  const std::uint32_t first = next_index(table);
  table.insert(table.end(), records.begin(), records.end());
  return since(first, table);
}

// The tables of axons and SynMem stay empty here. They are large, so they are packed straight into the image.
struct Draft : core::Sections<Vector> {
  core::Range add_text(std::string_view name) { return append(text, name); }

  // The view is valid until a table grows.
  [[nodiscard]] core::ImageView view() const {
    core::ImageView image;
    core::visit_sections([](auto& span, const auto& table) { span = table; }, image, *this);
    return image;
  }
};

}  // namespace ranvier::compiler
