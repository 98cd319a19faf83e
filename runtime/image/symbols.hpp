// Turns the names that users write into places in an image.
#pragma once

#include <map>
#include <ranvier/image.hpp>
#include <variant>

#include "image/operators.hpp"

namespace ranvier {

struct Symbol {
  const core::Connection* connection = nullptr;
  // Exactly one of the next three pointers is set.
  const core::Variable* variable = nullptr;
  const core::Field* field = nullptr;
  const core::View* view = nullptr;
  std::uint32_t variable_index = 0;
  Extents shape;
  bool is_binary = false;
  // Set for an operator's field. `variable` then describes the field, and `variable_index` is its number.
  const OperatorField* operator_field = nullptr;

  [[nodiscard]] bool is_real() const {
    return operator_field != nullptr || (variable != nullptr && variable->is_real()) ||
           (field != nullptr && field->is_real != 0);
  }
};

using Members = std::vector<std::pair<std::string, Symbol>>;
Members members_of(const core::ImageView& image, const core::Group& group);
Members members_of(const core::ImageView& image, const core::Connection& connection);
Members members_of(const OperatorGraph& operators, const OperatorNode& node);

// An index, since a network may have a probe on each of thousands of objects.
class SymbolTable {
 public:
  SymbolTable(const core::ImageView& image, const OperatorGraph& operators);

  // "OBJECT.MEMBER"
  [[nodiscard]] Symbol resolve(std::string_view name) const;
  // The same probe with any slice of its target, as in "hidden[0:10].v", turned into `rows`.
  [[nodiscard]] Probe unsliced(Probe probe) const;
  // Also refuses a name that is not safe as the name of a file.
  [[nodiscard]] Symbol resolve_probe(const Probe& probe) const;

 private:
  const core::ImageView& image_;
  const OperatorGraph& operators_;
  std::multimap<std::string_view, std::variant<const core::Group*, const core::Connection*>> objects_;
};

inline Symbol resolve(const Image& image, std::string_view name) { return image.symbols().resolve(name); }
// Null if there is none.
const core::Group* find_group(const core::ImageView& image, std::string_view name);

struct InputPort {
  std::span<const std::uint64_t> real_shape;  // if it has no group
  const core::Group* group;                   // null for a real input
  std::uint32_t size;
  std::uint32_t every;
};
InputPort find_input(const Image& image, std::string_view name);

// An input has no model, so the image marks format = "events" by this name in the model's place.
inline constexpr std::string_view events_model = "events";
inline bool takes_events(const core::ImageView& image, const core::Group& group) {
  return group.is_input() && image.name(group.model) == events_model;
}

const core::Connection& find_connection(const core::ImageView& image, std::string_view name);

// Refuses rows that the symbol lacks. Without `rows`, it gives all the rows.
core::Range checked_rows(const Symbol& symbol, std::optional<RowRange> rows);
Extents shape_of_rows(const Symbol& symbol, core::Range rows);
// The elements of a variable that lie in some rows, in row-major order.
core::Range elements_of_rows(const Symbol& symbol, core::Range rows);

// In the order of Probe::Form.
inline constexpr std::array form_names{"array", "events", "changes", "synapses"};

inline Extents shape_of(const core::Group& group) {
  return {group.shape.begin(), group.shape.begin() + group.rank};
}

// Whether users and connections can name the variable.
constexpr bool is_visible(const core::Variable& variable) {
  return variable.role != RANVIER_SCRATCH && variable.role != RANVIER_ACCUMULATOR && variable.name.count != 0;
}

// Whether users can name one of a connection's own fields.
inline bool is_visible(const core::ImageView& image, const core::Connection& connection,
                       const core::Field& field) {
  return field.role != RANVIER_HIDDEN_FIELD &&
         !(connection.has_slots() && &field == &image.fields[connection.fields.first + core::source_field]);
}

bool is_delay(const core::ImageView& image, const Symbol& symbol);
bool is_writable(const core::ImageView& image, const Symbol& symbol);

// The values that a field can hold, for a message.
std::string range_text(const core::Field& field);
std::string value_text(bool is_real, std::int32_t word);
inline std::string value_text(const core::Field& field, std::int32_t word) {
  return value_text(field.is_real != 0, word);
}

}  // namespace ranvier
