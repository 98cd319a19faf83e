// A verified image that runs somewhere. The calls are those of the driver ABI, with their arguments checked.
#pragma once

#include <ranvier/abi/driver.h>

#include <chrono>
#include <ctime>
#include <span>

#include "core/image_view.hpp"

namespace ranvier::kernels {

struct Slice {
  std::uint64_t steps_done = 0;
  std::uint32_t steps = 0;
  std::span<const ranvier_feed> feeds;
  std::span<const ranvier_tap> taps;
};

class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // Returns the seconds of ranvier_run.
  virtual double run(const Slice& slice) = 0;
  virtual void read_variable(std::uint32_t variable, std::int32_t* values) = 0;
  virtual void write_variable(std::uint32_t variable, const std::int32_t* values) = 0;
  virtual void read_synmem(std::uint32_t connection, std::uint64_t* words) = 0;
  virtual void write_synmem(std::uint32_t connection, const std::uint64_t* words) = 0;
};

inline std::uint64_t row_words(const core::Variable& variable, const ranvier_tap& tap) {
  return tap.as_bits != 0 ? (variable.lanes + 31) / 32 : variable.words();
}

inline std::uint64_t row_count(const Slice& slice, const ranvier_tap& tap) {
  return (slice.steps_done + slice.steps) / tap.every - slice.steps_done / tap.every;
}

class Stopwatch {
 public:
  // CLOCK_MONOTONIC, or CLOCK_THREAD_CPUTIME_ID if this thread does all the work.
  explicit Stopwatch(clockid_t clock) : clock_(clock), start_(now()) {}
  [[nodiscard]] double seconds() const { return std::chrono::duration<double>(now() - start_).count(); }

 private:
  [[nodiscard]] std::chrono::nanoseconds now() const {
    timespec time{};
    clock_gettime(clock_, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

  clockid_t clock_;
  std::chrono::nanoseconds start_;
};

}  // namespace ranvier::kernels
