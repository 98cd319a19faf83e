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

}  // namespace ranvier::compiler
