// The loops that add rows of synapses to sums, each made for a layout of SynMem.
#pragma once

#include <array>

#include "core/codec.hpp"

namespace ranvier::board {

// The sums of consecutive targets, for one delay.
struct Sums {
  void add(std::uint32_t target, core::I64 term) const {
    const core::U64 total = static_cast<core::U64>(term) + static_cast<core::U64>(core::I64{sums[target]});
    sums[target] = static_cast<std::int32_t>(total);
    note_carry(sums + target, total);
  }

  // `total` is the exact value of a sum that has just been stored. It seldom needs more than 32 bits.
  void note_carry(const std::int32_t* sum, core::U64 total) const {
    const auto high = static_cast<std::int32_t>(total >> 32);
    const std::int32_t sign = static_cast<std::int32_t>(total) >> 31;
    if (high == sign || carries == nullptr) [[likely]]
      return;
    carries[sum - sums] = core::add(carries[sum - sums], core::mul(core::sub(high, sign), carry_factor));
  }

  std::int32_t* sums;
  std::int32_t* carries;  // null if the DA has none
  std::int32_t carry_factor;
};

// Dense rows whose synapses are plain integers, each with what its weights are multiplied by.
template <std::size_t Count>
struct ScaledRows {
  std::array<const void*, Count> rows;
  std::array<std::int32_t, Count> factors;
};

// Adds several rows at once, which loads and stores each sum once for all of them. A sum and its carries
// together are the exact total, so the terms may be added up first.
template <class Weight, bool HasCarries, std::size_t Count>
[[gnu::noinline]] void add_plain_rows(const ScaledRows<Count>& given, std::uint32_t length, const Sums& to) {
  using Stored [[gnu::may_alias]] = Weight;
  using Total = std::conditional_t<HasCarries, core::U64, std::uint32_t>;
  ScaledRows<Count> scaled = given;
  std::int32_t* sum = to.sums;
  for (const std::int32_t* const end = sum + length; sum != end; ++sum) {
    auto total = static_cast<Total>(core::I64{*sum});
#pragma GCC unroll 4
    for (std::size_t k = 0; k < Count; ++k) {
      const auto* weight = static_cast<const Stored*>(scaled.rows[k]);
      total += static_cast<Total>(core::I64{*weight} * scaled.factors[k]);
      scaled.rows[k] = weight + 1;
    }
    *sum = static_cast<std::int32_t>(total);
    if constexpr (HasCarries) to.note_carry(sum, total);
  }
}

// Takes a field from the low bits of a number, where a synapse of at most 32 bits lies.
struct NarrowField {
  NarrowField() = default;
  // The value is shifted left by `further_shift` too.
  explicit NarrowField(const core::Field& field, std::uint32_t further_shift = 0) {
    if (field.width == 0) {
      constant = core::shl(field.min, static_cast<int>(further_shift));
      return;
    }
    left = 32 - field.offset - field.width;
    right = 32 - field.width;
    mask = static_cast<std::int32_t>(field.is_signed != 0 ? core::none : core::low_bits(field.width));
    scale = core::shl(1, static_cast<int>(field.shift + further_shift));
  }

  [[nodiscard]] std::int32_t of(std::uint32_t bits) const {
    return core::add(core::mul(static_cast<std::int32_t>(bits << left) >> right & mask, scale), constant);
  }

  std::uint32_t left = 0;
  std::uint32_t right = 0;
  std::int32_t mask = 0;
  std::int32_t scale = 0;
  std::int32_t constant = 0;
};

// Calls visit(bits) for each synapse of a row, with the synapse in the low bits. It has at most 32.
template <class Visit>
void for_each_narrow(const std::uint64_t* words, std::uint32_t synapses, std::uint32_t synapse_bits,
                     Visit visit) {
  // Synapses without bits have no words either.
  const std::uint32_t per_word = synapse_bits == 0 ? synapses : 64 / synapse_bits;
  const std::uint32_t bits = std::max<std::uint32_t>(synapse_bits, 1);
  while (synapses != 0) {
    const std::uint64_t word = synapse_bits == 0 ? 0 : *words++;
    auto low = static_cast<std::uint32_t>(word);
    auto high = static_cast<std::uint32_t>(word >> 32);
    std::uint32_t left = std::min(synapses, per_word);
    synapses -= left;
    do {
      visit(low);
      low = low >> 1 >> (bits - 1) | high << (32 - bits);
      high = high >> 1 >> (bits - 1);
    } while (--left != 0);
  }
}

}  // namespace ranvier::board
