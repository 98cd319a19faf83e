// The bytes that an interrupt has received, on their way to the main loop.
#pragma once

#include <cstdint>

namespace ranvier::board {

template <std::uint32_t Capacity>
class ByteQueue {
 public:
  // Stands where bytes were lost, so that a reader of text does not join what lay around them.
  static constexpr std::uint8_t gap = 0xff;

  // These two are for the interrupt.
  void push(std::uint8_t byte) {
    if (has_lost_) has_lost_ = !append(gap);
    if (has_lost_ || !append(byte)) note_loss();
  }
  void note_loss() { has_lost_ = true; }

  [[nodiscard]] std::uint32_t size() const { return pushed_ - dropped_; }
  [[nodiscard]] bool is_full() const { return size() == Capacity; }
  [[nodiscard]] std::uint8_t operator[](std::uint32_t place) const {
    return bytes_[(dropped_ + place) % Capacity];
  }
  void drop(std::uint32_t count) { dropped_ = dropped_ + count; }

 private:
  static_assert((Capacity & (Capacity - 1)) == 0, "the counts wrap at 2^32");

  bool append(std::uint8_t byte) {
    if (is_full()) return false;
    bytes_[pushed_ % Capacity] = byte;
    pushed_ = pushed_ + 1;
    return true;
  }

  volatile std::uint8_t bytes_[Capacity]{};
  volatile std::uint32_t pushed_ = 0;
  volatile std::uint32_t dropped_ = 0;
  bool has_lost_ = false;
};

}  // namespace ranvier::board
