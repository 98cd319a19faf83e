// The host's copy of a board's image and state, for a flash during which the board cannot keep them itself.
#pragma once

#include "remote/client.hpp"
#include "support/live_state.hpp"

namespace ranvier::remote {

class Backup {
 public:
  // Whether the board holds an image that it would lose if a flash of `next_image` failed.
  static bool is_needed(Client& client, wire::Bytes next_image);

  // Takes the lease, which pauses the board, and keeps it.
  explicit Backup(Client& client);

  // Ends the update, and makes the board go on from where it was paused.
  void restore();

 private:
  Client& client_;
  wire::Bytes image_;  // the client owns the bytes
  std::uint64_t period_us_;
  LiveState state_;
};

}  // namespace ranvier::remote
