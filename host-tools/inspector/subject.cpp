#include "inspector/subject.hpp"

#include <atomic>
#include <random>

#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

const std::string& own_prefix() {
  static const std::string prefix = fmt::format("inspector {:x} ", std::random_device()());
  return prefix;
}

}  // namespace

void Subject::choose(std::size_t member) {
  if (batch_ == nullptr) refuse("this is no batch, so it has no members");
  if (member >= members())
    refuse("the batch has {} members, numbered from 0, so there is no member {}", members(), member);
  member_ = member;
}

const Session& Subject::shown() const { return batch_ != nullptr ? batch_->member(member_) : *session_; }
const Image& Subject::image() const { return batch_ != nullptr ? batch_->image() : session_->image(); }

const DeviceInfo& Subject::device() const {
  return batch_ != nullptr ? batch_->device() : session_->device().info();
}

std::uint64_t Subject::steps_done() const {
  return batch_ != nullptr ? batch_->steps_done() : session_->steps_done();
}

std::vector<Probe> Subject::probes() const {
  return batch_ != nullptr ? batch_->probes() : session_->probes();
}

void Subject::edit(const std::string& name, const std::function<void(Session&)>& write) const {
  batch_ != nullptr ? batch_->edit(member_, name, write) : write(*session_);
}

void Subject::attach(const Probe& probe) const {
  batch_ != nullptr ? batch_->attach(probe) : session_->attach(probe);
}

void Subject::detach(const std::string& name) const {
  batch_ != nullptr ? batch_->detach(name) : session_->detach(name);
}

void Subject::stream(std::uint64_t steps, std::span<const Inputs> inputs,
                     const std::function<bool(std::span<Recordings>)>& receive,
                     const std::function<std::uint64_t()>& limit) const {
  if (batch_ != nullptr) {
    batch_->stream(steps, inputs, [&](std::vector<Recordings>& slice) { return receive(slice); }, limit);
  } else {
    session_->stream(steps, inputs.front(), [&](Recordings& slice) { return receive({&slice, 1}); }, limit);
  }
}

Recording Subject::take(std::span<Recordings> slice, const std::string& probe) const {
  Recording taken = std::move(slice[member_].at(probe));
  for (Recordings& own : slice) own.erase(probe);
  return taken;
}

std::string unused_probe_name() {
  static std::atomic<std::uint64_t> count = 0;
  return own_prefix() + std::to_string(++count);
}

bool is_own_probe(const std::string& name) { return name.starts_with(own_prefix()); }

}  // namespace ranvier::inspector
