// A table with a row for each synapse: a PyNN list, or a connectome's edge list.
#pragma once

#include <functional>
#include <memory>

#include "compiler/keys.hpp"
#include "support/cells.hpp"

namespace ranvier::compiler {

// Its refusals name the file and the place in it, and leave the key to the caller.
class SynapseTable {
 public:
  struct Cell {
    std::string_view text;  // empty in a table of numbers
    std::optional<double> number;
  };

  // Reads the keys `table` and `columns`. `wanted` are the names of columns that other keys ask for, which
  // help to find the heading.
  SynapseTable(const Keys& keys, Names wanted);

  [[nodiscard]] std::size_t rows() const { return text_ ? lines_.size() : numbers_.shape[0]; }
  [[nodiscard]] const Names& heading() const { return heading_; }
  // Whether the heading looks like the rows, which is so if they hold no numbers.
  [[nodiscard]] bool may_begin_with_row() const;
  // Whether it has the heading that PyNN writes.
  [[nodiscard]] bool is_from_pynn() const { return is_from_pynn_; }

  // By its name, or by its number from 1.
  [[nodiscard]] std::size_t column(const std::string& given) const;
  // The column of the sources, or of the targets.
  [[nodiscard]] std::size_t end_column(bool is_source) const;
  // The column that is named after a key, such as "weight" for `weights`.
  [[nodiscard]] std::optional<std::size_t> column_for(std::string_view key) const;

  // Refuses an empty cell.
  void for_each_cell(std::size_t column, const std::function<void(std::size_t row, Cell)>& visit) const;
  [[nodiscard]] std::vector<double> numbers(std::size_t column) const;
  // "edges.csv: line 12, column 'weight'"
  [[nodiscard]] std::string place(std::size_t row, std::size_t column) const;

 private:
  void read_text(bool is_file);
  bool find_known_heading();
  void read_comments(std::size_t end_line);
  void skip_titles(bool is_file);
  void name_columns();
  [[nodiscard]] bool is_known_heading(const Names& cells) const;

  std::string origin_;  // the file's name and a colon, if there is a file
  Names wanted_;
  Names columns_;       // the key
  RealTensor numbers_;  // [rows, columns], unless it is text
  std::string bytes_;
  std::unique_ptr<delimited::Text> text_;
  std::span<const delimited::Line> lines_;
  char separator_ = ',';
  Names heading_;
  bool has_written_heading_ = false;  // whose rows may then leave out their last cells
  bool is_headless_ = false;          // a comment says that there is no heading
  bool is_from_pynn_ = false;
};

}  // namespace ranvier::compiler
