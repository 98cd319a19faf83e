#include "support/delimited.hpp"

#include "support/numbers.hpp"
#include "support/table_layout.hpp"

namespace ranvier::delimited {
namespace {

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

}  // namespace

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
