// The host's access to a program's global memory, wherever that lies.
#pragma once

#include <span>

#include "ir/program.hpp"

namespace ranvier::kernels {

// Rows of bytes, a pitch apart. On the host's side they lie together.
struct Window {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;
  std::uint64_t pitch = 0;
};

// It starts as zeros. Several threads may call `put` and `get` at once.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  virtual void put(const Window& window, const void* from) = 0;
  virtual void get(const Window& window, void* to) const = 0;

  // These copy chosen elements of a plain array in one transfer. They may not be called during Storage::load.
  virtual void scatter(const Buffer& array, std::span<const std::uint64_t> indices, const void* from) = 0;
  virtual void gather(const Buffer& array, std::span<const std::uint64_t> indices, void* to) const = 0;

  template <class Element>
  void fill(const Buffer& array, const std::vector<Element>& elements) {
    put({array.offset, elements.size() * sizeof(Element)}, elements.data());
  }
};

// These convert between a lane buffer and values in the network's order, [element][neuron].
void write_lanes(Memory& memory, const device::BufferLayout& layout, const std::int32_t* values);
std::vector<std::int32_t> read_lanes(const Memory& memory, const device::BufferLayout& layout);

// Reorders rows of a transposed group's lanes, in place, so that they are in the order of its neurons.
void untranspose(const Tiling& tiling, std::span<std::int32_t> rows);

}  // namespace ranvier::kernels
