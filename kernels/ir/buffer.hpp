// A buffer of the step IR: an array with named axes, in one of a target's memory spaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/format.hpp"

namespace ranvier::kernels {

using core::none;

enum class Space : std::uint8_t { global, shared, registers };

struct Axis {
  const char* name;
  std::uint64_t size;
  std::uint64_t stride = 0;  // in elements; set by `allocate`
};

// A buffer is either a plain array, or a lane buffer: 32-bit words for each neuron of a group, with the axes
// [element or delay][tile][neuron].
struct Buffer {
  std::string name;         // for people: it never reaches generated code
  std::uint32_t bytes = 4;  // of an element
  bool is_signed = true;
  std::vector<Axis> axes;
  std::uint32_t group = none;  // of a lane buffer

  bool is_shared_by_workers = false;  // any worker may write any part of it
  bool is_constant = false;           // no stage writes it, so the members of a batch share it
  bool is_tile_major = false;         // all of a tile's words lie together
  bool is_tagged = false;             // its words carry step numbers, so the host clears it when those jump
  std::optional<std::uint64_t> ring_place;  // where a lane buffer starts in a worker's part of Program::ring
  std::uint32_t fused_into = none;          // of an accumulator: the variable that takes its spikes
  std::uint32_t published = none;           // a buffer with the copy that other workers read
  // If not none, each worker of this group fills it at the start of a launch, if shared memory is left for
  // it.
  std::uint32_t cache_of = none;
  bool may_be_cut = false;      // of a cache: its first axis shrinks to what fits
  bool is_seldom_used = false;  // so it is not worth shared memory

  Space space = Space::global;
  std::uint64_t offset = 0;  // in bytes of global memory, where every buffer lies between launches
  int local = -1;            // its first word of shared memory, or its first register

  [[nodiscard]] bool has_lanes() const { return group != none; }
  [[nodiscard]] std::uint64_t width() const { return axes[0].size; }
  [[nodiscard]] std::uint64_t element_stride() const { return axes[0].stride; }
  [[nodiscard]] std::uint64_t tile_stride() const { return axes[1].stride; }
  [[nodiscard]] std::uint64_t elements() const {
    std::uint64_t count = 1;
    for (const Axis& axis : axes) count *= axis.size;
    return count;
  }
};

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace ranvier::kernels
