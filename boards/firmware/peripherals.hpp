// The pins and the serial stream that a port offers to networks.
#pragma once

#include "core/bindings.hpp"
#include "firmware/byte_queue.hpp"
#include "server/result.hpp"

namespace ranvier::board {

using StreamQueue = ByteQueue<core::stream_line_bytes>;

class Peripherals {
 public:
  // As in the board's profile.
  struct Offer {
    std::string_view pins;
    std::string_view adc_pins;
    bool has_stream;
  };
  // Means what the port likes.
  using Handle = std::uint8_t;

  [[nodiscard]] virtual Offer offer() const = 0;
  // Sets up a pin that is on offer. An output starts off.
  virtual Handle open_pin(const core::Binding& binding) = 0;
  // 1 if the pin is active, or else 0; for an ADC's pin, its code.
  virtual int32_t read_pin(Handle pin) = 0;
  virtual void write_pin(Handle pin, bool is_on) = 0;

  // These two are called only if the stream is on offer. The first may be called again.
  virtual StreamQueue* open_stream() { return nullptr; }
  virtual void send_to_stream(Bytes /*bytes*/) {}

 protected:
  ~Peripherals() = default;
};

}  // namespace ranvier::board
