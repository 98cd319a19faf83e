// The random words of one row and purpose: Philox blocks with rising counters.
#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace ranvier::compiler {

class RandomWords {
 public:
  // The key is inverted, so that wiring shares no numbers with the object's `random` opcode.
  RandomWords(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose)
      : key_(~stream), row_(row), purpose_(purpose) {}

  // Returns the next random words, which are valid until the next call. The size of a batch depends on the
  // processor, but the sequence does not.
  std::span<const std::uint32_t> next();

 private:
  std::uint64_t key_;
  std::uint32_t row_;
  std::uint32_t purpose_;
  std::uint64_t block_ = 0;
  std::array<std::uint32_t, 32> words_{};
};

// The same words, one draw at a time.
class RandomDraws {
 public:
  RandomDraws(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose)
      : words_(stream, row, purpose) {}
  RandomDraws(const RandomDraws&) = delete;
  RandomDraws& operator=(const RandomDraws&) = delete;

  // Uniform between 0 and 1, and never either of them.
  double fraction() { return (word() + 0.5) * 0x1p-32; }

  // Uniform in 0..count-1, without bias, by Lemire's method.
  std::uint32_t below(std::uint32_t count) {
    for (;;) {
      const std::uint64_t scaled = std::uint64_t{word()} * count;
      const auto low = static_cast<std::uint32_t>(scaled);
      if (low >= count || low >= -count % count) return scaled >> 32;
    }
  }

 private:
  std::uint32_t word() {
    if (batch_.empty()) batch_ = words_.next();
    const std::uint32_t first = batch_.front();
    batch_ = batch_.subspan(1);
    return first;
  }

  RandomWords words_;
  std::span<const std::uint32_t> batch_;
};

}  // namespace ranvier::compiler
