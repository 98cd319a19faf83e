#include "support/delimited.hpp"

#include "support/decimal_marks.hpp"
#include "support/numbers.hpp"
#include "support/table_layout.hpp"

namespace ranvier::delimited {

template <class T>
BasicTensor<T> read_numbers(const Text& text, const Layout& layout) {
  const std::size_t width = layout.first_column + layout.columns;
  Cells cells;
  DecimalMarks marks;
  BasicTensor<T> tensor{{layout.rows.size(), layout.columns}, {}};
  for (const Line& line : layout.rows) {
    split(line.text, text.separator, cells);
    if (cells.size() != width) {
      refuse("line {} has {} values, but line {} has {}", line.number, cells.size(),
             layout.rows.front().number, width);
    }
    for (std::size_t i = 0; i < layout.columns; ++i) {
      const std::size_t column = layout.first_column + (layout.order.empty() ? i : layout.order[i]);
      const std::string_view cell = cells[column];
      const auto where = [&] { return fmt::format("line {}, column {}", line.number, column + 1); };
      const std::optional<double> number = parse_number(cell);
      if (!number) refuse("{} is {}, not a number", where(), cell.empty() ? "empty" : quote(cell));
      marks.note(cell, where);
      tensor.values.push_back(convert_number<T>(*number, where));
    }
  }
  marks.check(text.sample.find(';') != npos);
  if (layout.columns == 1) tensor.shape.pop_back();
  return tensor;
}

template RealTensor read_numbers(const Text&, const Layout&);

}  // namespace ranvier::delimited

namespace ranvier {

void check_text_start(std::string_view start, std::uint64_t length) {
  constexpr std::uint64_t most_bytes = 1 << 30;
  if (start.starts_with("PK\x03\x04")) {
    refuse("it is a zip archive, such as .npz or .xlsx; save one array as .npy or CSV");
  }
  if (!delimited::is_utf16(start) && start.find('\0') != delimited::npos)
    refuse("it is neither a .npy file nor text");
  if (length > most_bytes) refuse("it is past the limit of {} bytes of text; save it as .npy", most_bytes);
}

template <class T>
BasicTensor<T> parse_delimited(std::string_view bytes, const TableHints& hints) {
  check_text_start(bytes, bytes.size());
  const delimited::Text text(bytes);
  return delimited::read_numbers<T>(text, delimited::find_layout(text, hints));
}

template Tensor parse_delimited(std::string_view, const TableHints&);
template RealTensor parse_delimited(std::string_view, const TableHints&);
template BasicTensor<float> parse_delimited(std::string_view, const TableHints&);

}  // namespace ranvier
