#include "support/delimited.hpp"

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <optional>

#include "support/numbers.hpp"

namespace ranvier {
namespace {

using Cells = std::vector<std::string_view>;
constexpr auto npos = std::string_view::npos;

struct Line {
  std::string_view text;
  std::size_t number;
};

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

// Numbers are ASCII, so any other character only needs to stay something that is not a number.
std::string narrow_utf16(std::string_view bytes) {
  const std::size_t low = bytes.starts_with('\xff') ? 0 : 1;
  std::string text;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const bool is_ascii = bytes[i + 1 - low] == 0 && (bytes[i + low] & 0x80) == 0;
    text += is_ascii ? bytes[i + low] : '?';
  }
  return text;
}

std::string_view trim(std::string_view text, std::string_view padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

// Leaves out rows in which every cell is empty, and comments, whose space sets them apart from #N/A.
std::vector<Line> filled_lines(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const auto end = static_cast<std::size_t>(
        std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }) - text.begin());
    const std::string_view line = text.substr(0, end);
    const std::string_view content = trim(line, " \t,;|\"");
    if (!content.empty() && !trim(line, " \t").starts_with("# ") && content != "#")
      lines.push_back({line, number});
    text.remove_prefix(std::min(text.size(), end + (text.substr(end).starts_with("\r\n") ? 2 : 1)));
  }
  return lines;
}

// Titles come first, so the last line is the one to learn from. A space stands for any run of blanks.
char separator_of(std::string_view last_line) {
  std::string unquoted;
  bool quoted = false;
  for (const char c : trim(last_line, " \t")) {
    quoted ^= c == '"';
    if (!quoted) unquoted += c;
  }
  for (const char candidate : {';', '|', '\t', ',', ' '}) {
    if (unquoted.find(candidate) != npos) return candidate;
  }
  return ';';
}

void split(std::string_view line, char separator, Cells& cells) {
  cells.clear();
  bool quoted = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= line.size(); ++i) {
    if (i < line.size()) quoted ^= line[i] == '"';
    if (i < line.size() && (quoted || line[i] != separator)) continue;
    const std::string_view cell = trim(line.substr(start, i - start), " \t\"");
    if (separator != ' ' || !cell.empty()) cells.push_back(cell);
    start = i + 1;
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
}

std::optional<double> parse_number(std::string_view cell) {
  if (cell.starts_with('+') && !cell.starts_with("+-")) cell.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
  if (error == std::errc{} && end == cell.end()) return number;
  if (boost::iequals(cell, "true")) return 1;
  if (boost::iequals(cell, "false")) return 0;
  if (std::ranges::count(cell, ',') != 1) return std::nullopt;
  std::string with_point(cell);
  with_point[cell.find(',')] = '.';
  return parse_number(with_point);
}

// "1,000" and "1.000" are one or a thousand, unless the table's other numbers show which.
class DecimalMarks {
 public:
  template <class Where>
  void note(std::string_view cell, Where where) {
    cell = trim(cell, "+-");
    const std::size_t at = cell.find_first_of(".,");
    has_integer_ = has_integer_ || at == npos;
    if (at == npos) return;
    Use& use = cell[at] == ',' ? comma_ : point_;
    if (use.first.empty()) use.first = fmt::format("{} is {}", where(), quote(cell));
    use.is_decimal = use.is_decimal || at < 1 || at > 3 || cell.size() != at + 4 || cell[0] == '0' ||
                     cell.find_first_not_of("0123456789", at + 1) != npos;
  }

  void check(bool has_semicolons) const {
    if (!comma_.first.empty() && !comma_.is_decimal) {
      refuse("{}, whose comma could mark decimals or thousands", comma_.first);
    }
    // Spreadsheets write semicolons where a comma marks decimals, and a point thousands.
    const bool is_in_doubt = comma_.is_decimal || (has_semicolons && has_integer_);
    if (!point_.first.empty() && !point_.is_decimal && is_in_doubt) {
      refuse("{}, whose point could mark decimals or thousands", point_.first);
    }
  }

 private:
  struct Use {
    std::string first;  // its place and its number
    bool is_decimal = false;
  };

  Use comma_;
  Use point_;
  bool has_integer_ = false;
};

// A row of numbers is no title, even if its separator is not the table's.
bool is_row_of_numbers(std::string_view line) {
  Cells cells;
  split(line, separator_of(line), cells);
  return std::ranges::all_of(cells, [](std::string_view cell) { return parse_number(cell).has_value(); });
}

// As a spreadsheet or a statistics package writes a value that it does not have.
bool marks_a_gap(std::string_view cell) {
  const bool is_error =
      cell.starts_with('#') && cell.size() > 1 && cell.find_first_not_of("#/!?0ADEFILMNRSUVP") == npos;
  return is_error || std::ranges::any_of(std::array{"na", "n/a", "null", "none"},
                                         [&](const char* word) { return boost::iequals(cell, word); });
}

// A row of data with a slip in it is no heading: it must be refused, not skipped.
bool is_heading(const Cells& cells, std::size_t columns) {
  if (std::ranges::all_of(cells, marks_a_gap)) return false;
  const auto numbers = static_cast<std::size_t>(
      std::ranges::count_if(cells, [](std::string_view cell) { return parse_number(cell).has_value(); }));
  const auto starts_as_number = [](std::string_view cell) {
    return cell.find_first_of("+-.0123456789") == 0;
  };
  if (cells.size() != columns) return numbers < cells.size() && numbers * 2 <= columns;
  return numbers == 0 && (columns > 1 || !starts_as_number(cells[0]) || cells[0].find(' ') != npos);
}

// pandas and R write a first column with no name, whose cells count the rows from 0 or from 1.
bool starts_indexed_table(const Cells& heading, std::span<const Line> below, char separator) {
  if (heading.size() < 2 || !heading[0].empty() || below.empty()) return false;
  Cells cells;
  for (std::size_t row = 0, first = 0; row < below.size(); ++row) {
    split(below[row].text, separator, cells);
    if (cells.size() != heading.size()) return false;
    if (row == 0 && cells[0] == "1") first = 1;
    if (cells[0] != std::to_string(first + row)) return false;
  }
  return true;
}

bool counts_from(std::int64_t first, const Cells& cells) {
  return std::ranges::all_of(cells, [&](std::string_view cell) { return cell == std::to_string(first++); });
}

// As pandas names its columns, or a person numbers them. Data may begin with a short count, or hold more
// counts.
bool may_number_columns(const Cells& cells, std::string_view next_line, char separator) {
  Cells next;
  split(next_line, separator, next);
  std::int64_t next_first = 0;
  if (!next.empty()) std::from_chars(next[0].begin(), next[0].end(), next_first);
  if (next_first < INT32_MAX && counts_from(next_first, next)) return false;
  const bool is_above_reals =
      std::ranges::all_of(next, [](std::string_view cell) { return cell.find_first_of(".,") != npos; });
  return (cells.size() >= (is_above_reals ? 2 : 3) && counts_from(0, cells)) ||
         (cells.size() >= 5 && counts_from(1, cells));
}

}  // namespace

void check_text_start(std::string_view start, std::uint64_t length) {
  constexpr std::uint64_t most_bytes = 1 << 30;
  if (start.starts_with("PK\x03\x04")) {
    refuse("it is a zip archive, such as .npz or .xlsx; save one array as .npy or CSV");
  }
  if (!is_utf16(start) && start.find('\0') != npos) refuse("it is neither a .npy file nor text");
  if (length > most_bytes) refuse("it is past the limit of {} bytes of text; save it as .npy", most_bytes);
}

template <class T>
BasicTensor<T> parse_delimited(std::string_view bytes, Height height) {
  check_text_start(bytes, bytes.size());
  if (is_utf16(bytes)) return parse_delimited<T>(narrow_utf16(bytes), height);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.remove_prefix(3);
  const std::vector<Line> lines = filled_lines(bytes);
  if (lines.empty()) refuse("it holds no numbers");

  const auto numbered = std::find_if(lines.rbegin(), lines.rend(), [](const Line& line) {
    return line.text.find_first_of("0123456789") != npos;
  });
  const std::string_view last = (numbered != lines.rend() ? *numbered : lines.back()).text;
  const char separator = separator_of(last);
  Cells cells;
  split(last, separator, cells);
  const std::size_t last_length = cells.size();
  std::span<const Line> rows = lines;
  std::size_t first_column = 0;
  bool has_heading = false;
  for (; !rows.empty() && first_column == 0; rows = rows.subspan(1)) {
    split(rows.front().text, separator, cells);
    if (starts_indexed_table(cells, rows.subspan(1), separator)) {
      first_column = 1;
    } else if (!is_heading(cells, last_length) || is_row_of_numbers(rows.front().text)) {
      break;
    }
    has_heading = cells.size() == last_length;
  }
  if (rows.empty()) {
    refuse("it holds no row of numbers; line {} is {}", lines.back().number, quote(lines.back().text));
  }

  if (height == Height::any && !has_heading && rows.size() > 1 &&
      may_number_columns(cells, rows[1].text, separator)) {
    refuse(
        "line {} counts the columns, so it could be a heading or data; remove it, or put a row of names "
        "above it",
        rows[0].number);
  }

  const std::size_t columns = cells.size();
  DecimalMarks marks;
  BasicTensor<T> tensor{{rows.size(), columns - first_column}, {}};
  for (const Line& line : rows) {
    split(line.text, separator, cells);
    if (cells.size() != columns) {
      refuse("line {} has {} values, but line {} has {}", line.number, cells.size(), rows.front().number,
             columns);
    }
    for (std::size_t column = first_column; column < columns; ++column) {
      const std::string_view cell = cells[column];
      const auto where = [&] { return fmt::format("line {}, column {}", line.number, column + 1); };
      const std::optional<double> number = parse_number(cell);
      if (!number) refuse("{} is {}, not a number", where(), cell.empty() ? "empty" : quote(cell));
      marks.note(cell, where);
      tensor.values.push_back(convert_number<T>(*number, where));
    }
  }
  marks.check(last.find(';') != npos);
  if (tensor.shape[1] == 1) tensor.shape.pop_back();
  return tensor;
}

template Tensor parse_delimited(std::string_view, Height);
template RealTensor parse_delimited(std::string_view, Height);
template BasicTensor<float> parse_delimited(std::string_view, Height);

}  // namespace ranvier
