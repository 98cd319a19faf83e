// The block of memory that a plan arranges, wherever it lies.
#pragma once

#include <cstdint>

namespace ranvier::kernels {

// Rows of bytes, a pitch apart. On the host's side they lie together.
struct Window {
  std::uint64_t offset = 0;
  std::uint64_t bytes = 0;
  std::uint64_t rows = 1;
  std::uint64_t pitch = 0;
};

// It starts as zeros. Several threads may use it at once.
class Memory {
 public:
  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  virtual ~Memory() = default;

  virtual void put(const Window& window, const void* from) = 0;
  virtual void get(const Window& window, void* to) const = 0;
};

}  // namespace ranvier::kernels
