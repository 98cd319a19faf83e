#include "compiler/connection_end.hpp"

#include <unordered_map>

#include "compiler/column_names.hpp"
#include "support/cells.hpp"
#include "support/files.hpp"
#include "support/numbers.hpp"
#include "support/tensor.hpp"

namespace ranvier::compiler {
namespace {

constexpr double farthest_position = 1e100;  // so that a squared distance is finite

// A name on each line. Under a heading there may be further columns.
Names names_in_text(std::string_view bytes, std::uint64_t size) {
  const delimited::Text text(bytes);
  std::span lines(text.lines);
  const auto cells_of = [](const delimited::Line& line, char separator) {
    delimited::Cells cells;
    delimited::split(line.text, separator == ' ' ? '\t' : separator, cells);  // a name may hold spaces
    return cells;
  };
  const char separator = lines.empty() ? ',' : delimited::separator_of(lines.back().text);
  std::size_t column = 0;
  if (lines.size() > size) {
    const delimited::Line& above = lines[lines.size() - size - 1];
    const delimited::Cells cells = cells_of(above, separator);
    const Names heading(cells.begin(), cells.end());
    const std::optional<std::size_t> named =
        find_column(heading, {"name", "names", "id", "neuron", "neurons", "cell", "label"});
    const bool has_index = heading.size() > 1 && is_index_heading(heading[0]);
    // "cell_7" and "neuron a" are more likely surplus names.
    const bool is_heading = named && heading[*named].find_first_of("0123456789") == std::string::npos &&
                            (heading.size() > 1 || heading[0].find_first_of(" _-") == std::string::npos ||
                             find_column(heading, {"name", "names", "id"}));
    if (!is_heading && !has_index) {
      refuse("it has {} lines for {} neurons; if line {} is a heading, call the column 'name'", lines.size(),
             size, above.number);
    }
    column = named.value_or(1);
    lines = lines.last(size);
  }
  Names names;
  names.reserve(lines.size());
  for (const delimited::Line& line : lines) {
    const delimited::Cells cells = cells_of(line, separator);
    if (column >= cells.size() || cells[column].empty())
      refuse("line {} has no name in column {}", line.number, column + 1);
    names.emplace_back(cells[column]);
  }
  if (!names.empty() && (names[0] == "name" || names[0] == "id") && lines.size() == text.lines.size())
    names.erase(names.begin());  // a heading must not stand in for a missing neuron
  return names;
}

Names given_names(const Keys& keys, std::uint64_t size) {
  const auto& value = keys.setting("names").value;
  if (const auto* listed = std::get_if<Names>(&value)) return *listed;
  if (const auto* path = std::get_if<std::string>(&value); path != nullptr && !path->ends_with(".npy")) {
    return at_place(keys.place("names"), [&] {
      const std::string bytes = read_checked_file(keys.path_of(*path), check_text_start);
      return at_place(keys.path_of(*path).string(), [&] { return names_in_text(bytes, size); });
    });
  }
  const RealTensor numbers = keys.reals("names", -HUGE_VAL, HUGE_VAL);
  Names names;
  names.reserve(numbers.values.size());
  for (const double number : numbers.values)
    names.push_back(at_place(keys.place("names"), [&] { return number_as_name(number); }));
  return names;
}

RealTensor grid_positions(const Extents& shape) {
  const std::uint64_t size = element_count(shape);
  RealTensor grid{{size, shape.size()}, std::vector<double>(size * shape.size())};
  for (std::uint64_t neuron = 0; neuron < size; ++neuron) {
    std::uint64_t rest = neuron;
    for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
      grid.values[neuron * shape.size() + axis] = static_cast<double>(rest % shape[axis]);
  }
  return grid;
}

}  // namespace

Names read_names(const Keys& keys, std::uint64_t size) {
  if (!keys.has("names")) return {};
  Names names = given_names(keys, size);
  if (names.size() != size) keys.fail("names", "it has {} names for {} neurons", names.size(), size);
  std::unordered_map<std::string_view, std::size_t> seen;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (const auto [first, is_new] = seen.try_emplace(names[i], i); !is_new)
      keys.fail("names", "neurons {} and {} are both called {}", first->second, i, quote(names[i]));
  }
  return names;
}

RealTensor read_positions(const Keys& keys, const Extents& shape) {
  constexpr std::size_t most_axes = std::tuple_size_v<Position>;
  if (!keys.has("positions")) {
    if (shape.size() > most_axes)
      keys.fail("shape", "distances have at most {} axes; add 'positions'", most_axes);
    return grid_positions(shape);
  }
  const std::uint64_t size = element_count(shape);
  RealTensor given = keys.reals("positions", -farthest_position, farthest_position, {size});
  const std::uint64_t axes = given.values.size() / size;
  Extents shaped = shape;
  shaped.push_back(axes);
  const bool fits =
      given.shape == Extents{size} || given.shape == Extents{size, axes} || given.shape == shaped;
  if (!fits || axes < 1 || axes > most_axes) {
    keys.fail("positions", "its shape is {}, but it must be [{}, axes], with 1 to {} axes",
              list_text(given.shape), size, most_axes);
  }
  given.shape = {size, axes};
  return given;
}

}  // namespace ranvier::compiler
