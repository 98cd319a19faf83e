// A vector that SIMD loops can work on without care for its end.
#pragma once

#include <cstdint>
#include <cstring>
#include <new>
#include <vector>

#include "support/pages.hpp"

namespace ranvier::kernels {

// So many bytes past the last element may be read, and written back.
constexpr std::size_t padding_bytes = 1024;

template <class T>
struct PaddedAllocator {
  using value_type = T;
  static constexpr std::align_val_t cache_line{64};

  PaddedAllocator() = default;
  template <class Other>
  explicit PaddedAllocator(PaddedAllocator<Other> /*other*/) {}
  bool operator==(const PaddedAllocator&) const = default;

  [[nodiscard]] std::size_t max_size() const { return (PTRDIFF_MAX - padding_bytes) / sizeof(T); }
  T* allocate(std::size_t count) {
    T* const memory = static_cast<T*>(operator new(count * sizeof(T) + padding_bytes, cache_line));
    populate_pages(memory, count * sizeof(T));
    std::memset(memory + count, 0, padding_bytes);
    return memory;
  }
  void deallocate(T* memory, std::size_t /*count*/) { operator delete(memory, cache_line); }
};

template <class T>
using PaddedVector = std::vector<T, PaddedAllocator<T>>;

}  // namespace ranvier::kernels
