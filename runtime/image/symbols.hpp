// Turns the names that users write into places in an image.
#pragma once

#include <ranvier/image.hpp>

#include "core/image_view.hpp"

namespace ranvier {

struct Symbol {
  const core::Connection* connection = nullptr;
  // Exactly one of these three is set.
  const core::Variable* variable = nullptr;
  const core::Field* field = nullptr;
  const core::View* view = nullptr;
  std::uint32_t variable_index = 0;
  Extents shape;
  bool is_binary = false;
};

// "OBJECT.MEMBER"
Symbol resolve(const core::ImageView& image, std::string_view name);
const core::Group& find_input(const core::ImageView& image, std::string_view name);
const core::Connection& find_connection(const core::ImageView& image, std::string_view name);

// Also refuses a name that is not safe as the name of a file.
Symbol resolve_probe(const core::ImageView& image, const Probe& probe);

inline Extents shape_of(const core::Group& group) {
  return {group.shape.begin(), group.shape.begin() + group.rank};
}

// Users and connections can name it.
constexpr bool is_visible(const core::Variable& variable) {
  return variable.role != RANVIER_SCRATCH && variable.role != RANVIER_ACCUMULATOR;
}

// The values that a field can hold, for a message.
std::string range_text(const core::Field& field);

}  // namespace ranvier
