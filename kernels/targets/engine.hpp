// A verified image that runs somewhere. The calls are those of the driver ABI, with their arguments checked.
#pragma once

#include <chrono>
#include <ctime>
#include <string>
#include <vector>

#include "core/requests.hpp"
#include "support/shard.hpp"

namespace ranvier::kernels {

using core::Slice;
using core::WordRange;

// What an engine is made from. The image has been verified, and it and the shard's ranges outlive the engine.
struct Load {
  const core::ImageView& image;
  Shard shard;
  bool times_stages = false;
  std::uint32_t members = 1;  // these two are as in support/batches.h
  std::span<const std::uint64_t> streams = {};
};

// Fractions of a step's time.
struct StageTime {
  std::string title;
  double mean = 0;  // over all workers
  double most = 0;  // on the worker that spends longest
};

class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  // `stages` is null unless the image is a shard.
  virtual core::Outcome run(const Slice& slice, const ranvier_stage_range* stages) = 0;
  // Sets the step counter. DAs then mean nothing until they are written.
  virtual void seek(std::uint64_t steps_done) = 0;
  virtual void read_variable(std::uint32_t variable, std::int32_t* values) = 0;
  virtual void write_variable(std::uint32_t variable, const std::int32_t* values) = 0;
  // These two cost what they touch. The ranges rise and do not overlap, and their words follow each other. A
  // write to a shared kernel gives every core's copy.
  virtual void read_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                           std::uint64_t* words) = 0;
  virtual void write_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                            const std::uint64_t* words) = 0;
  // Since the last call. Empty unless the engine was loaded to time its stages, and can.
  virtual std::vector<StageTime> take_stage_times() { return {}; }

  // An engine without batches ignores Load::members, and has one member.
  [[nodiscard]] virtual std::uint32_t members() const { return 1; }
  virtual void select(std::uint32_t /*member*/) {}
  // Takes a slice for each member. The first outcome has the seconds of all.
  virtual std::vector<core::Outcome> run_members(std::span<const Slice> slices) {
    return {run(slices[0], nullptr)};
  }
};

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
