// Recovery from an overflow, by snapshot and replay. Threads and ranks run on past an overflow, whose step
// has made wrong values. So a session keeps an earlier state and a log of its inputs and writes since, and
// runs them again up to the step before the overflow.
#pragma once

#include <chrono>
#include <ranvier/session.hpp>
#include <set>

#include "image/gather.hpp"
#include "session/slice_log.hpp"

namespace ranvier {

// A partial write, as <ranvier/abi/partial_writes.h> takes it.
struct SynMemWrite {
  std::uint32_t connection = 0;
  std::vector<core::WordRange> ranges;
  std::vector<std::uint64_t> words;
};

struct Journal {
  using Seconds = std::chrono::duration<double>;

  // A write or a reset, which came between two slices.
  struct Change {
    std::function<void(Session&)> repeat;
    std::size_t place;  // in the log of slices
  };

  // Where a replay starts from. `none` makes the next slice take a snapshot.
  enum class Start : std::uint8_t { none, image, snapshot };

  void forget() {
    start = Start::none;
    slices.clear();
    changes.clear();
    undo_log.clear();
    bytes = 0;
    run_time = {};
  }

  // Notes a change that takes `size` bytes to keep, unless a new snapshot costs less. `make` returns the
  // function that repeats the change.
  template <class Make>
  void note_change(std::uint64_t size, const Make& make) {
    constexpr std::uint64_t closure_bytes = 256;
    if (has_room(size + closure_bytes)) changes.push_back({make(), slices.end()});
  }
  // Keeps the words that a write of SynMem replaced, if the snapshot does not hold them.
  void note_undo(SynMemWrite undo);
  // Notes a slice that has run after step `done`, and has taken so long.
  void note_slice(std::span<const CallInput> inputs, const EventFeeds& feeds, std::uint64_t done,
                  std::uint64_t steps, Seconds taken) {
    end = done + steps;
    run_time += taken;
    if (is_kept && has_room(SliceLog::bytes_for(inputs, feeds)))
      slices.append(static_cast<std::uint32_t>(steps), inputs, feeds, done);
  }

  bool is_kept = false;  // only for an image with checks
  Start start = Start::none;
  Gather snapshot;
  std::string operator_state;
  SliceLog slices;
  std::vector<Change> changes;
  std::uint64_t end = 0;  // the step that a replay leads to
  // A snapshot holds only the connections that learn. The undo log leads the others back to it, so that
  // writing a synapse never costs a copy of its connection.
  std::set<std::uint32_t> learning;
  std::vector<SynMemWrite> undo_log;
  std::uint64_t bytes = 0;  // of the slices, the changes and the undo log
  std::uint64_t most_bytes = 0;
  Seconds run_time{};  // that a replay would take
  Seconds most_run_time{};

 private:
  bool has_room(std::uint64_t size);
};

}  // namespace ranvier
