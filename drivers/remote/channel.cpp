#include "remote/channel.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>
#include <ranvier/error.hpp>
#include <thread>
#include <utility>

namespace ranvier::remote {
namespace {

using namespace std::chrono_literals;
using std::uint32_t;
using wire::Kind;

constexpr Clock::duration least_retry_after = 150ms;
constexpr Clock::duration most_retry_after = 1s;
constexpr uint32_t least_fragment = 64;

std::uint64_t fresh_nonce() {
  std::random_device entropy;
  return std::uint64_t{entropy()} << 32 | entropy() | 1;
}

}  // namespace

struct Channel::Attempt {
  const Request& request;
  uint32_t total;
  Clock::duration deadline;
  Clock::time_point sent_at = {};
  uint32_t delivered = 0;
  uint32_t answer_total = 0;
  bool is_started = false;
  bool is_answering = false;
  // The host acts on a frame that shows no progress only after it has sent a query. Otherwise each repeated
  // frame would double the traffic.
  bool has_asked = false;
  std::string trouble = "it does not answer";
};

Channel::Channel(Connect connect, Clock::duration timeout)
    : connect_(std::move(connect)),
      timeout_(timeout),
      clock_(timeout / 10),
      link_(connect_()),
      nonce_(fresh_nonce()),
      retry_after_(least_retry_after) {}

void Channel::send_fragment(Attempt& attempt) {
  const Request& request = attempt.request;
  const uint32_t start = attempt.delivered;
  const std::size_t length = std::min(fragment_bytes(), attempt.total - start);
  wire::Bytes payload;
  if (start >= request.head.size()) {
    payload = request.data.subspan(start - request.head.size(), length);
  } else {
    const wire::Bytes head = request.head.subspan(start, std::min(length, request.head.size() - start));
    joined_.assign(head.begin(), head.end());
    joined_.insert(joined_.end(), request.data.data(), request.data.data() + (length - head.size()));
    payload = joined_;
  }
  attempt.sent_at = Clock::now();
  const wire::Header header{.kind = Kind::fragment,
                            .code = static_cast<std::uint16_t>(request.op),
                            .id = id_,
                            .nonce = nonce_,
                            .generation = request.generation,
                            .offset = start,
                            .total = attempt.total,
                            .limit = fragment_bytes_};
  link_->send(header, payload, timeout_);
}

void Channel::send_query(Attempt& attempt) {
  attempt.sent_at = Clock::now();
  const wire::Header header{.kind = Kind::query,
                            .id = id_,
                            .nonce = nonce_,
                            .offset = static_cast<uint32_t>(answer_.body.size()),
                            .limit = fragment_bytes_};
  link_->send(header, {}, timeout_);
}

void Channel::note_progress(Attempt& attempt, uint32_t bytes) {
  const Clock::time_point now = Clock::now();
  attempt.deadline = clock_.now() + timeout_;
  if (std::exchange(attempt.has_asked, false)) return;
  const Clock::duration taken = now - attempt.sent_at;
  retry_after_ = std::clamp(4 * taken, least_retry_after, most_retry_after);
  if (taken > 120ms || bytes < fragment_bytes_ / 2) return;
  fragment_bytes_ = std::min(wire::most_fragment_limit, is_lossy_ ? fragment_bytes_ + fragment_bytes_ / 8
                                                                  : fragment_bytes_ * (taken < 20ms ? 4 : 2));
}

// Returns true once the answer is whole.
bool Channel::take(Attempt& attempt, const wire::Frame& frame) {
  const wire::Header& header = frame.header;
  if (header.kind == Kind::busy) attempt.deadline = clock_.now() + timeout_;
  if (header.kind == Kind::receipt && header.offset <= attempt.total) {
    const bool advances = !attempt.is_answering && header.offset > attempt.delivered;
    if (!advances && !attempt.has_asked) return false;
    if (advances) note_progress(attempt, header.offset - attempt.delivered);
    attempt.has_asked = attempt.is_answering = false;
    attempt.delivered = header.offset;
    answer_.body.clear();
    send_fragment(attempt);
  }
  if (header.kind != Kind::answer) return false;

  const auto status = static_cast<wire::Status>(header.code);
  const bool begins =
      !attempt.is_answering || status != answer_.status || header.total != attempt.answer_total;
  if (begins) answer_.body.clear();
  if (header.offset != answer_.body.size() || header.length > header.total - header.offset) return false;
  if (header.length == 0 && header.total != 0) return false;
  note_progress(attempt, std::max(header.length, begins ? attempt.total - attempt.delivered : 0));
  attempt.is_answering = true;
  attempt.answer_total = header.total;
  answer_.status = status;
  answer_.generation = header.generation;
  answer_.body.insert(answer_.body.end(), frame.payload.begin(), frame.payload.end());
  if (answer_.body.size() == header.total) return true;
  send_query(attempt);
  return false;
}

// Returns false if the board falls silent first.
bool Channel::converse(Attempt& attempt) {
  const bool is_new_link = !link_;
  if (is_new_link) link_.emplace(connect_());
  attempt.has_asked = std::exchange(attempt.is_started, true) || is_new_link;
  if (attempt.has_asked) {
    send_query(attempt);
  } else {
    send_fragment(attempt);
  }
  while (const std::optional<wire::Frame> frame =
             link_->receive(retry_after_, Clock::now() + (attempt.deadline - clock_.now()))) {
    const wire::Header& header = frame->header;
    if (header.kind == Kind::answer && header.code == static_cast<int>(wire::Status::needs_key)) {
      throw InputError("the board needs its key; give the file with --key or RANVIER_KEY_FILE");
    }
    if (header.nonce != nonce_ || header.id != id_) continue;
    if (header.version != wire::version) {
      throw DeviceError(fmt::format("the board speaks protocol version {}, and this release version {}",
                                    header.version, wire::version));
    }
    attempt.trouble = "the link loses or damages too much, or the board stopped answering";
    if (take(attempt, *frame)) return true;
  }
  return false;
}

const Answer& Channel::call(const Request& request) {
  // Ids only rise, so after 2^32 requests this host takes a new nonce, and so loses any lease.
  if (++id_ == 0) nonce_ = fresh_nonce();
  Attempt attempt{request, static_cast<uint32_t>(request.head.size() + request.data.size()),
                  clock_.now() + timeout_};
  answer_.body.clear();
  has_failed_ = true;
  while (clock_.now() < attempt.deadline) {
    try {
      if (converse(attempt)) {
        has_failed_ = false;
        return answer_;
      }
      is_lossy_ = true;
      fragment_bytes_ = std::max(least_fragment, fragment_bytes_ / 2);
      retry_after_ = std::min(retry_after_ * 3 / 2, most_retry_after);
    } catch (const LinkLost& lost) {
      link_.reset();
      attempt.trouble = fmt::format("the link is lost: {}", lost.what());
      std::this_thread::sleep_for(50ms);
    }
  }
  throw DeviceError(fmt::format("no progress for {:g} s: {}", std::chrono::duration<double>(timeout_).count(),
                                attempt.trouble));
}

void Channel::keep_alive() {
  try {
    if (!link_) link_.emplace(connect_());
    while (link_->receive(1ms, Clock::now() + 50ms)) {
    }
    link_->send({.kind = Kind::query, .id = id_, .nonce = nonce_}, {}, most_retry_after);
  } catch (const std::exception&) {
    link_.reset();  // the next call says why
  }
}

}  // namespace ranvier::remote
