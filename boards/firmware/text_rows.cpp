#include "firmware/text_rows.hpp"

#include <utility>

namespace ranvier::board {
namespace {

bool is_separator(std::uint8_t byte) { return byte == ',' || byte == ' ' || byte == '\t'; }

void send_number(Peripherals& peripherals, std::int64_t number, char after) {
  std::array<char, 24> text{};
  char* const end = std::to_chars(text.data(), text.data() + text.size() - 1, number).ptr;
  *end = after;
  peripherals.send_to_stream(std::as_bytes(std::span(text.data(), end + 1)));
}

}  // namespace

void RowReader::open(StreamQueue& queue) {
  queue_ = &queue;
  queue.drop(queue.size());
  is_in_a_line_ = true;
}

void RowReader::read(std::span<int32_t> row, int32_t least, int32_t greatest) {
  // Only what is here now counts, so that a flood of bad lines cannot hold up the step.
  for (uint32_t length = 0, left = queue_->size(); length < left;) {
    const std::uint8_t byte = (*queue_)[length];
    const bool ends_line = byte == '\n' || byte == '\r';
    if (!ends_line && ++length < core::stream_line_bytes) continue;
    const bool is_whole = !std::exchange(is_in_a_line_, !ends_line) && ends_line;
    const bool is_row = is_whole && parse(length, row, least, greatest);
    const uint32_t used = std::exchange(length, 0) + (ends_line ? 1 : 0);
    queue_->drop(used);
    left -= used;
    if (is_row) return;
  }
  std::ranges::fill(row, 0);
}

bool RowReader::parse(uint32_t length, std::span<int32_t> row, int32_t least, int32_t greatest) const {
  const StreamQueue& line = *queue_;
  std::size_t count = 0;
  for (uint32_t at = 0; at < length;) {
    if (is_separator(line[at])) {
      ++at;
      continue;
    }
    std::array<char, 12> word{};
    char* end = word.data();
    while (at < length && !is_separator(line[at]) && end != word.data() + word.size())
      *end++ = static_cast<char>(line[at++]);
    int32_t number = 0;
    const std::from_chars_result parsed = std::from_chars(word.data(), end, number);
    if (parsed.ec != std::errc{} || parsed.ptr != end || end == word.data() + word.size() || number < least ||
        number > greatest || count == row.size())
      return false;
    row[count++] = number;
  }
  return count == row.size();
}

void send_row(Peripherals& peripherals, uint64_t step, std::span<const int32_t> row) {
  send_number(peripherals, static_cast<std::int64_t>(step), ',');
  for (const int32_t& value : row) send_number(peripherals, value, &value == &row.back() ? '\n' : ',');
}

}  // namespace ranvier::board
