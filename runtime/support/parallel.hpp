// Parallel loops on a thread pool.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <thread>
#include <vector>

#include "support/thread_pool.hpp"

namespace ranvier {

// Runs work(0..count-1) on `threads` threads, or with 0 on every processor. If several items throw, the
// lowest item's exception comes out. Only the calling thread reports progress. Each call has a pool of its
// own, so loops may be nested or run side by side, and no thread outlives the module that started it.
inline void parallel_for(std::uint32_t count, unsigned threads,
                         const std::function<void(std::uint32_t)>& work,
                         const std::function<void(double)>& progress = {}) {
  std::atomic<std::uint32_t> next = 0;
  std::vector<std::exception_ptr> failures(count);
  if (threads == 0) threads = std::thread::hardware_concurrency();
  ThreadPool().run(std::min(threads, count), [&](int member) {
    for (std::uint32_t item = next++; item < count; item = next++) {
      try {
        work(item);
        if (member == 0 && progress) progress(static_cast<double>(item + 1) / count);
      } catch (...) {
        failures[item] = std::current_exception();
        next = count;
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

// Where piece `index` starts, when `total` items are cut into even pieces.
constexpr std::uint32_t piece_start(std::uint32_t total, std::uint32_t pieces, std::uint32_t index) {
  return static_cast<std::uint32_t>(std::uint64_t{total} * index / pieces);
}

}  // namespace ranvier
