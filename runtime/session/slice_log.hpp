// The journal's record of the slices that a session has run, with their rows and events. It is one array of
// words that keeps its memory, and binary rows take a bit a neuron: fresh pages cost more than a short step
// does.
#pragma once

#include "session/event_feed.hpp"
#include "session/inputs.hpp"

namespace ranvier {

class SliceLog {
 public:
  [[nodiscard]] static std::uint64_t bytes_for(std::span<const CallInput> inputs, const EventFeeds& feeds);
  // The slice came after step `done`.
  void append(std::uint32_t steps, std::span<const CallInput> inputs, const EventFeeds& feeds,
              std::uint64_t done);
  void clear() { words_.clear(); }
  void reserve(std::uint64_t bytes) { words_.reserve(bytes / 4); }

  // Where the next slice will go.
  [[nodiscard]] std::size_t end() const { return words_.size(); }
  // Runs the slices between two such places again.
  void replay(std::size_t first, std::size_t end, const KnownInputs& known, const EventFeeds& feeds,
              Session& session) const;

 private:
  // For each slice: its steps; for each of the event feeds, how many events it has, and each one's step in
  // the slice, neuron and payload; and how many inputs have rows. For each such input: twice its number, plus
  // 1 if the rows hold reals; how many rows; and their values or bits.
  std::vector<std::uint32_t> words_;
};

}  // namespace ranvier
