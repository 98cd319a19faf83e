// Finds a connection's largest fan-in (synapses per target), in time and memory proportional to the synapses.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace ranvier::compiler {

class FanIn {
 public:
  explicit FanIn(std::uint32_t targets) : targets_(targets) {}

  void add(std::span<const std::uint32_t> targets) {
    if (counts_.empty() && listed_.size() + targets.size() <= targets_ / 4) {
      listed_.insert(listed_.end(), targets.begin(), targets.end());
      return;
    }
    start_counting();
    for (const std::uint32_t target : targets) ++counts_[target];
  }

  void add(const FanIn& other) {
    if (other.counts_.empty()) return add(other.listed_);
    start_counting();
    std::ranges::transform(counts_, other.counts_, counts_.begin(), std::plus{});
  }

  [[nodiscard]] std::uint32_t greatest() {
    std::uint32_t most = counts_.empty() ? 0 : std::ranges::max(counts_);
    std::ranges::sort(listed_);
    for (std::size_t end = 0; end < listed_.size(); ++end) {
      if (end >= most && listed_[end - most] == listed_[end]) ++most;
    }
    return most;
  }

 private:
  void start_counting() {
    counts_.resize(targets_);
    for (const std::uint32_t target : listed_) ++counts_[target];
    listed_ = {};
  }

  std::uint32_t targets_;
  // Only one vector is in use. While synapses are few their targets are listed, since a counter for every
  // target would cost more.
  std::vector<std::uint32_t> listed_;
  std::vector<std::uint32_t> counts_;
};

}  // namespace ranvier::compiler
