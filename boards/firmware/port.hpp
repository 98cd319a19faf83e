// What a bare-metal board must supply. docs/contributing/porting.md is the guide.
#pragma once

#include "firmware/peripherals.hpp"
#include "server/platform.hpp"

namespace ranvier::board {

class Port {
 public:
  [[nodiscard]] virtual Identity identity() const = 0;
  // A monotonic clock that begins at the boot.
  virtual uint64_t microseconds() = 0;
  virtual Flash& flash() = 0;

  // Takes bytes that have arrived, without waiting, and returns their number.
  virtual std::size_t receive(std::span<std::byte> room) = 0;
  virtual void send(Bytes bytes) = 0;
  // May return sooner, and must if bytes arrive.
  virtual void sleep(uint64_t /*microseconds*/) {}
  // Called when only noise arrives, as from a host at another baud rate.
  virtual void try_next_baud_rate() {}
  // Called between any two steps, requests, erases and writes.
  virtual void feed_watchdog() {}

  // What a network file may bind.
  virtual Peripherals* peripherals() { return nullptr; }
  // Two further slots of mapped flash, which keep what the board has learnt.
  virtual Flash* journal() { return nullptr; }

  // For sensors that a network file cannot bind. When the board runs on its own: fills the zeroed row that an
  // input is about to emit,
  virtual void sense(std::string_view /*input*/, uint64_t /*step*/, std::span<int32_t> /*row*/) {}
  // and takes each population's payloads after the step.
  virtual void act(std::string_view /*population*/, uint64_t /*step*/, std::span<const int32_t> /*spikes*/) {}

 protected:
  ~Port() = default;
};

}  // namespace ranvier::board
