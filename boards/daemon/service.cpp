#include "daemon/service.hpp"

#include <spdlog/spdlog.h>

#include <condition_variable>
#include <thread>

#include "daemon/linux_platform.hpp"

namespace ranvier::board {
namespace {

using namespace std::chrono_literals;

constexpr auto send_limit = 30s;

// Tells a host that its request is still in hand, however long an engine takes to compile or to step.
class Heartbeat {
 public:
  explicit Heartbeat(remote::Transport& transport)
      : transport_(transport), thread_([this](const std::stop_token& stop) { tick(stop); }) {}

  // From `begin` to `end`, only this object may use the transport.
  void begin(const wire::Header& request) {
    const std::scoped_lock lock(mutex_);
    request_ = request;
    since_ = remote::Clock::now();
  }

  void end() {
    const std::scoped_lock lock(mutex_);
    request_.reset();
    if (is_lost_) throw remote::LinkLost("it takes no bytes");
  }

 private:
  void tick(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (!is_lost_ &&
           !std::condition_variable_any().wait_for(lock, stop, 60ms, [&] { return stop.stop_requested(); })) {
      try {
        if (request_ && remote::Clock::now() - since_ > 30ms) {
          transport_.send({busy_frame(*request_), {}}, send_limit);
        }
      } catch (const remote::LinkLost&) {
        is_lost_ = true;
      }
    }
  }

  remote::Transport& transport_;
  std::mutex mutex_;
  std::optional<wire::Header> request_;
  remote::Clock::time_point since_;
  bool is_lost_ = false;
  std::jthread thread_;
};

}  // namespace

std::span<std::byte> Service::HeapExchange::space(uint64_t bytes) {
  if (bytes > LinuxPlatform::most_message_bytes) return {};
  try {
    if (words_.size() * 8 < bytes) words_.resize(core::padded_bytes(bytes) / 8);
  } catch (const std::bad_alloc&) {
    return {};
  }
  return std::as_writable_bytes(std::span(words_)).first(bytes);
}

Service::Service(Platform& platform, const std::filesystem::path& store) : server_(platform) {
  if (const Result result = server_.boot(); result.failed()) spdlog::warn("{}", result.message());
  if (!store.empty()) state_file_.emplace(store, server_.board(), platform).resume();
}

// The payload is copied out, so that a host that is slow to take it holds up no other.
std::optional<wire::Header> Service::answer(const wire::Frame& frame, HeapExchange& own,
                                            std::vector<std::byte>& payload) {
  ++waiting_;
  const std::scoped_lock lock(mutex_);
  --waiting_;
  const std::optional<wire::Frame> reply =
      server_.handle(frame, frame.header.nonce == server_.controller() ? controllers_ : own);
  if (!reply) return std::nullopt;
  payload.assign(reply->payload.begin(), reply->payload.end());
  return reply->header;
}

void Service::serve(remote::FrameLink& link) {
  Heartbeat heartbeat(link.transport());
  HeapExchange own;
  std::vector<std::byte> payload;
  while (const std::optional<wire::Frame> frame = link.receive(longest_silence)) {
    heartbeat.begin(frame->header);
    const std::optional<wire::Header> reply = answer(*frame, own, payload);
    heartbeat.end();
    if (reply) link.transport().send({*reply, payload}, send_limit);
  }
}

void Service::keep_time(std::atomic<bool>& must_stop) {
  constexpr uint64_t longest_sleep_us = 10'000;  // a request may start the board meanwhile
  while (!must_stop.exchange(false)) {
    while (waiting_ != 0 && !must_stop) std::this_thread::sleep_for(50us);
    std::unique_lock lock(mutex_);
    const uint64_t idle = server_.poll();
    lock.unlock();
    std::this_thread::sleep_for(std::chrono::microseconds(std::min(idle, longest_sleep_us)));
  }
}

void Service::shut_down() {
  std::unique_lock lock(mutex_);
  if (state_file_) {
    state_file_->save();
  } else if (server_.board().is_loaded()) {
    spdlog::warn("there is no --store, so the board's image and state end with this program");
  }
  // The mutex stays locked, since a change that a host made from here on would be lost.
  static_cast<void>(lock.release());
}

}  // namespace ranvier::board
