// Events in delimited text, which is read line by line.
#include <charconv>
#include <memory>

#include "event_fields.hpp"
#include "events.hpp"
#include "support/cells.hpp"
#include "support/delimited.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

// Cuts text into lines, holding only a piece of it.
class LineReader {
 public:
  explicit LineReader(const Bytes& bytes) : read_(bytes.open(0)) {}

  // The line is valid until the next call.
  std::optional<delimited::Line> next() {
    // A line is whole only once the bytes after it have been read, since "\r\r\n" is one ending.
    for (;;) {
      std::string_view after = rest_;
      const std::string_view line = delimited::take_line(after);
      if (is_at_end_ && rest_.empty()) return std::nullopt;
      if (is_at_end_ || after.size() > 2) {
        rest_ = after;
        return delimited::Line{++number_ == 1 && line.starts_with("\xef\xbb\xbf") ? line.substr(3) : line,
                               number_};
      }
      if (rest_.size() > piece_bytes) refuse("line {} is too long for an event", number_ + 1);
      const std::string piece = read_(1 << 16);
      is_at_end_ = piece.empty();
      rest_ = buffer_ = std::string(rest_) + piece;
    }
  }

 private:
  Bytes::Reader read_;
  std::string buffer_;
  std::string_view rest_;
  std::size_t number_ = 0;
  bool is_at_end_ = false;
};

struct TableTop {
  std::vector<std::string> names;  // of the heading that has x and t, if there is one
  EventFields fields;
  std::size_t first_row = SIZE_MAX;  // the number of its line
  std::size_t columns = 0;
  char separator = ',';
  bool has_text_above = false;
  bool may_number_columns = false;
};

bool is_remark(const delimited::Line& line) {
  return line.is_empty() || line.is_comment() || line.text.starts_with('%');
}

void take_heading(TableTop& top, const delimited::Cells& cells, const std::string& time_unit) {
  EventFields fields;
  for (const std::string_view cell : cells) fields.push_back(EventField::named(cell, time_unit));
  if (count_role(fields, EventField::x) != 0 && count_role(fields, EventField::t) != 0) {
    top.fields = std::move(fields);
    top.names.assign(cells.begin(), cells.end());
    // pandas writes the numbers of the rows first.
    if (top.names[0] == "Unnamed: 0" || top.names[0] == "index") top.names[0].clear();
    return;
  }
  for (std::size_t i = 0; i < cells.size() && cells.size() == top.fields.size(); ++i) {
    const std::string_view unit = delimited::trim(cells[i], "()[]");  // in a line of units under the names
    if (top.fields[i] && top.fields[i]->role() == EventField::t && is_time_unit(unit))
      top.fields[i] = EventField::named(fmt::format("t [{}]", unit), time_unit);
  }
}

TableTop read_top(std::string_view text, const std::string& time_unit) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  TableTop top;
  delimited::Cells cells;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const delimited::Line line{delimited::take_line(text), number};
    const std::string_view words =
        is_remark(line) || line.text.starts_with('#') ? delimited::trim(line.text, "#% \t") : line.text;
    top.separator = delimited::separator_of(words);
    delimited::split(words, top.separator, cells);
    const auto numbers = static_cast<std::size_t>(std::ranges::count_if(
        cells, [](std::string_view cell) { return delimited::parse_number(cell).has_value(); }));
    // Under a heading, a row with a slip in it must be refused, not skipped.
    if (is_remark(line) || numbers == 0 || (top.names.empty() && numbers != cells.size())) {
      take_heading(top, cells, time_unit);
      top.has_text_above = top.has_text_above || !line.is_empty();
      continue;
    }
    top.first_row = number;
    top.columns = cells.size();
    top.may_number_columns =
        cells == delimited::Cells{"0", "1", "2", "3"} || cells == delimited::Cells{"1", "2", "3", "4"};
    // R's write.table leaves out the corner above the labels of the rows.
    if (!top.names.empty() && cells.size() == top.names.size() + 1 && line.text.starts_with('"')) {
      top.names.emplace(top.names.begin());
      top.fields.emplace(top.fields.begin());
    }
    break;
  }
  return top;
}

// "1,000", and "1.000" between semicolons, are a thousand in some countries.
bool may_group_thousands(std::string_view cell, char separator) {
  cell = delimited::trim(cell, "+-");
  const std::size_t at = cell.find_first_of(separator == ';' ? ".," : ",");
  return at >= 1 && at <= 3 && cell.size() == at + 4 && cell[0] != '0';
}

std::int64_t parse_cell(std::string_view cell, const EventField& field, char separator, std::uint64_t event) {
  std::int64_t whole = 0;
  const auto [end, error] = std::from_chars(cell.begin(), cell.end(), whole);
  if (error == std::errc{} && end == cell.end()) return field.convert(whole, event);
  const std::optional<double> number = delimited::parse_number(cell);
  if (!number) refuse("it is {}, not a number", cell.empty() ? "empty" : quote(cell));
  if (!field.takes_fractions() && may_group_thousands(cell, separator))
    refuse("it is {}, whose mark could be of decimals or thousands", quote(cell));
  return field.convert(*number, event);
}

void add_row(const TableTop& top, const delimited::Line& line, delimited::Cells& cells, std::uint64_t event,
             Events& batch) {
  delimited::split(line.text, top.separator, cells);
  if (cells.size() > top.fields.size())
    refuse("line {} has {} values, but the table has {} columns", line.number, cells.size(),
           top.fields.size());
  cells.resize(top.fields.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (!top.fields[i]) continue;
    try {
      top.fields[i]->column(batch).push_back(parse_cell(cells[i], *top.fields[i], top.separator, event));
    } catch (const InputError& error) {
      refuse("line {}, column {}: {}", line.number, i + 1, error.what());
    }
  }
}

EventStream stream_lines(const Bytes& bytes, const TableTop& top) {
  return {[=]() -> EventStream::Reader {
    return
        [top, lines = std::make_shared<LineReader>(bytes), event = std::uint64_t{0}](Events& batch) mutable {
          delimited::Cells cells;
          while (batch.t.size() < batch_events) {
            const std::optional<delimited::Line> line = lines->next();
            if (!line) break;
            if (line->number >= top.first_row && !is_remark(*line))
              add_row(top, *line, cells, event++, batch);
          }
          return !batch.t.empty();
        };
  }};
}

Bytes as_utf8(const Bytes& bytes) {
  const std::string whole = bytes.whole();
  std::string text;
  delimited::Text(whole).for_each_line(SIZE_MAX,
                                       [&](const delimited::Line& line) { text.append(line.text) += '\n'; });
  return Bytes::of_text(std::move(text));
}

}  // namespace

std::vector<std::vector<std::string_view>> event_list_columns() {
  return {{"x"}, {"y"}, {"t", "time", "timestamp", "ts"}, {"p", "pol", "polarity"}};
}

std::optional<EventStream> table_events(const Bytes& bytes, const EventHints& hints) {
  using enum EventField::Role;
  const std::string start = bytes.start(1 << 16);
  if (delimited::is_utf16(start)) {
    check_text_start(start, bytes.size);
    return table_events(as_utf8(bytes), hints);
  }
  TableTop top = read_top(start, hints.time_unit);
  const auto roles = std::array{x, y, t, p};
  const auto count_of = [&](EventField::Role role) { return count_role(top.fields, role); };
  const std::size_t columns = top.names.size() - std::ranges::count(top.names, "");
  const auto known = static_cast<std::size_t>(std::ranges::count(roles, 1, count_of));
  const bool has_role_twice = std::ranges::any_of(roles, [&](auto role) { return count_of(role) > 1; });
  const bool is_whole = known == 4 && columns == 4;
  if (columns != 0 && columns == hints.row_size && !is_whole) return std::nullopt;
  // In a table of four columns, the unnamed columns take the remaining roles in order.
  if (is_whole || (columns != 0 && columns != 4 && !has_role_twice)) {
    check_fields(top.fields, top.names);
    if (top.first_row == SIZE_MAX && bytes.size > start.size())
      refuse("no row of numbers follows its heading");
    return stream_lines(bytes, top);
  }
  if (!hints.takes_unnamed || top.columns != 4) return std::nullopt;
  if (bytes.size > piece_bytes && !top.has_text_above && !top.may_number_columns) {
    top.fields = EventField::in_usual_order(hints.time_unit);
    return stream_lines(bytes, top);
  }
  check_text_start(start, bytes.size);
  const RealTensor table = parse_delimited<double>(bytes.whole(), {.list_columns = event_list_columns()});
  if (table.shape.size() != 2 || table.shape[1] != 4) return std::nullopt;  // its first column was an index
  return stream_of(from_columns(table, hints.time_unit));
}

}  // namespace ranvier::nir
