#include "image/symbols.hpp"

#include <algorithm>

#include "image/slice.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

using core::slice;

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
    if (variable.side == RANVIER_TAPS) symbol.shape = {variable.lanes};
    if (variable.width > 1) symbol.shape.push_back(variable.width);
    symbol.is_binary = index == target.spikes() && target.graded == 0;
    members.emplace_back(image.name(variable.name), symbol);
  }
}

void add_fields(const core::ImageView& image, const core::Connection& connection, Members& members) {
  if (connection.addressing == RANVIER_NO_SYNAPSES) return;
  const Extents shape{image.groups[connection.target].size, image.groups[connection.source].size};
  for (const core::Field& field : slice(image.fields, connection.fields)) {
    if (!is_visible(image, connection, field)) continue;
    members.emplace_back(image.name(field.name),
                         Symbol{.connection = &connection, .field = &field, .shape = shape});
  }
  for (const core::View& view : slice(image.views, connection.views)) {
    members.emplace_back(image.name(view.name),
                         Symbol{.connection = &connection, .view = &view, .shape = shape});
  }
}

[[noreturn]] void refuse_object(const core::ImageView& image, const OperatorGraph& operators,
                                std::string_view object) {
  std::vector<std::string> known;
  known.reserve(image.groups.size() + image.connections.size());
  for (const core::Group& group : image.groups) known.emplace_back(image.name(group.name));
  for (const core::Connection& connection : image.connections)
    known.emplace_back(image.name(connection.name));
  for (const OperatorNode& node : operators.nodes) {
    if (node.emits == OperatorNode::Emits::nothing) known.push_back(node.name);
  }
  refuse("the network has no input, population, operator or connection {}{}", quote(object),
         suggestion(object, known));
}

}  // namespace

Members members_of(const core::ImageView& image, const core::Group& group) {
  Members members;
  add_variables(image, group.variables, group, nullptr, members);
  return members;
}

Members members_of(const core::ImageView& image, const core::Connection& connection) {
  Members members;
  add_fields(image, connection, members);
  add_variables(image, connection.variables, image.groups[connection.target], &connection, members);
  return members;
}

Members members_of(const OperatorGraph& operators, const OperatorNode& node) {
  Members members;
  for (std::uint32_t i = node.fields.first; i < node.fields.end(); ++i) {
    const OperatorField& field = operators.fields[i];
    if (field.name.empty()) continue;
    members.emplace_back(field.name, Symbol{.variable = &field.variable,
                                            .variable_index = i,
                                            .shape = field.shape,
                                            .operator_field = &field});
  }
  return members;
}

SymbolTable::SymbolTable(const core::ImageView& image, const OperatorGraph& operators)
    : image_(image), operators_(operators) {
  for (const core::Group& group : image.groups) objects_.emplace(image.name(group.name), &group);
  for (const core::Connection& connection : image.connections)
    objects_.emplace(image.name(connection.name), &connection);
}

Symbol SymbolTable::resolve(std::string_view name) const {
  const std::size_t dot = name.find('.');
  const std::string_view object = name.substr(0, dot);
  const OperatorNode* node = operators_.find(object);
  const auto [first, last] = objects_.equal_range(object);
  if (node == nullptr && first == last) refuse_object(image_, operators_, object);
  Members members = node != nullptr ? members_of(operators_, *node) : Members{};
  for (auto named = first; named != last; ++named) {
    std::ranges::move(
        std::visit([&](const auto* owner) { return members_of(image_, *owner); }, named->second),
        std::back_inserter(members));
  }

  const std::string_view member = dot == std::string_view::npos ? "" : name.substr(dot + 1);
  const auto matches = std::ranges::count(members, member, &Members::value_type::first);
  if (matches > 1) refuse("{} names a member of two objects; rename one", quote(name));
  std::vector<std::string> known;
  for (const auto& [candidate, symbol] : members) {
    if (candidate == member) return symbol;
    known.push_back(candidate);
  }
  if (member.empty()) refuse("{} needs a '.' and then a variable or field{}", quote(name), choices(known));
  refuse("{} has no variable or field {}{}", quote(object), quote(member), suggestion(member, known));
}

const core::Group* find_group(const core::ImageView& image, std::string_view name) {
  const auto found =
      std::ranges::find(image.groups, name, [&](const core::Group& group) { return image.name(group.name); });
  return found == image.groups.end() ? nullptr : &*found;
}

InputPort find_input(const Image& image, std::string_view name) {
  const OperatorNode* node = image.operators().find(name);
  if (node != nullptr && node->is_input()) {
    const OperatorField& out = image.operators().fields[node->fields.first];
    return {out.shape, nullptr, out.size(), node->every};
  }
  const core::Group* group = find_group(image.view(), name);
  if (node == nullptr && group != nullptr && group->is_input()) return {{}, group, group->size, group->every};
  refuse("the network has no input {}{}", quote(name), suggestion(name, image.inputs()));
}

const core::Connection& find_connection(const core::ImageView& image, std::string_view name) {
  std::vector<std::string> known;
  for (const core::Connection& connection : image.connections) {
    if (known.emplace_back(image.name(connection.name)) == name) return connection;
  }
  refuse("the network has no connection {}{}", quote(name), suggestion(name, known));
}

core::Range checked_rows(const Symbol& symbol, std::optional<RowRange> rows) {
  const std::uint64_t present = symbol.shape.empty() ? 1 : symbol.shape[0];
  if (!rows) return {0, static_cast<std::uint32_t>(present)};
  if (symbol.shape.empty()) refuse("it is a single number, and has no rows");
  if (rows->first > present || rows->count > present - rows->first) {
    refuse("{} rows from row {} are asked for, and it has {}", rows->count, rows->first, present);
  }
  return {static_cast<std::uint32_t>(rows->first), static_cast<std::uint32_t>(rows->count)};
}

Extents shape_of_rows(const Symbol& symbol, core::Range rows) {
  Extents shape = symbol.shape;
  if (!shape.empty()) shape[0] = rows.count;
  return shape;
}

core::Range elements_of_rows(const Symbol& symbol, core::Range rows) {
  const auto each =
      static_cast<std::uint32_t>(symbol.shape.empty() ? 1 : symbol.variable->words() / symbol.shape[0]);
  return {rows.first * each, rows.count * each};
}

Probe SymbolTable::unsliced(Probe probe) const {
  const SlicedName split = split_slice(probe.target, [&](const std::string& object) {
    return objects_.contains(object) || operators_.find(object) != nullptr;
  });
  if (split.slice.empty()) return probe;
  const Symbol symbol = resolve(split.name);
  if (probe.rows) refuse("it has both a slice and 'rows'; keep one");
  if (symbol.shape.empty()) refuse("{} is a single number, and has no slices", quote(split.name));
  const Slice rows({symbol.shape[0]}, split.slice);
  if (rows.step() != 1) refuse("a probe records neighbouring rows, so its slice cannot have a step");
  probe.target = split.name;
  probe.rows = {rows.first_row(), rows.rows()};
  return probe;
}

Symbol SymbolTable::resolve_probe(const Probe& probe) const {
  using Form = Probe::Form;
  check_name(probe.name, "/\\");
  if (probe.every == 0) refuse("'every' is 0, and must be at least 1");
  if (probe.start == 0) refuse("'start' is 0, and steps count from 1");
  if (probe.stop < probe.start) refuse("'stop' is {}, which is before 'start', {}", probe.stop, probe.start);
  if (probe.form > Form::synapses) refuse("its format is not known");
  Symbol symbol = resolve(probe.target);
  if (symbol.operator_field != nullptr && probe.form != Form::array) {
    refuse("{} holds reals, which can be recorded only as an array", quote(probe.target));
  }
  if (probe.form == Form::events &&
      (symbol.variable == nullptr || symbol.variable->role != core::role_spikes)) {
    refuse("only spikes can be recorded as events, and {} is not spikes", quote(probe.target));
  }
  if (probe.form == Form::synapses && symbol.variable != nullptr) {
    refuse("only a field can be recorded as synapses, and {} is not one", quote(probe.target));
  }
  const core::Range rows = checked_rows(symbol, probe.rows);
  if (probe.form == Form::array) element_count(shape_of_rows(symbol, rows));
  return symbol;
}

bool is_delay(const core::ImageView& image, const Symbol& symbol) {
  return symbol.field != nullptr &&
         symbol.field - &image.fields[symbol.connection->fields.first] == symbol.connection->delay_field;
}

bool is_writable(const core::ImageView& image, const Symbol& symbol) {
  if (symbol.operator_field != nullptr) return symbol.operator_field->is_state();
  if (symbol.variable != nullptr)
    return symbol.variable->role != core::role_spikes && symbol.variable->role != RANVIER_TABLE;
  if (symbol.view != nullptr) return false;
  return !is_delay(image, symbol) || symbol.field->is_learnt_delay != 0;
}

std::string value_text(bool is_real, std::int32_t word) {
  return is_real ? fmt::format("{}", core::as_float(word)) : std::to_string(word);
}

std::string range_text(const core::Field& field) {
  const std::string range = value_text(field, field.min) + ".." + value_text(field, field.max);
  return field.shift == 0 ? range
                          : fmt::format("multiples of {} in {}", std::uint64_t{1} << field.shift, range);
}

}  // namespace ranvier
