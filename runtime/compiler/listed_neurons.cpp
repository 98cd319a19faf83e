#include "compiler/listed_neurons.hpp"

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "compiler/column_names.hpp"

namespace ranvier::compiler {
namespace {

using TableCell = SynapseTable::Cell;

// A larger number is an id, such as a connectome's.
bool may_be_index(TableCell cell) { return cell.number && std::abs(*cell.number) < 0x1p32; }

std::string name_in(const SynapseTable& table, std::size_t row, std::size_t column, TableCell cell) {
  if (!cell.text.empty()) return std::string(cell.text);
  try {
    return number_as_name(*cell.number);
  } catch (const InputError& error) {
    refuse("{}: {}", table.place(row, column), error.what());
  }
}

// Whether most of a column's cells are indices. `is_strict` refuses a mixture, which is more likely a slip.
bool holds_indices(const SynapseTable& table, std::size_t column, bool is_strict) {
  std::array<std::size_t, 2> counts{};  // of names, and of indices
  std::array<std::string, 2> firsts;
  table.for_each_cell(column, [&](std::size_t row, TableCell cell) {
    const std::size_t kind = may_be_index(cell) ? 1 : 0;
    if (counts[kind]++ == 0)
      firsts[kind] = fmt::format("{} is {}", table.place(row, column),
                                 cell.text.empty() ? fmt::format("{}", *cell.number) : quote(cell.text));
  });
  const bool has_indices = counts[1] >= counts[0];
  if (is_strict && counts[0] != 0 && counts[1] != 0)
    refuse("{}, but most of that column holds {}", firsts[has_indices ? 0 : 1],
           has_indices ? "indices" : "names");
  return has_indices;
}

std::vector<std::uint32_t> neurons_by_index(const SynapseTable& table, ListedEnd own) {
  std::vector<std::uint32_t> neurons(table.rows());
  const Slice& slice = own.end.slice;
  table.for_each_cell(own.column, [&](std::size_t row, TableCell cell) {
    if (!cell.number)
      refuse("{} is {}, but most of that column holds indices", table.place(row, own.column),
             quote(cell.text));
    const double index = *cell.number;
    if (!(index >= 0 && index < slice.size() && index == std::floor(index))) {
      refuse(
          "{} is {}, but {}{} has {} neurons, numbered from 0; if these are ids, list them in its key "
          "'names'",
          table.place(row, own.column), index, slice.is_whole() ? "" : "the slice of ",
          quote(own.end.keys->name()), slice.size());
    }
    neurons[row] = static_cast<std::uint32_t>(index);
  });
  return neurons;
}

// The table's own names, in sorted order. They must be as many as the neurons, or two tables could number one
// population in two ways.
Names sorted_names(const SynapseTable& table, ListedEnd own, ListedEnd other) {
  std::unordered_set<std::string> distinct;
  const auto gather = [&](std::size_t column) {
    table.for_each_cell(
        column, [&](std::size_t row, TableCell cell) { distinct.insert(name_in(table, row, column, cell)); });
  };
  gather(own.column);
  if (other.end.keys == own.end.keys && !holds_indices(table, other.column, true)) gather(other.column);
  Names names(distinct.begin(), distinct.end());
  const bool are_ids = std::ranges::all_of(names, [](const std::string& name) {
    return name.find_first_not_of("0123456789") == std::string::npos;
  });
  std::ranges::sort(names, {}, [&](const std::string& name) {
    return std::pair(are_ids ? name.size() : 0, std::string_view(name));
  });
  if (names.size() != own.end.slice.whole_size()) {
    refuse(
        "{} is one of {} names, but {} has {} neurons; give it that shape, or list its neurons in its key "
        "'names'",
        table.place(0, own.column), names.size(), quote(own.end.keys->name()), own.end.slice.whole_size());
  }
  return names;
}

std::vector<std::uint32_t> neurons_by_name(const SynapseTable& table, ListedEnd own, const Names& names) {
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  for (std::uint32_t i = 0; i < names.size(); ++i) numbers.emplace(names[i], i);
  if (const std::string& heading = table.heading()[own.column];
      table.may_begin_with_row() && numbers.contains(heading)) {
    refuse(
        "{} names both a column and a neuron, so its line could be a heading or a synapse; if it is a "
        "heading, rename the column, "
        "and if it is a synapse, put the line '# no heading' above it",
        quote(heading));
  }
  std::vector<std::uint32_t> neurons(table.rows());
  table.for_each_cell(own.column, [&](std::size_t row, TableCell cell) {
    auto found = numbers.find(cell.text);
    // An id may be written as 12.0 or 1.2e+01.
    if (found == numbers.end() && cell.number &&
        (cell.text.empty() || cell.text.find_first_of(".eE") != delimited::npos))
      found = numbers.find(name_in(table, row, own.column, {"", cell.number}));
    const std::optional<std::uint32_t> index =
        found != numbers.end() ? own.end.slice.index_of(found->second) : std::nullopt;
    if (index) {
      neurons[row] = *index;
      return;
    }
    const std::string name = name_in(table, row, own.column, cell);
    const std::string what = fmt::format("{} is {}", table.place(row, own.column), quote(name));
    if (found != numbers.end())
      refuse("{}, which lies outside the slice of {}", what, quote(own.end.keys->name()));
    refuse("{}, but {} has no neuron of that name{}", what, quote(own.end.keys->name()),
           suggestion(name, names));
  });
  return neurons;
}

}  // namespace

std::vector<std::uint32_t> listed_neurons(const SynapseTable& table, ListedEnd own, ListedEnd other) {
  const Names names = read_names(*own.end.keys, own.end.slice.whole_size());
  const bool has_ids = std::ranges::any_of(names, [](const std::string& name) {
    return name.find_first_of("+-0123456789") == 0 && delimited::parse_number(name).has_value();
  });
  if (!has_ids && holds_indices(table, own.column, names.empty())) return neurons_by_index(table, own);
  return neurons_by_name(table, own, names.empty() ? sorted_names(table, own, other) : names);
}

}  // namespace ranvier::compiler
