// What the vector interpreter works on: blocks of lanes, planes of synapses' fields, and rings of sums.
#pragma once

#include <cstdint>

#include "core/arithmetic.hpp"

namespace ranvier::kernels {

// The widest vector has so many lanes. They fill a cache line.
constexpr int strip_lanes = 16;
// A program runs on up to so many lanes at a time.
constexpr int most_chunk_lanes = 256;

// The numbers of a block's sources, targets or synapses. A list must be padded.
struct LaneAxis {
  std::uint32_t first = 0;
  std::uint32_t stride = 0;                          // from a lane to the next in its strip
  std::uint32_t strip_pitch = stride * strip_lanes;  // from a strip to the next
  const std::uint32_t* list = nullptr;               // if not null, it has the numbers

  std::uint32_t operator[](std::uint32_t lane) const {
    return list != nullptr ? list[lane]
                           : first + lane / strip_lanes * strip_pitch + lane % strip_lanes * stride;
  }
  [[nodiscard]] bool is_same() const { return list == nullptr && stride == 0; }
  [[nodiscard]] bool is_run() const { return stride == 1 && strip_pitch == strip_lanes; }
  // Leaves out whole strips.
  void skip(std::uint32_t lanes) {
    first += lanes / strip_lanes * strip_pitch;
    if (list != nullptr) list += lanes;
  }
};

struct LaneBlock {
  int count = 0;
  LaneAxis source = {}, target = {}, synapse = {}, ordinal = {};
  const int* sums = nullptr;        // what a finish hook takes
  int* emitted = nullptr;           // if not null, it gets what the lanes emit
  std::uint32_t* spikes = nullptr;  // if not null, it gets the targets that emit other than 0

  // Leaves out whole strips.
  void skip(int lanes) {
    count -= lanes;
    source.skip(lanes), target.skip(lanes), synapse.skip(lanes), ordinal.skip(lanes);
    if (sums != nullptr) sums += lanes;
    if (emitted != nullptr) emitted += lanes;
  }
};

// One field of all of a connection's synapses, as codes of 8, 16 or 32 bits. A value is its code << shift.
struct Plane {
  void* codes = nullptr;
  int width = 0;
  int shift = 0;
  bool is_signed = true;

  [[nodiscard]] int bytes() const { return width <= 8 ? 1 : width <= 16 ? 2 : 4; }
  [[nodiscard]] core::I64 greatest_size() const {
    return core::I64{1} << core::min(width + shift - (is_signed ? 1 : 0), 31);
  }

  // Calls use(codes), with their type.
  template <class Use>
  [[gnu::always_inline]] auto with_codes(Use use) const {
    if (width > 16) return use(static_cast<std::int32_t*>(codes));
    if (width > 8)
      return is_signed ? use(static_cast<std::int16_t*>(codes)) : use(static_cast<std::uint16_t*>(codes));
    return is_signed ? use(static_cast<std::int8_t*>(codes)) : use(static_cast<std::uint8_t*>(codes));
  }
  [[nodiscard]] int get(std::uint32_t synapse) const {
    return with_codes([&](const auto* all) { return core::shl(all[synapse], shift); });
  }
  void set(std::uint32_t synapse, int value) const {
    with_codes([&]<class Code>(Code* all) {
      all[synapse] = static_cast<Code>(core::wrap_bits(value >> shift, width, is_signed));
    });
  }
};

// A ring of sums, in which a target's for each further step of delay lies a row of targets later.
struct Sums {
  int* sums;
  std::uint32_t first;  // where those of the shortest delay start
  std::uint32_t size;
  int* carries;       // laid out alike, or null
  bool* has_carried;  // it is set when they change

  template <bool MayWrap = true, bool MayCarry = true>
  [[gnu::always_inline]] void add(std::uint32_t offset, core::I64 term) const {
    const std::uint32_t ahead = first + offset, at = MayWrap && ahead >= size ? ahead - size : ahead;
    const int before = sums[at], low = static_cast<int>(term);
    int after = 0;
    const bool has_wrapped = __builtin_add_overflow(before, low, &after);
    sums[at] = after;
    if (!MayCarry || __builtin_expect(!has_wrapped && low == term, 1) || carries == nullptr) return;
    carries[at] = core::add(carries[at], core::carry_of(before, term));
    *has_carried = true;
  }
};

// Some rows of a matrix, each times a payload. Row r has the synapses of `columns`, plus r * pitch.
struct RowList {
  Plane weights;
  std::uint32_t pitch;
  LaneAxis columns;  // of stride 1
  const std::uint32_t* rows;
  const int* payloads;  // or null, if each is 1
  std::uint32_t count;
};

}  // namespace ranvier::kernels
