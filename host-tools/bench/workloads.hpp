// What `bench` can time, and what makes a run of it valid.
#pragma once

#include <limits>

#include "bench/stimuli.hpp"

namespace ranvier::benchmark {

// Of a mean rate, in Hz.
struct Band {
  double least = 0;
  double most = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool contains(double rate) const { return rate >= least && rate <= most; }
};

// A counter that must reach a value before the timed windows begin.
struct Pool {
  std::string counter;
  std::int64_t size = 0;
};

// The defaults are those of a user's own file.
struct Workload {
  std::string name;
  std::uint64_t window_steps = 1000;
  std::optional<double> step_seconds = {};  // of model time
  Band band = {};
  std::map<std::string, Band> probe_bands = {};
  Stimulus stimulus = nullptr;
  std::uint64_t sample_steps = 0;  // 0 unless its work comes in samples
  std::optional<Pool> pool = {};
  std::optional<double> step_spikes = {};  // that every step must have
  bool is_closed_loop = false;             // one call a step, in wall time
  bool starts_afresh = false;              // in each window
  std::string echoed_input = {};           // which every probe must repeat
  void (*complete)(Network&) = nullptr;    // adds what the file leaves out
  std::string_view network = {};           // the text of a standard workload's file

  [[nodiscard]] bool is_standard() const { return !network.empty(); }
  // Of a standard workload. "symbols-1024" keeps the operators and probes of "symbols" that end in that
  // length.
  [[nodiscard]] Network parse() const;
};

// The folder of the plugin whose models some standard workloads need.
std::filesystem::path models_of_workloads();

std::optional<Workload> standard_workload(const std::string& name);
// A standard workload, or else a file.
Workload find_workload(const std::string& name);

}  // namespace ranvier::benchmark
