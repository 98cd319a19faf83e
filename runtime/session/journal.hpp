// The way back from an overflow. Workers and ranks run on past one, and its step has made wrong values, so a
// session keeps an earlier state and all that it was given since, and runs that again.
#pragma once

#include <chrono>
#include <ranvier/session.hpp>
#include <set>

#include "image/gather.hpp"

namespace ranvier {

// A partial write, as <ranvier/abi/partial_writes.h> takes it.
struct SynMemWrite {
  std::uint32_t connection = 0;
  std::vector<core::WordRange> ranges;
  std::vector<std::uint64_t> words;
};

struct Journal {
  using Seconds = std::chrono::duration<double>;

  // A change of state, or else a run of steps.
  struct Entry {
    std::function<void(Session&)> change;
    Inputs inputs = {};
    std::uint64_t first = 0;  // the steps done before
    std::uint64_t steps = 0;
  };

  // Where the entries start from. `none` makes the next slice take a snapshot.
  enum class Start : std::uint8_t { none, image, snapshot };

  void forget() {
    start = Start::none;
    entries.clear();
    undo_log.clear();
    bytes = 0;
    run_time = {};
  }

  // Notes a change, unless a new snapshot costs less than keeping so many more bytes.
  template <class Change>
  void note_change(std::uint64_t size, const Change& make) {
    if (has_room(size)) entries.push_back({make()});
  }
  // Keeps the words that a write of SynMem replaced, if the snapshot does not hold them.
  void note_undo(SynMemWrite undo);
  // Notes a slice of a call that began after step `origin`.
  void note_slice(const Image& image, const Inputs& inputs, std::uint64_t origin, std::uint64_t done,
                  std::uint64_t steps, Seconds taken);

  bool is_kept = false;  // only for an image with checks
  Start start = Start::none;
  Gather snapshot;
  std::string operator_state;
  std::vector<Entry> entries;
  std::uint64_t end = 0;  // the step that they lead to
  // A snapshot holds only the connections that learn. The undo log leads the others back to it, so that
  // writing a synapse never costs a copy of its connection.
  std::set<std::uint32_t> learning;
  std::vector<SynMemWrite> undo_log;
  std::uint64_t bytes = 0;  // of the entries
  std::uint64_t most_bytes = 0;
  Seconds run_time{};  // that running the entries again would take
  Seconds most_run_time{};

 private:
  bool has_room(std::uint64_t size);
};

}  // namespace ranvier
