// Converts between a checkpoint and the state of a device, which is laid out as its image is.
#pragma once

#include <ranvier/checkpoint.hpp>

#include "checkpoint/run_position.hpp"
#include "image/fingerprint.hpp"
#include "image/gather.hpp"

namespace ranvier {

constexpr std::uint64_t checkpoint_version = 2;

struct Checkpoint::Contents {
  std::string origin = "the checkpoint";       // what messages call it
  std::uint64_t version = checkpoint_version;  // of the file that it was read from
  std::uint64_t steps_done = 0;
  Fingerprint fingerprint;
  // In the image's order, each variable that can change and then each field that can change.
  // docs/guides/checkpoints.md has their bytes.
  std::vector<std::string> arrays;
  // Each variable that only a live key adds, or none of them if all are as they were loaded.
  std::vector<std::string> keys;
  std::string operator_state;  // the words of every operator's fields
  RunPosition position;
};

// A metadata image's SynMem may be larger than the host's memory, so it is never gathered. It streams through
// these functions a part at a time.
struct SynMemStream {
  std::function<bool(std::uint32_t connection)> may_have_changed;  // since the load
  std::function<void(const ranvier_piece& region, std::uint64_t* words)> read;
  std::function<void(const ranvier_piece& region, const std::uint64_t* words)> write;  // a partial write
};

// The variables that last from one step to the next, still without their words.
Gather plan_variables(const core::ImageView& image);
// Those variables and, unless it is a metadata image, the SynMem that can change.
Gather plan_state(const Image& image);
// Whether a region of a gathered state, which lies at `at`, holds what the image gives it.
bool is_as_loaded(const core::ImageView& image, const ranvier_piece& region, const Gather& state,
                  std::size_t at);

Checkpoint to_checkpoint(const Image& image, const Gather& state, const SynMemStream& stream,
                         std::string operator_state);
// Refuses a checkpoint of another network.
Gather to_state(const Image& image, const Checkpoint& checkpoint);
// Writes a metadata image's SynMem, which `to_state` has checked and left out.
void restore_streamed(const Image& image, const Checkpoint& checkpoint, const SynMemStream& stream);

}  // namespace ranvier
