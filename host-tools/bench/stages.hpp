// Finds where the time of a step goes, by stage.
#pragma once

#include "bench/workloads.hpp"

namespace ranvier::benchmark {

// In microseconds a step.
struct StageTime {
  std::string title;
  double mean;  // over all workers, so that the stages add up to the step
  double most;  // on the worker that spends longest
};

// Asks a device that has loaded nothing yet to read a clock after each stage. Refuses one that cannot.
void enable_stage_times(Device& device);
// Runs a window to warm up, and one that is timed.
std::vector<StageTime> time_stages(Session session, const Workload& workload, std::uint64_t window_steps);

}  // namespace ranvier::benchmark
