// The board's end of the wire protocol, for firmware and the daemon alike. One thread at a time uses it.
#pragma once

#include "server/board.hpp"
#include "server/exchange.hpp"

namespace ranvier::board {

class Server {
 public:
  explicit Server(Platform& platform) : platform_(platform), board_(platform) {}

  Result boot() { return board_.boot(); }

  // Gives the frame to send back, whose payload lies in the exchange. An exchange that belonged to another
  // host is taken over.
  std::optional<wire::Frame> handle(const wire::Frame& frame, Exchange& exchange);

  // Starts the lease afresh if this host is the controller. `handle` does so too.
  void renew(uint64_t nonce);

  // Lets a lease lapse, and takes a step if the board runs on its own. Returns how many microseconds may pass
  // before the next call, unless a frame comes first.
  uint64_t poll();

  [[nodiscard]] uint64_t controller() const { return controller_; }
  [[nodiscard]] bool is_leased() const { return lease_ends_at_ != 0; }
  // For a platform that keeps the board's state across a restart.
  Board& board() { return board_; }

 private:
  void receive(const wire::Frame& frame, Exchange& exchange);
  [[nodiscard]] wire::Frame reply(const wire::Header& asked, Exchange& exchange) const;
  Result admit(const wire::Header& header);
  Result carry_out(const wire::Header& header, Call& call);
  Result update(wire::Op op, uint64_t nonce, Call& call);
  Result acquire(uint64_t nonce);
  Result describe(Call& call);
  void end_lease();

  Platform& platform_;
  Board board_;
  // A host stays the controller after its lease lapses, until another host takes over.
  uint64_t controller_ = 0;
  uint32_t controller_id_ = 0;  // of its last request that was carried out
  uint64_t lease_ends_at_ = 0;  // 0 if no lease is running
};

// Tells a host that its request is still being carried out.
wire::Header busy_frame(const wire::Header& request);

}  // namespace ranvier::board
