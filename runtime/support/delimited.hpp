// Tables of numbers, as spreadsheets, pandas and numpy.savetxt write them.
#pragma once

#include <functional>
#include <optional>
#include <ranvier/tensor.hpp>
#include <string_view>

namespace ranvier {

// What the caller knows of a table. It settles whether a line is data, where the text alone cannot.
struct TableHints {
  using Rows = std::optional<std::uint64_t>;

  // How many rows a table of so many columns must have, if that is fixed. Asked only if a line is in doubt.
  std::function<Rows(std::uint64_t columns)> rows = [](std::uint64_t) { return Rows(); };
  bool is_binary = false;  // every value must be 0 or 1
  // A table of this many columns is a list, in which a row's place means nothing. Each entry has the names
  // that a heading may give that column; named columns may come in any order.
  std::vector<std::vector<std::string_view>> list_columns = {};
  std::size_t optional_columns = 0;  // how many of the last of those a list may lack
  bool counts_from_one = false;  // a list's first column is never 0, so "0,1" is a heading and "1,2" is not

  static TableHints of_height(std::uint64_t count) {
    return {[count](std::uint64_t) { return Rows(count); }};
  }
};

// Gives [rows, columns], or [rows] for a single column.
template <class T>
BasicTensor<T> parse_delimited(std::string_view bytes, const TableHints& hints = {});

// Refuses a file from its first bytes and its length, if it is not text or is too long.
void check_text_start(std::string_view start, std::uint64_t length);

}  // namespace ranvier
