// The memory of a board's store, which each port supplies.
#pragma once

#include "core/wire.hpp"

namespace ranvier::board {

// Two slots of memory that behaves as NOR flash does. Offsets count within a slot, and false means failure.
// Power may fail at any moment, and leave anything in what was being erased or written.
class Flash {
 public:
  struct Geometry {
    std::uint64_t slot_bytes;  // whole sectors
    std::uint64_t sector_bytes;
    bool is_volatile;  // it does not outlast the power
  };

  [[nodiscard]] virtual Geometry geometry() const = 0;
  virtual bool erase(int slot, std::uint64_t sector_offset) = 0;
  // The offset and the length are multiples of 8, and each byte is written once after an erase.
  virtual bool program(int slot, std::uint64_t offset, wire::Bytes bytes) = 0;
  virtual bool read(int slot, std::uint64_t offset, std::span<std::byte> bytes) = 0;
  // Where the processor sees a slot, 8-aligned, so that an image can run in place; or null. It holds until
  // the slot is erased.
  [[nodiscard]] virtual const std::byte* address(int /*slot*/) const { return nullptr; }
  // Returns once all that came before would survive a loss of power.
  virtual bool sync() { return true; }

 protected:
  ~Flash() = default;
};

}  // namespace ranvier::board
