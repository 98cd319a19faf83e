// How many synapses a spike of each source reaches, from which a frame counts synaptic events.
#pragma once

#include "session/excerpt.hpp"

namespace ranvier::inspector {

class FanOut {
 public:
  // Of the connection as it was loaded. One that rewires has none here.
  FanOut(const Image& image, const core::Connection& connection);
  // Of the synapses that an excerpt's words hold.
  FanOut(const Excerpt& excerpt, const std::uint64_t* words);

  [[nodiscard]] std::uint64_t of(std::uint32_t source) const;
  // Of all sources together, so a shared kernel's weight counts wherever it is used.
  [[nodiscard]] std::uint64_t synapses() const { return synapses_; }

 private:
  void add(std::uint32_t source, std::uint64_t count);

  std::uint64_t of_each_ = 0;  // of dense rows
  std::vector<std::pair<std::uint32_t, std::uint64_t>>
      listed_;  // of the others: the sources that have any, rising
  std::uint64_t synapses_ = 0;
};

}  // namespace ranvier::inspector
