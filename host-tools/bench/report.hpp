// Judges a timed run and prints it.
#pragma once

#include "bench/check.hpp"
#include "bench/stages.hpp"
#include "bench/timing.hpp"

namespace ranvier::benchmark {

struct Outcome {
  Workload workload;
  DeviceInfo device;
  CoreMap map;
  Measurement measurement;
  std::optional<Check> check = {};
  std::optional<std::vector<StageTime>> stages = {};
  std::uint64_t batch = 0;  // its members, whose spikes a step are given as their mean
};

// Also warns of whatever makes the run invalid.
void report(const Outcome& outcome, bool as_json);

}  // namespace ranvier::benchmark
