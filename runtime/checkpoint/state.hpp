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
  // In the image's order, each variable that can change and then each such field. docs/guides/checkpoints.md
  // has their bytes.
  std::vector<std::string> arrays;
  std::string operator_state;  // the words of every operator's fields
  RunPosition position;
};

// Everything that can change, still without its words. An outline's fields are left out: they are too many to
// gather, and go to and from the ranks a part at a time.
Gather plan_state(const core::ImageView& image);

Checkpoint to_checkpoint(const Image& image, const Gather& state, std::string operator_state);
// Refuses a checkpoint of another network.
Gather to_state(const Image& image, const Checkpoint& checkpoint);
// Writes what `to_state` has checked and left out.
void restore_lent_fields(const core::ImageView& image, const Checkpoint& checkpoint);

}  // namespace ranvier
