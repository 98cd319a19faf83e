// Tells when a serial line carries no frames but only noise, which is how another baud rate looks.
#pragma once

#include <cstdint>
#include <optional>

namespace ranvier::board {

class NoiseDetector {
 public:
  void note_bytes(std::uint64_t now) { last_noise_ = now; }
  // The bytes so far have led to a valid header.
  void note_header(std::uint64_t now) {
    last_noise_.reset();
    trusted_until_ = now + trust_us;
  }

  // True once for each burst of noise, after its end.
  bool has_heard_noise(std::uint64_t now) {
    if (!last_noise_ || now < *last_noise_ + pause_us) return false;
    last_noise_.reset();
    return now >= trusted_until_;
  }

 private:
  static constexpr std::uint64_t pause_us = 60'000;  // less than a host waits before it asks again
  // A damaged frame in the middle of a conversation is no reason to leave its rate.
  static constexpr std::uint64_t trust_us = 1'500'000;

  std::optional<std::uint64_t> last_noise_;
  std::uint64_t trusted_until_ = 0;
};

}  // namespace ranvier::board
