// Cuts delimited text into lines and cells.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ranvier::delimited {

using Cells = std::vector<std::string_view>;
inline constexpr auto npos = std::string_view::npos;

struct Line {
  std::string_view text;
  std::size_t number;

  // A comment begins with "# ". The space sets it apart from a spreadsheet's #N/A.
  [[nodiscard]] bool is_comment() const;
  // Whether the line holds nothing but separators and quotes.
  [[nodiscard]] bool is_empty() const;
};

// Takes the first line off a text. Python's csv module may end lines with "\r\r\n" on Windows.
std::string_view take_line(std::string_view& text);

// A table's text, in UTF-8 or UTF-16. The bytes must outlive it.
class Text {
 public:
  explicit Text(std::string_view bytes);
  Text(const Text&) = delete;
  Text& operator=(const Text&) = delete;

  // Visits the lines before line `end`, with the empty ones and the comments.
  template <class Visit>
  void for_each_line(std::size_t end, Visit visit) const {
    std::string_view rest = whole_;
    for (std::size_t number = 1; number < end && !rest.empty(); ++number)
      visit(Line{take_line(rest), number});
  }

  std::vector<Line> lines;  // that are neither empty nor comments
  std::string_view
      sample;            // the line that shows the separator: the last with a digit, since titles come first
  char separator = ';';  // a space stands for any run of blanks

 private:
  std::string decoded_;
  std::string_view whole_;
};

bool is_utf16(std::string_view bytes);
std::string_view trim(std::string_view text, std::string_view padding);
char separator_of(std::string_view line);
// Leaves out quotes, and the empty cells at the end.
void split(std::string_view line, char separator, Cells& cells);
// Also reads true, false and a decimal comma.
std::optional<double> parse_number(std::string_view cell);

}  // namespace ranvier::delimited
