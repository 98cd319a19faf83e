// Frames over a transport, for either end.
#pragma once

#include <memory>

#include "remote/transport.hpp"

namespace ranvier::remote {

class FrameLink {
 public:
  explicit FrameLink(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}

  // Before the first `receive`, on a link that damages nothing: whether the other end speaks this protocol.
  // `receive` would skip other bytes, and so obey a frame in the body of a web page's request.
  bool begins_with_frame(Clock::duration silence) {
    for (;;) {
      if (const std::optional<bool> begins = reader_.begins_with_header()) return *begins;
      const std::size_t count = transport_->receive(reader_.room(), silence);
      if (count == 0) throw LinkLost("it is silent");
      reader_.received(count);
    }
  }

  // Gives up after `silence` without a byte, or at the deadline. The payload lasts until the next call.
  std::optional<wire::Frame> receive(Clock::duration silence,
                                     Clock::time_point deadline = Clock::time_point::max()) {
    for (;;) {
      if (const std::optional<wire::Frame> frame = reader_.next()) return frame;
      if (Clock::now() > deadline) return std::nullopt;
      const std::size_t count = transport_->receive(reader_.room(), silence);
      if (count == 0) {
        reader_.clear();  // the rest of a frame that stalled this long is lost
        return std::nullopt;
      }
      reader_.received(count);
    }
  }

  // Seals the header.
  void send(const wire::Header& header, wire::Bytes payload, Clock::duration limit) {
    transport_->send({wire::sealed(header, payload), payload}, limit);
  }

  [[nodiscard]] Transport& transport() const { return *transport_; }

 private:
  static constexpr std::size_t buffer_bytes =
      sizeof(wire::Header) + wire::most_fragment_limit + Transport::least_room;

  std::unique_ptr<Transport> transport_;
  std::unique_ptr<std::byte[]> incoming_ = std::make_unique_for_overwrite<std::byte[]>(buffer_bytes);
  wire::FrameReader reader_{{incoming_.get(), buffer_bytes}, wire::most_fragment_limit};
};

}  // namespace ranvier::remote
