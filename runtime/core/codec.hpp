// The one description of where a synapse's bits lie. The packer, the verifier, the engines and the readers
// all go through it. Rows start on a word, and no field straddles one. A word holds whole synapses, unless
// they are *wide*: a synapse of more than 64 bits takes whole words of its own.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"
#include "core/format.hpp"

namespace ranvier::core {

// A synapse's first word, counted from its connection's first, and its lowest bit there.
struct Slot {
  uint64_t word = 0;
  uint32_t bit = 0;
};

// A row is a run of groups. Each has `per_word` synapses in `words_each` words, and one of the two is 1.
class Packing {
 public:
  constexpr explicit Packing(uint32_t synapse_bits)
      : bits_(synapse_bits),
        per_word_(synapse_bits == 0   ? 0
                  : synapse_bits > 64 ? 1
                                      : 64 / synapse_bits),
        words_each_(synapse_bits > 64 ? synapse_bits / 64 : 1) {}

  [[nodiscard]] constexpr uint32_t per_word() const { return per_word_; }
  [[nodiscard]] constexpr uint32_t words_each() const { return words_each_; }

  [[nodiscard]] constexpr uint64_t row_words(uint64_t synapses) const {
    return bits_ == 0 ? 0 : (synapses + per_word_ - 1) / per_word_ * words_each_;
  }
  // How many synapses of a full row end within its first words.
  [[nodiscard]] constexpr uint64_t synapses_in(uint64_t words) const {
    return words / words_each_ * per_word_;
  }
  // Where a row's synapse lies, by its place in the row.
  [[nodiscard]] constexpr Slot slot_of(uint64_t first_word, uint64_t place) const {
    if (bits_ == 0) return {first_word, 0};
    return {first_word + place / per_word_ * words_each_, static_cast<uint32_t>(place % per_word_) * bits_};
  }

  constexpr void advance(Slot& slot) const {
    slot.bit += bits_;
    if (slot.bit + bits_ > 64) slot = {slot.word + words_each_, 0};
  }

 private:
  uint32_t bits_;
  uint32_t per_word_;
  uint32_t words_each_;
};

// Gives a synapse's fields their offsets in turn. In a wide synapse the index has 32 bits to itself, so the
// fields stay where they are if it gets more bits.
class FieldPlacer {
 public:
  constexpr FieldPlacer(uint32_t index_bits, bool is_wide)
      : end_(is_wide && index_bits != 0 ? 32 : index_bits), is_wide_(is_wide) {}

  constexpr uint32_t place(uint32_t width) {
    if (is_wide_ && end_ % 64 + width > 64) end_ = synapse_bits();
    end_ += width;
    return end_ - width;
  }
  [[nodiscard]] constexpr uint32_t synapse_bits() const { return is_wide_ ? (end_ + 63) / 64 * 64 : end_; }

 private:
  uint32_t end_;
  bool is_wide_;
};

constexpr uint64_t low_bits(uint32_t width) { return (uint64_t{1} << width) - 1; }

constexpr int32_t read_field(const Field& field, const uint64_t* words, Slot slot) {
  if (field.width == 0) return field.min;
  const auto bits = static_cast<int>(words[slot.word + field.offset / 64] >> (slot.bit + field.offset % 64));
  return shl(wrap_bits(bits, static_cast<int>(field.width), field.is_signed != 0),
             static_cast<int>(field.shift));
}

// The field's bits in its word of a synapse that starts at bit 0.
constexpr uint64_t encoded(const Field& field, int32_t value) {
  return (static_cast<uint32_t>(value >> field.shift) & low_bits(field.width)) << field.offset % 64;
}

constexpr void write_field(const Field& field, uint64_t* words, Slot slot, int32_t value) {
  if (field.width == 0) return;
  const uint64_t mask = low_bits(field.width) << field.offset % 64 << slot.bit;
  const uint64_t at = slot.word + field.offset / 64;
  words[at] = (words[at] & ~mask) | encoded(field, value) << slot.bit;
}

constexpr bool holds(const Field& field, int32_t value) {
  if (field.is_real != 0)
    return as_float(value) >= as_float(field.min) && as_float(value) <= as_float(field.max);
  return value >= field.min && value <= field.max && (value & low_bits(field.shift)) == 0;
}

// The place of an indexed synapse's target in its core, as a field.
constexpr Field index_field(const Connection& connection) {
  return {.name = {}, .width = connection.index_bits};
}

}  // namespace ranvier::core
