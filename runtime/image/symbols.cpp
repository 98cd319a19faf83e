#include "image/symbols.hpp"

#include <algorithm>

#include "support/numbers.hpp"

namespace ranvier {
namespace {

using core::slice;
using Members = std::vector<std::pair<std::string, Symbol>>;

void add_variables(const core::ImageView& image, core::Range variables, const core::Group& target,
                   const core::Connection* connection, Members& members) {
  for (std::uint32_t index = variables.first; index < variables.end(); ++index) {
    const core::Variable& variable = image.variables[index];
    if (!is_visible(variable)) continue;
    Symbol symbol{.connection = connection, .variable = &variable, .variable_index = index};
    if (variable.side == RANVIER_TARGETS) symbol.shape = shape_of(target);
    if (variable.side == RANVIER_SOURCES && connection != nullptr) {
      symbol.shape = shape_of(image.groups[connection->source]);
    }
    if (variable.width > 1) symbol.shape.push_back(variable.width);
    symbol.is_binary = index == target.spikes() && target.graded == 0;
    members.emplace_back(image.name(variable.name), symbol);
  }
}

void add_fields(const core::ImageView& image, const core::Connection& connection, Members& members) {
  if (connection.addressing == RANVIER_NO_SYNAPSES) return;
  const Extents shape{image.groups[connection.target].size, image.groups[connection.source].size};
  for (const core::Field& field : slice(image.fields, connection.fields)) {
    members.emplace_back(image.name(field.name),
                         Symbol{.connection = &connection, .field = &field, .shape = shape});
  }
  for (const core::View& view : slice(image.views, connection.views)) {
    members.emplace_back(image.name(view.name),
                         Symbol{.connection = &connection, .view = &view, .shape = shape});
  }
}

template <class Record, class Test>
const Record& find_named(const core::ImageView& image, std::span<const Record> table, std::string_view name,
                         const char* kind, Test test) {
  for (const Record& record : table) {
    if (test(record) && image.name(record.name) == name) return record;
  }
  std::vector<std::string> known;
  for (const Record& record : table) {
    if (test(record)) known.emplace_back(image.name(record.name));
  }
  refuse("the network has no {} {}{}", kind, quote(name), suggestion(name, known));
}

[[noreturn]] void refuse_object(const core::ImageView& image, std::string_view object) {
  std::vector<std::string> known;
  known.reserve(image.groups.size() + image.connections.size());
  for (const core::Group& group : image.groups) known.emplace_back(image.name(group.name));
  for (const core::Connection& connection : image.connections)
    known.emplace_back(image.name(connection.name));
  refuse("the network has no input, population or connection {}{}", quote(object), suggestion(object, known));
}

}  // namespace

Symbol resolve(const core::ImageView& image, std::string_view name) {
  const std::size_t dot = name.find('.');
  const std::string_view object = name.substr(0, dot);
  bool exists = false;
  Members members;
  for (const core::Group& group : image.groups) {
    if (image.name(group.name) != object) continue;
    exists = true;
    add_variables(image, group.variables, group, nullptr, members);
  }
  for (const core::Connection& connection : image.connections) {
    if (image.name(connection.name) != object) continue;
    exists = true;
    add_fields(image, connection, members);
    add_variables(image, connection.variables, image.groups[connection.target], &connection, members);
  }
  if (!exists) refuse_object(image, object);

  const std::string_view member = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  const auto matches = std::ranges::count(members, member, &Members::value_type::first);
  if (matches > 1) refuse("{} names a member of both a population and a connection; rename one", quote(name));
  std::vector<std::string> known;
  for (const auto& [candidate, symbol] : members) {
    if (candidate == member) return symbol;
    known.push_back(candidate);
  }
  if (member.empty()) refuse("{} needs a '.' and then a variable or field{}", quote(name), choices(known));
  refuse("{} has no variable or field {}{}", quote(object), quote(member), suggestion(member, known));
}

const core::Group& find_input(const core::ImageView& image, std::string_view name) {
  return find_named(image, image.groups, name, "input",
                    [](const core::Group& group) { return group.is_input(); });
}

const core::Connection& find_connection(const core::ImageView& image, std::string_view name) {
  return find_named(image, image.connections, name, "connection",
                    [](const core::Connection&) { return true; });
}

Symbol resolve_probe(const core::ImageView& image, const Probe& probe) {
  check_name(probe.name, "/\\");
  if (probe.every == 0) refuse("'every' is 0, and must be at least 1");
  Symbol symbol = resolve(image, probe.target);
  if (probe.as_events && (symbol.variable == nullptr || symbol.variable->role != core::role_spikes)) {
    refuse("only spikes can be recorded as events, and {} is not spikes", quote(probe.target));
  }
  element_count(symbol.shape);
  return symbol;
}

std::string range_text(const core::Field& field) {
  const std::string range = fmt::format("{}..{}", field.min, field.max);
  return field.shift == 0 ? range
                          : fmt::format("multiples of {} in {}", std::uint64_t{1} << field.shift, range);
}

}  // namespace ranvier
