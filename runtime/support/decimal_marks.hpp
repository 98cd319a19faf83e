// Refuses numbers in text whose point or comma could mark decimals or thousands.
#pragma once

#include "support/cells.hpp"
#include "support/text.hpp"

namespace ranvier::delimited {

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

}  // namespace ranvier::delimited
