// Reads a list of events from a .npy file or from text.
#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <cctype>

#include "session/event_list.hpp"
#include "support/npy.hpp"
#include "support/table_layout.hpp"
#include "support/tensor.hpp"

namespace ranvier {
namespace {

TableHints event_table_hints() {
  return {.list_columns = {{"step", "steps", "timestep", "tick", "t", "time", "times", "timestamp"},
                           {"neuron", "neurons", "source", "sender", "senders", "unit", "cell", "channel",
                            "id", "i", "index"},
                           {"payload", "payloads", "value", "amplitude", "weight"}},
          .optional_columns = 1,
          .counts_from_one = true};
}

// Whether a word of the name is a unit of time, as in "t_ms" and "time (s)".
bool names_time_unit(std::string_view name) {
  constexpr std::array units{"s",  "sec", "secs", "seconds", "ms",           "msec", "milliseconds",
                             "us", "µs",  "μs",   "usec",    "microseconds", "ns"};
  const auto ends_word = [](unsigned char c) { return c < 0x80 && std::isalpha(c) == 0; };
  while (!name.empty()) {
    const std::string_view word(name.begin(), std::ranges::find_if(name, ends_word));
    if (std::ranges::any_of(units, [&](const char* unit) { return boost::iequals(word, unit); })) return true;
    name.remove_prefix(std::min(name.size(), word.size() + 1));
  }
  return false;
}

// numpy writes an empty list as an empty file, and pandas as a heading alone.
bool is_empty_list(const delimited::Text& text, const TableHints& hints) {
  if (text.lines.empty()) return true;
  if (text.sample.find_first_of("0123456789") != delimited::npos) return false;
  delimited::Cells cells;
  delimited::split(text.sample, text.separator, cells);
  const auto has_column = [&](const std::vector<std::string_view>& names) {
    return std::ranges::find_first_of(cells, names, [](std::string_view cell, std::string_view name) {
             return boost::iequals(cell, name);
           }) != cells.end();
  };
  return has_column(hints.list_columns[0]) && has_column(hints.list_columns[1]);
}

EventList parse_event_text(std::string_view bytes, const EventChecker& checker) {
  check_text_start(bytes, bytes.size());
  const TableHints hints = event_table_hints();
  const delimited::Text text(bytes);
  if (is_empty_list(text, hints)) return {};
  const delimited::Layout layout = delimited::find_layout(text, hints);
  if (!layout.order.empty() && names_time_unit(layout.names[layout.order[0]])) {
    refuse(
        "the column {} holds times, but an event needs its step; divide by the length of a step, round, and "
        "name "
        "the column 'step'",
        quote(layout.names[layout.order[0]]));
  }
  return checker.check(delimited::read_numbers<double>(text, layout),
                       [&](std::size_t index) { return fmt::format("line {}", layout.rows[index].number); });
}

}  // namespace

std::vector<InputEvent> read_input_events(const Image& image, const std::string& input,
                                          const std::filesystem::path& file) {
  const EventChecker checker(image, input);
  const std::string bytes = read_array_bytes(file);
  return at_place(file.string(), [&] {
    return bytes.starts_with(npy_magic) ? checker.check(parse_npy<double>(bytes))
                                        : parse_event_text(bytes, checker);
  });
}

}  // namespace ranvier
