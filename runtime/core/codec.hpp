// The one description of where a synapse's bits lie. The packer, the verifier, the engines and the readers
// all go through it. Rows start on a word, and no synapse straddles one.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/format.hpp"

namespace ranvier::core {

// A synapse's word, counted from its connection's first, and its lowest bit there.
struct Slot {
  uint64_t word = 0;
  uint32_t bit = 0;
};

class Packing {
 public:
  constexpr explicit Packing(uint32_t synapse_bits)
      : bits_(synapse_bits), per_word_(synapse_bits == 0 ? 0 : 64 / synapse_bits) {}

  [[nodiscard]] constexpr uint32_t per_word() const { return per_word_; }

  [[nodiscard]] constexpr uint64_t row_words(uint64_t synapses) const {
    return bits_ == 0 ? 0 : (synapses + per_word_ - 1) / per_word_;
  }

  constexpr void advance(Slot& slot) const {
    slot.bit += bits_;
    if (slot.bit + bits_ > 64) slot = {slot.word + 1, 0};
  }

 private:
  uint32_t bits_;
  uint32_t per_word_;
};

constexpr uint64_t low_bits(uint32_t width) { return (uint64_t{1} << width) - 1; }

constexpr int32_t read_field(const Field& field, const uint64_t* words, Slot slot) {
  if (field.width == 0) return field.min;
  const auto bits = static_cast<int>(words[slot.word] >> (slot.bit + field.offset));
  return shl(wrap_bits(bits, static_cast<int>(field.width), field.is_signed != 0),
             static_cast<int>(field.shift));
}

// The field's bits in a synapse that starts at bit 0.
constexpr uint64_t encoded(const Field& field, int32_t value) {
  return (static_cast<uint32_t>(value >> field.shift) & low_bits(field.width)) << field.offset;
}

constexpr void write_field(const Field& field, uint64_t* words, Slot slot, int32_t value) {
  if (field.width == 0) return;
  const uint64_t mask = low_bits(field.width) << field.offset << slot.bit;
  words[slot.word] = (words[slot.word] & ~mask) | encoded(field, value) << slot.bit;
}

constexpr bool holds(const Field& field, int32_t value) {
  return value >= field.min && value <= field.max && (value & low_bits(field.shift)) == 0;
}

// The place of an indexed synapse's target in its core, as a field.
constexpr Field index_field(const Connection& connection) {
  return {.name = {}, .width = connection.index_bits};
}

}  // namespace ranvier::core
