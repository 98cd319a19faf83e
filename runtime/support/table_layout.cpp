#include "support/table_layout.hpp"

#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <utility>

#include "support/text.hpp"

namespace ranvier::delimited {
namespace {

using CellSpan = std::span<const std::string_view>;

constexpr std::string_view no_heading_mark = "no heading";

bool is_number(std::string_view cell) { return parse_number(cell).has_value(); }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_truth(std::string_view cell) { return boost::iequals(cell, "true") || boost::iequals(cell, "false"); }

// Whether the cell is a mark for a missing value, as people, spreadsheets and statistics packages write them.
bool is_missing(std::string_view cell) {
  const bool is_error =
      cell.starts_with('#') && cell.size() > 1 && cell.find_first_not_of("#/!?0ADEFILMNRSUVP") == npos;
  return is_error || std::ranges::any_of(
                         std::array{"", "-", "--", ".", "?", "na", "n/a", "<na>", "null", "none", "missing"},
                         [&](const char* word) { return boost::iequals(cell, word); });
}

bool is_name(std::string_view cell) { return !is_number(cell) && !is_missing(cell); }

// "about 1", "~5" and full-width digits hold a number; the names "n0" and "neuron_12" do not.
bool holds_a_number(std::string_view cell) {
  bool is_in_word = false;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    const std::string_view character = cell.substr(i, 3);
    if ((is_digit(cell[i]) && !is_in_word) || (character >= "０" && character <= "９")) return true;
    is_in_word = is_letter(cell[i]) || is_digit(cell[i]) || cell[i] == '_';
  }
  return false;
}

// A label of a row or a column: digits alone.
std::optional<std::uint64_t> as_label(std::string_view cell) {
  std::uint64_t label = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), label);
  return error == std::errc{} && end == cell.end() ? std::optional(label) : std::nullopt;
}

bool counts_from(std::uint64_t first, CellSpan cells) {
  return std::ranges::all_of(cells, [&](std::string_view cell) { return as_label(cell) == first++; });
}

// Whether the cells are column numbers, as pandas or a person writes them. A single cell counts only if it is
// the 0 of a pandas Series, since any number alone would pass.
bool numbers_columns(CellSpan cells) {
  const std::optional<std::uint64_t> first = as_label(cells[0]);
  return first && (cells.size() > 1 || *first == 0) && counts_from(*first, cells);
}

// "pre" also names the columns "Pre" and "pre_id", but not "pressure".
bool is_called(std::string_view cell, std::string_view name) {
  return boost::istarts_with(cell, name) && (cell.size() == name.size() || !is_letter(cell[name.size()]));
}

class LayoutFinder {
 public:
  LayoutFinder(const Text& text, const TableHints& hints) : text_(text), hints_(hints), layout_{text.lines} {}

  Layout run() {
    if (rows_.empty()) refuse("it holds no numbers");
    skip_headings();
    if (rows_.empty()) {
      refuse("it holds no row of numbers; line {} is {}", above_->number, quote(above_->text));
    }
    layout_.columns = cells_of(rows_.front()).size() - layout_.first_column;
    read_names();
    if (!is_list()) check_index();
    const bool is_in_doubt = layout_.first_column == 0 && may_begin_with_column_numbers();
    if (is_in_doubt && must_begin_with_heading()) {
      skip_line();
    } else if (is_in_doubt) {
      // The count of rows can settle only one doubt.
      if (!is_list()) refuse_lost_row();
      settle_first_row();
    }
    if (is_list()) {
      order_columns();
    } else if (const std::string doubt = lost_row(); !doubt.empty() && expected_rows() != rows_.size()) {
      refuse("{}", doubt);
    }
    return layout_;
  }

 private:
  [[nodiscard]] Cells cells_of(const Line& line) const {
    Cells cells;
    split(line.text, text_.separator, cells);
    return cells;
  }

  [[nodiscard]] bool is_list() const {
    const std::size_t most = hints_.list_columns.size();
    return layout_.columns <= most && layout_.columns + hints_.optional_columns >= most;
  }
  [[nodiscard]] TableHints::Rows expected_rows() const {
    return is_list() ? std::nullopt : hints_.rows(layout_.columns);
  }

  void skip_line() {
    above_ = &rows_.front();
    rows_ = rows_.subspan(1);
  }

  void skip_headings() {
    const std::size_t width = cells_of({text_.sample, 0}).size();
    while (!rows_.empty() && layout_.first_column == 0) {
      if (rows_.size() > 1 && heads_index(rows_[0], rows_[1])) {
        layout_.first_column = 1;
      } else if (!is_heading(rows_[0], width)) {
        return;
      }
      skip_line();
    }
  }

  // A row of data with a slip in it is no heading or title: it must be refused, not skipped.
  [[nodiscard]] bool is_heading(const Line& line, std::size_t width) const {
    Cells cells;
    split(line.text, separator_of(line.text), cells);
    if (std::ranges::all_of(cells, is_number)) return false;  // even if its separator is not the table's
    cells = cells_of(line);
    const auto first = std::ranges::find_if_not(cells, is_missing);
    if (first == cells.end() || is_number(*first)) return false;
    const auto numbers = static_cast<std::size_t>(std::ranges::count_if(cells, is_number));
    if (cells.size() != width) return numbers * 2 <= width;
    return numbers == 0 &&
           (width > 1 || cells[0].find_first_of("+-.0123456789") != 0 || cells[0].find(' ') != npos);
  }

  // pandas and R write the labels of the rows as a first column, which as a rule has no name.
  [[nodiscard]] bool heads_index(const Line& line, const Line& below) const {
    const Cells heading = cells_of(line);
    const Cells row = cells_of(below);
    if (heading.empty() || row.size() < 2 || !is_number(row.back())) return false;
    // R's write.table leaves out the corner, and quotes the labels but not the numbers.
    if (heading.size() + 1 == row.size()) {
      return line.text.starts_with('"') && below.text.starts_with('"') &&
             std::ranges::count(below.text, '"') == 2 && std::ranges::all_of(heading, is_name);
    }
    if (heading.size() != row.size()) return false;
    const CellSpan labels = CellSpan(heading).subspan(1);
    const bool has_no_name = heading[0].empty() || heading[0] == "Unnamed: 0";
    if (std::ranges::all_of(labels, is_name)) return has_no_name;
    if (row[0].empty()) return false;
    if (numbers_columns(labels)) return has_no_name || is_name(heading[0]);
    return has_no_name && labels.size() > 1 && std::ranges::none_of(labels, is_missing) &&
           (row[0] == "0" || row[0] == "1");
  }

  // Numbers that skip or go back show that rows were dropped or sorted.
  void check_index() const {
    if (layout_.first_column == 0) return;
    const std::string_view first = cells_of(rows_.front())[0];
    const std::string_view corner = cells_of(*above_)[0];
    std::optional<std::uint64_t> next = as_label(first);
    Cells cells;
    for (const Line& line : rows_) {
      split(line.text, text_.separator, cells);
      const std::string_view label = cells.empty() ? "" : cells[0];
      if (next ? as_label(label) == (*next)++ : !is_number(label)) continue;
      refuse(
          "line {}, column 1 is {}, as above an index column, but {} in line {} does not count the rows; "
          "write "
          "the missing number, or save the table without an index (in pandas, index=False)",
          above_->number, corner.empty() ? "empty" : quote(corner), quote(label), line.number);
    }
  }

  // The names are in the line above the data, or in a comment there, as numpy.savetxt writes them.
  void read_names() {
    const auto take = [&](const Cells& cells) {
      if (cells.size() >= layout_.columns && cells.size() <= layout_.first_column + layout_.columns)
        names_.assign(cells.end() - static_cast<std::ptrdiff_t>(layout_.columns), cells.end());
    };
    if (above_ != nullptr) take(cells_of(*above_));
    has_names_ = !names_.empty() && !is_title(*above_);
    text_.for_each_line(rows_.front().number, [&](const Line& line) {
      if (!line.is_comment()) return;
      const std::string_view words = trim(line.text, "# \t,;|");
      is_headless_ = is_headless_ || boost::iequals(words, no_heading_mark);
      if (has_names_ || line.number + 1 != rows_.front().number) return;
      Cells cells;
      split(words, words.find(',') != npos ? ',' : text_.separator, cells);
      if (cells.size() != layout_.columns || cells.size() == 1 || !std::ranges::all_of(cells, is_name))
        return;
      take(cells);
      has_names_ = !is_title({words, line.number});
    });
  }

  // "Run 4, day 2" has as many cells as a table of two columns, but does not name them.
  [[nodiscard]] bool is_title(const Line& line) const {
    const auto has_words = [](std::string_view cell) { return cell.find(' ') != npos; };
    const bool is_prose = line.text.find(", ") != npos && rows_.front().text.find(", ") == npos &&
                          std::ranges::any_of(names_, has_words);
    return is_prose || line.number + 1 != rows_.front().number;
  }

  [[nodiscard]] bool may_begin_with_column_numbers() const {
    const Cells first = cells_of(rows_.front());
    if (has_names_ || is_headless_ || first.empty() || !numbers_columns(first)) return false;
    if (is_list() && hints_.counts_from_one) return first[0] == "0";
    // A list may be empty, so that its heading stands alone.
    return is_list() || (rows_.size() > 1 && !counts_throughout(*as_label(first[0])));
  }

  // Whether the cells count up from `next` through the whole table, as numpy.arange fills one.
  [[nodiscard]] bool counts_throughout(std::uint64_t next) const {
    if (next == 0 && std::min(rows_.size(), layout_.columns) < 3) return false;
    return std::ranges::all_of(rows_, [&](const Line& line) {
      return counts_from(std::exchange(next, next + layout_.columns), cells_of(line));
    });
  }

  // The first row cannot be data, or is not written as the rows below it are.
  [[nodiscard]] bool must_begin_with_heading() const {
    if (is_list() && hints_.counts_from_one) return true;
    if (rows_.size() == 1) return false;
    if (rows_[0].text.starts_with('"') && rows_[1].text.find('"') == npos) return true;
    const auto all_below = [&](auto holds) {
      return std::ranges::all_of(
          rows_.subspan(1), [&](const Line& line) { return std::ranges::all_of(cells_of(line), holds); });
    };
    const auto is_bit = [](std::string_view cell) {
      const std::optional<double> number = parse_number(cell);
      return number == 0.0 || number == 1.0;
    };
    return all_below(is_truth) ||
           (hints_.is_binary && !is_bit(cells_of(rows_[0]).back()) && all_below(is_bit));
  }

  void settle_first_row() {
    const TableHints::Rows expected = expected_rows();
    if (expected == rows_.size()) return;
    if (expected == rows_.size() - 1 && cells_of(rows_.front())[0] == "0") return skip_line();
    refuse(
        "line {} numbers the columns, so it could be a heading or data; if it is a heading, remove it (in "
        "pandas, header=False), and if it is data, put the line '# {}' above it",
        rows_.front().number, no_heading_mark);
  }

  // A blank line is a row only of a single column, where a spreadsheet writes an empty cell so.
  [[nodiscard]] bool has_cells(const Line& empty) const {
    if (text_.separator == ' ' && empty.text.size() + 1 == layout_.columns) return true;
    return layout_.columns == 1 || empty.text.find('"') != npos ||
           (text_.separator != ' ' && empty.text.find(text_.separator) != npos);
  }

  // Whether the last line of text could be a row of values that were typed as words.
  [[nodiscard]] bool may_be_values_above() const {
    if (above_ == nullptr || layout_.first_column != 0) return false;
    const Cells cells = cells_of(*above_);
    if (cells.size() != layout_.columns || !std::ranges::all_of(cells, is_name)) return false;
    const Cells before = above_ == text_.lines.data() ? Cells() : cells_of(*std::prev(above_));
    const bool follows_names = before.size() == cells.size() && before[0].find(' ') == npos &&
                               std::prev(above_)->number + 1 == above_->number;
    const bool holds_numbers = std::ranges::all_of(cells, holds_a_number);
    return cells.size() == 1 ? follows_names || holds_numbers : follows_names && holds_numbers;
  }

  // Describes a line that was left out although it may be a row, which would shift the rows below it.
  [[nodiscard]] std::string lost_row() const {
    if (may_be_values_above()) {
      return fmt::format(
          "line {} is {}, which could be a heading or a value; write numbers there, or remove it",
          above_->number, quote(above_->text));
    }
    const std::size_t start = above_ != nullptr ? above_->number : 0;
    if (rows_.back().number - start == rows_.size()) return "";
    std::size_t found = 0;
    bool follows_comment = false;  // spreadsheets write no comments
    text_.for_each_line(rows_.back().number, [&](const Line& line) {
      const bool is_spacing = follows_comment && line.text.empty();
      if (found == 0 && line.number > start && line.is_empty() && !is_spacing && has_cells(line))
        found = line.number;
      follows_comment = is_spacing || line.is_comment();
    });
    if (found == 0) return "";
    return fmt::format(
        "line {} is an empty row, and the rows below it would move up; fill it with numbers, or "
        "remove it",
        found);
  }

  void refuse_lost_row() const {
    if (const std::string doubt = lost_row(); !doubt.empty()) refuse("{}", doubt);
  }

  // Columns that the heading does not name fill the other places in their order.
  void order_columns() {
    std::vector<std::size_t>& order = layout_.order;
    order.assign(names_.size(), npos);
    std::vector<std::size_t> unnamed;
    for (std::size_t column = 0; column < names_.size(); ++column) {
      const auto known = std::ranges::find_if(hints_.list_columns, [&](const auto& names) {
        return std::ranges::any_of(names,
                                   [&](std::string_view name) { return is_called(names_[column], name); });
      });
      if (known == hints_.list_columns.end()) {
        unnamed.push_back(column);
        continue;
      }
      const auto number = static_cast<std::size_t>(known - hints_.list_columns.begin());
      if (number >= order.size()) {
        refuse("the column {} holds the {}, so the list needs {} columns", quote(names_[column]),
               known->front(), number + 1);
      }
      std::size_t& place = order[number];
      if (place != npos) {
        refuse("the columns {} and {} could both be '{}'; rename one", quote(names_[place]),
               quote(names_[column]), known->front());
      }
      place = column;
    }
    for (const std::size_t column : unnamed) *std::ranges::find(order, npos) = column;
  }

  const Text& text_;
  const TableHints& hints_;
  Layout layout_;
  std::span<const Line>& rows_ = layout_.rows;
  const Line* above_ = nullptr;  // the last title or heading
  Cells& names_ = layout_.names;
  bool has_names_ = false;    // `names_` is surely a heading, so the next line is data
  bool is_headless_ = false;  // a comment says that there is no heading
};

}  // namespace

Layout find_layout(const Text& text, const TableHints& hints) { return LayoutFinder(text, hints).run(); }

}  // namespace ranvier::delimited
