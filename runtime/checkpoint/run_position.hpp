// What a checkpoint notes of the run that saved it, so that a resumed run can go on in its inputs and
// records.
#pragma once

#include <optional>
#include <ranvier/session.hpp>

namespace ranvier {

// It holds no path, time or random number, so equal runs save equal files.
struct RunPosition {
  struct Input {
    std::string name;
    std::uint64_t hash = 0;        // see `hash_rows`
    std::uint64_t start_step = 0;  // row 0 was the first that was due after this step
  };

  std::vector<Input> inputs;      // none if the next run starts at row 0
  std::uint64_t reset_phase = 0;  // periodic resets came after this step, modulo their period
  std::uint64_t edited_from = 0;  // if not 0, the `checkpoint_id` that it had before it was edited
};

// Covers only the values, so the same rows in another kind of file have the same hash.
std::uint64_t hash_rows(const Tensor& rows);
// Takes a sorted list.
std::uint64_t hash_events(std::span<const InputEvent> events);

const RunPosition& position_of(const Checkpoint& checkpoint);
void save_checkpoint(const Checkpoint& checkpoint, const RunPosition& position,
                     const std::filesystem::path& file);
// Tells a run's checkpoints from those of other runs at the same step.
std::uint64_t checkpoint_id(const Checkpoint& checkpoint);
// Reads only the header. Gives nothing if the file is absent, or is not a checkpoint.
std::optional<std::uint64_t> saved_step(const std::filesystem::path& file);
// About how large the file becomes once every connection that learns has changed.
std::uint64_t estimate_checkpoint_bytes(const Image& image);

}  // namespace ranvier
