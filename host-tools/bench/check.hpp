// Compares a device with the reference engine on one network, which their images may split differently.
#pragma once

#include "bench/subject.hpp"
#include "terminal/terminal.hpp"

namespace ranvier::benchmark {

struct Check {
  std::uint64_t steps = 0;
  // How much was found equal.
  std::uint64_t spikes = 0;
  std::uint64_t variables = 0;
  std::uint64_t synmem_words = 0;
  std::string difference;  // the first one; empty if there is none
};

// The rows for a session's next steps.
using NextInputs = std::function<Inputs(const Session& session, std::uint64_t steps)>;

// Both sessions are before step 1. Compares every population's spikes in every step, and at the end every
// variable that users can read and the SynMem of every connection that learns.
Check compare(Subject tested, Session reference, const NextInputs& next_inputs, std::uint64_t steps,
              cli::Progress& progress);

}  // namespace ranvier::benchmark
