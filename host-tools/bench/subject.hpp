// What `bench` runs: a session, or a batch of which one member stands for all.
#pragma once

#include <ranvier/batch.hpp>

namespace ranvier::benchmark {

class Subject {
 public:
  // With members, it is a batch whose seeds count from 1. All get the same inputs.
  Subject(Device device, const Image& image, std::size_t members = 0);

  // The session, or the last member.
  const Session& state() { return batch_ ? batch_->member(batch_->size() - 1) : *session_; }
  // The records of that same one.
  Recordings step(std::uint64_t steps, const Inputs& inputs);
  // Calls `receive` with the records of each slice of each member.
  void stream(std::uint64_t steps, const Inputs& inputs,
              const std::function<void(const Recordings&)>& receive);

  // Calls what a session and a batch both have.
  template <class Call>
  auto either(Call call) {
    return batch_ ? call(*batch_) : call(*session_);
  }
  [[nodiscard]] std::size_t size() const { return batch_ ? batch_->size() : 1; }
  [[nodiscard]] DeviceInfo device() { return batch_ ? batch_->device() : session_->device().info(); }

 private:
  [[nodiscard]] std::vector<Inputs> for_all(const Inputs& inputs) const {
    return {inputs.empty() ? 0 : batch_->size(), inputs};
  }

  std::optional<Session> session_;
  std::optional<Batch> batch_;
};

}  // namespace ranvier::benchmark
