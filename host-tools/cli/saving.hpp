// The checkpoint of --save. It replaces a checkpoint of a later step only if the run resumed from that file,
// or with --overwrite.
#pragma once

#include "checkpoint/run_position.hpp"
#include "cli/commands.hpp"
#include "support/files.hpp"

namespace ranvier::cli {

// Refuses a --save file that cannot be written, before there is any result to lose. The second overload also
// refuses a file that holds a checkpoint of a step after `step`.
void require_savable(const Options& options);
void require_savable(const Options& options, std::uint64_t step);

// Saves the state for a command that runs no steps. The new checkpoint keeps the input positions of the
// checkpoint of --resume.
void save_state(const Options& options, const Checkpoint& checkpoint);

// Saves a run's checkpoints, and reserves disk space for the next.
class RunSaver {
 public:
  RunSaver(const Options& options, const Image& image, std::uint64_t last_step);

  // The step of the existing checkpoint. Until the run reaches it, new checkpoints go to a separate file.
  [[nodiscard]] std::uint64_t protected_step() const { return protected_step_; }
  // Returns the file that was written.
  std::filesystem::path save(const Checkpoint& checkpoint, const RunPosition& position);
  void reserve() { room_.emplace(file_, bytes_); }

 private:
  std::filesystem::path file_;
  std::filesystem::path aside_;
  std::uint64_t protected_step_;
  std::uint64_t bytes_;
  std::optional<ReservedSpace> room_;
};

}  // namespace ranvier::cli
