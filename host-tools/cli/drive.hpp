// Steps a launched session, with its resets and saves. Records and state are kept even after a signal or a
// failure.
#pragma once

#include "cli/launch.hpp"
#include "inspector/inspector.hpp"

namespace ranvier::cli {

struct Outcome {
  std::exception_ptr failure;      // the first; later ones are logged
  std::filesystem::path saved_to;  // the last checkpoint, if there is one
  std::uint64_t saved_step = 0;
};

// Ends when the steps are done, a signal comes or something fails. The inspector may be null.
Outcome drive(const Options& options, Launched& launched, inspector::Inspector* inspector,
              const std::function<void()>& after_slice);

}  // namespace ranvier::cli
