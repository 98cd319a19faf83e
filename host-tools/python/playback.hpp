// The inputs of the steps that an inspector's page takes. Each goes on where the page's last step left it.
#pragma once

#include "inspector/inspector.hpp"
#include "session/event_list.hpp"

namespace ranvier::python {

class Playback {
 public:
  // Takes the inputs of each member of a batch, or of the one session, and refuses what they could not emit.
  Playback(const Image& image, const std::vector<Inputs>& given);

  // These take the steps that the session has done.
  [[nodiscard]] inspector::InputEnds ends(std::uint64_t done) const;
  [[nodiscard]] std::vector<Inputs> window(std::uint64_t done, std::uint64_t steps) const;
  void advance(std::uint64_t done, std::uint64_t steps);

  // Starts all inputs again if all have ended. Returns the steps until they next will have.
  std::uint64_t loop();

 private:
  struct Input {
    std::uint64_t every = 1;
    std::uint64_t size = 0;
    std::uint64_t rows = 0;  // of the longest member
    std::uint64_t next_row = 0;
    std::map<std::size_t, Tensor> whole = {};  // both by member
    std::map<std::size_t, EventList> events = {};
  };

  std::size_t members_;
  std::map<std::string, Input> inputs_;
  std::uint64_t played_ = 0;  // steps since the inputs began
};

}  // namespace ranvier::python
