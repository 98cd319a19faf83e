// A transport over any of Asio's streams. Each transport has an io_context of its own, which only its user
// runs.
#pragma once

// Boost 1.74's Asio needs this first.
#include <utility>
// Then the rest.
#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/write.hpp>
#include <memory>

#include "remote/transport.hpp"

namespace ranvier::remote {

namespace asio = boost::asio;
using boost::system::error_code;

template <class Stream>
class AsioTransport : public Transport {
 public:
  template <class... Arguments>
  explicit AsioTransport(std::unique_ptr<asio::io_context> context, Arguments&&... arguments)
      : context_(std::move(context)), stream_(std::forward<Arguments>(arguments)...) {}

  Stream& stream() { return stream_; }

  // Runs an operation that `begin` starts with a handler. After a time-out, the transport must not be used.
  template <class Begin>
  error_code complete(Clock::duration limit, Begin begin) {
    outcome_.reset();
    begin([this](const error_code& error, const auto&...) { outcome_ = error; });
    return wait_for(outcome_, limit) ? *outcome_ : error_code(asio::error::timed_out);
  }

  void send(const wire::Frame& frame, Clock::duration limit) override {
    const std::array parts{asio::buffer(&frame.header, sizeof frame.header),
                           asio::buffer(frame.payload.data(), frame.payload.size())};
    const error_code error =
        complete(limit, [&](auto handler) { asio::async_write(stream_, parts, handler); });
    if (error) throw LinkLost(error.message());
  }

  // A read that times out stays pending, because a TLS stream does not survive a cancelled read.
  std::size_t receive(std::span<std::byte> room, Clock::duration limit) override {
    if (!std::exchange(is_reading_, true)) {
      read_outcome_.reset();
      stream_.async_read_some(asio::buffer(buffer_.get(), least_room),
                              [this](const error_code& error, std::size_t count) {
                                read_outcome_ = error;
                                count_ = count;
                              });
    }
    if (!wait_for(read_outcome_, limit)) return 0;
    is_reading_ = false;
    if (*read_outcome_) {
      throw LinkLost(*read_outcome_ == asio::error::eof ? "the other end closed it"
                                                        : read_outcome_->message());
    }
    std::copy_n(buffer_.get(), count_, room.data());
    return count_;
  }

 private:
  bool wait_for(const std::optional<error_code>& outcome, Clock::duration limit) {
    context_->restart();
    for (const Clock::time_point end = Clock::now() + limit; !outcome;) {
      if (context_->run_one_until(end) == 0) return false;
    }
    return true;
  }

  std::unique_ptr<std::byte[]> buffer_ = std::make_unique_for_overwrite<std::byte[]>(least_room);
  std::unique_ptr<asio::io_context> context_;
  Stream stream_;
  std::optional<error_code> outcome_;
  std::optional<error_code> read_outcome_;
  std::size_t count_ = 0;
  bool is_reading_ = false;
};

}  // namespace ranvier::remote
