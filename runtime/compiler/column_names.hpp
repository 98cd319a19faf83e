// Finds a table's columns by the names that people and tools give them.
#pragma once

#include <optional>
#include <ranvier/network.hpp>

namespace ranvier::compiler {

// Whether one of a heading's words is `word`, which is in lower case. "bodyId_pre" has "pre".
bool has_word(std::string_view heading, std::string_view word);

// The column with the first of these names that any has, whatever its case and punctuation. Failing that, the
// name may be one of its words. Refuses a choice between two columns.
std::optional<std::size_t> find_column(const Names& heading, const std::vector<std::string_view>& names);

// Whether this is what pandas and R write above the numbers of the rows.
inline bool is_index_heading(std::string_view cell) { return cell.empty() || cell == "Unnamed: 0"; }

// Refuses a number that a double may not hold exactly.
std::string number_as_name(double number);

}  // namespace ranvier::compiler
