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
  if (cell.starts_with('+')) cell.remove_prefix(1);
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

// "1,000" is one or a thousand.
bool has_ambiguous_comma(std::string_view cell) {
  cell = trim(cell, "+-");
  const std::size_t comma = cell.find(',');
  return comma >= 1 && comma <= 3 && cell.size() == comma + 4 && cell[0] != '0' &&
         cell.find_first_not_of("0123456789,") == npos;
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

// pandas writes its index as a first column with no name, whose cells count the rows.
bool starts_indexed_table(const Cells& heading, std::span<const Line> below, char separator) {
  if (heading.size() < 2 || !heading[0].empty() || below.empty()) return false;
  Cells cells;
  for (std::size_t row = 0; row < below.size(); ++row) {
    split(below[row].text, separator, cells);
    if (cells.size() != heading.size() || cells[0] != std::to_string(row)) return false;
  }
  return true;
}

}  // namespace

template <class T>
BasicTensor<T> parse_delimited(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) {
    return parse_delimited<T>(narrow_utf16(bytes));
  }
  if (bytes.starts_with("PK\x03\x04")) {
    refuse("it is a zip archive, such as .npz or .xlsx; save one array as .npy or CSV");
  }
  if (bytes.find('\0') != npos) refuse("it is neither a .npy file nor text");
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
  for (; !rows.empty() && first_column == 0; rows = rows.subspan(1)) {
    split(rows.front().text, separator, cells);
    if (starts_indexed_table(cells, rows.subspan(1), separator)) {
      first_column = 1;
    } else if (!is_heading(cells, last_length)) {
      break;
    }
  }
  if (rows.empty()) {
    refuse("it holds no row of numbers; line {} is {}", lines.back().number, quote(lines.back().text));
  }

  const std::size_t columns = cells.size();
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
      if (has_ambiguous_comma(cell)) {
        refuse("{} is {}, whose comma could mark decimals or thousands", where(), quote(cell));
      }
      tensor.values.push_back(convert_number<T>(*number, where));
    }
  }
  if (tensor.shape[1] == 1) tensor.shape.pop_back();
  return tensor;
}

template Tensor parse_delimited(std::string_view);
template RealTensor parse_delimited(std::string_view);
template BasicTensor<float> parse_delimited(std::string_view);

}  // namespace ranvier
