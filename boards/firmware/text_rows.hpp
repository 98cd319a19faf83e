// Rows of integers as lines of text on a serial stream.
#pragma once

#include "firmware/peripherals.hpp"

namespace ranvier::board {

class RowReader {
 public:
  // The stream may be in the middle of a line, so all up to the next line's end is skipped.
  void open(StreamQueue& queue);

  // Fills the row from the next line that holds so many integers in least..greatest. Other lines are dropped.
  // If none is left, the row is all 0.
  void read(std::span<int32_t> row, int32_t least, int32_t greatest);

 private:
  [[nodiscard]] bool parse(uint32_t length, std::span<int32_t> row, int32_t least, int32_t greatest) const;

  StreamQueue* queue_ = nullptr;
  bool is_in_a_line_ = false;  // whose start was lost
};

// Sends "STEP,VALUE,VALUE...".
void send_row(Peripherals& peripherals, uint64_t step, std::span<const int32_t> row);

}  // namespace ranvier::board
