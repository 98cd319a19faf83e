// A session's private state, which the files of this folder share.
#pragma once

#include "checkpoint/state.hpp"
#include "devices/driver.hpp"
#include "session/journal.hpp"
#include "session/operation.hpp"
#include "session/recorder.hpp"

namespace ranvier {

// The probes and inputs of one run. A batch has them for each member.
struct Traffic {
  std::map<std::string, Recorder> recorders = {};
  EventFeeds event_feeds = {};
  // These lists are kept between slices, so that a call of one step allocates none of them.
  std::vector<CallInput> call_inputs = {};
  std::vector<ranvier_feed> feeds = {};
  std::vector<ranvier_tap> taps = {};
  std::vector<ranvier_tap> operator_taps = {};
};

struct Session::Running : Traffic {
  Running(Image loaded, Device opened) : image(std::move(loaded)), device(std::move(opened)) {
    event_feeds = make_event_feeds(image);
  }

  // So many members of a batch share the memory of a slice.
  [[nodiscard]] std::uint64_t slice_length(std::uint64_t remaining, std::uint64_t members = 1) const;
  // Checks a call's inputs, and hands them to `call_inputs` and `event_feeds`. The call began after step
  // `start`.
  void bind_inputs(const Inputs& inputs, std::uint64_t start);
  // Finds the rows of those inputs that fall in the call's next slice.
  void choose_feeds(std::uint64_t start, std::uint64_t steps);
  // Lists the feeds and the taps of the next slice, which `request` then points to.
  void begin_slice(std::uint64_t start, std::uint64_t steps);
  [[nodiscard]] ranvier_run request(std::uint64_t steps);
  void require_plausible(const ranvier_overflow& overflow, std::uint64_t before, std::uint64_t steps) const;
  // Sets the length of later slices from the time of one.
  void pace(std::uint64_t steps, Journal::Seconds taken);
  // Drops the records of all but the first steps of the slice after step `done`.
  void shorten_slice(std::uint64_t steps);
  Recordings end_slice(const Session& session);
  // For `step`: refuses more records than a list can number, and appends a slice's to a call's.
  void require_countable(std::uint64_t steps) const;
  void extend(Recordings& whole, Recordings& slice) const;
  // After an overflow, which it returns, the device's state is wrong and nothing is recorded.
  ranvier_overflow run_slice(const Inputs& inputs, std::uint64_t start, std::uint64_t steps);
  // Null if the image has no operators. They are loaded when first needed, so that an observer needs no
  // plugins.
  Operation* operation();
  SynMemStream synmem_stream();
  // Gives a connection's transient and hidden fields the values that they were loaded with.
  void reset_fields(const core::Connection& connection);

  // These are in journal.cpp.
  void open_journal(bool is_loaded_afresh, Journal::Seconds load_time);
  // Call this before each slice.
  void prepare_journal(const Session& session);
  // Call this after each write of SynMem, with the write that would undo it.
  void note_write(SynMemWrite undo);
  void write_state(const Gather& state, std::string_view operator_state);
  // Goes back to the end of the last slice that did not overflow.
  void rewind(Session& session);

  Image image;  // outlives the device, which reads it
  Device device;
  const core::ImageView& view = image.view();
  Driver& driver = *device.driver_;
  KnownInputs known_inputs = {};
  std::unique_ptr<Operation> loaded_operation = {};
  std::optional<Image> downloaded_image = {};  // of a board, when `image` is only its metadata
  Journal journal = {};
  std::set<std::uint32_t> written = {};  // connections whose SynMem this session has written
  std::uint64_t done = image.steps_done();
  std::uint64_t paced_steps = 16;
  double busy_seconds = 0;
};

}  // namespace ranvier
