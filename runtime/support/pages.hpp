// Large buffers whose page faults do not all fall on one thread.
#pragma once

#include <sys/mman.h>

#include <cstddef>

#include "support/parallel.hpp"

namespace ranvier {

// Asks for huge pages, and takes the faults on all threads. The memory holds nothing yet.
inline void populate_pages(void* memory, std::size_t bytes) {
  constexpr std::size_t small_page = 4096;
  constexpr std::size_t huge_page = 2 << 20;
  if (bytes < 8 * huge_page) return;
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory) % huge_page;
  char* first = static_cast<char*>(memory) + skipped;
  const auto pages = static_cast<std::uint32_t>((bytes - skipped) / huge_page);
  madvise(first, pages * huge_page, MADV_HUGEPAGE);  // only a hint, so it may fail
  parallel_for(pages, 0, [&](std::uint32_t page) {
    volatile char* start = first + page * huge_page;
    for (std::size_t at = 0; at < huge_page; at += small_page) start[at] = 0;
  });
}

template <class T>
std::vector<T> zeroed_vector(std::size_t count) {
  std::vector<T> values;
  values.reserve(count);
  populate_pages(values.data(), count * sizeof(T));
  values.resize(count);
  return values;
}

}  // namespace ranvier
