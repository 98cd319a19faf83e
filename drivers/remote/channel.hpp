// The host's end of the wire protocol: carries one request at a time to a board, exactly once, or fails in
// bounded time.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "remote/awake_clock.hpp"
#include "remote/frame_link.hpp"

namespace ranvier::remote {

// Throws LinkLost if a later try may work.
using Connect = std::function<std::unique_ptr<Transport>()>;

struct Request {
  wire::Op op;
  std::uint64_t generation = 0;
  wire::Bytes head = {};  // the message is `head` and then `data`
  wire::Bytes data = {};
};

struct Answer {
  wire::Status status = wire::Status::ok;
  std::uint64_t generation = 0;
  std::vector<std::byte> body;
};

class Channel {
 public:
  // Connects at once. `timeout` is how long the board may make no progress.
  Channel(Connect connect, Clock::duration timeout);

  // Throws DeviceError. The answer lasts until the next call.
  const Answer& call(const Request& request);
  // Shows the board that this host is alive, without waiting for it.
  void keep_alive();

  void set_board_limit(std::uint32_t fragment_limit) { board_limit_ = fragment_limit; }
  void set_timeout(Clock::duration timeout) { timeout_ = timeout; }
  // A request of this size goes in one frame.
  [[nodiscard]] std::uint32_t fragment_bytes() const { return std::min(fragment_bytes_, board_limit_); }
  [[nodiscard]] bool has_failed() const { return has_failed_; }

 private:
  struct Attempt;
  void send_fragment(Attempt& attempt);
  void send_query(Attempt& attempt);
  void note_progress(Attempt& attempt, std::uint32_t bytes);
  bool take(Attempt& attempt, const wire::Frame& frame);
  bool converse(Attempt& attempt);

  Connect connect_;
  Clock::duration timeout_;
  AwakeClock clock_;  // of deadlines
  std::optional<FrameLink> link_;
  std::uint64_t nonce_;
  std::uint32_t id_ = 0;
  std::vector<std::byte> joined_;
  Answer answer_;
  bool has_failed_ = false;

  // Frames grow while they get through quickly, and shrink when one is lost.
  std::uint32_t fragment_bytes_ = 512;
  std::uint32_t board_limit_ = wire::least_fragment_limit;
  bool is_lossy_ = false;
  Clock::duration retry_after_;
};

}  // namespace ranvier::remote
