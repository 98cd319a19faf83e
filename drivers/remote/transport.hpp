// A stream of bytes between a host and a board. It may lose, repeat or change them.
#pragma once

#include <chrono>
#include <stdexcept>

#include "core/wire.hpp"

namespace ranvier::remote {

using Clock = std::chrono::steady_clock;

// The transport is of no more use, but a new connection may work.
class LinkLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  virtual void send(const wire::Frame& frame, Clock::duration limit) = 0;
  // Returns how many bytes came, or 0 if none did in time. The room is at least `least_room`.
  virtual std::size_t receive(std::span<std::byte> room, Clock::duration limit) = 0;

  static constexpr std::size_t least_room = 256 << 10;
};

}  // namespace ranvier::remote
