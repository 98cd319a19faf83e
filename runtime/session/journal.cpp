#include "session/journal.hpp"

#include <algorithm>
#include <utility>

#include "devices/partial_writes.hpp"
#include "session/running.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr Journal::Seconds least_run_time{1};
constexpr uint64_t least_bytes = 4 << 20;

}  // namespace

bool Journal::has_room(uint64_t size) {
  if (!is_kept || start == Start::none) return false;
  bytes += size;
  if (bytes > most_bytes || run_time > most_run_time) forget();
  return start != Start::none;
}

void Journal::note_undo(SynMemWrite undo) {
  if (start != Start::snapshot || learning.contains(undo.connection)) return;
  if (has_room(sizeof undo + 8 * undo.words.size() + sizeof(core::WordRange) * undo.ranges.size()))
    undo_log.push_back(std::move(undo));
}

void Session::Running::open_journal(bool is_loaded_afresh, Journal::Seconds load_time) {
  journal.is_kept = view.check_count() != 0;
  journal.start = is_loaded_afresh ? Journal::Start::image : Journal::Start::none;
  journal.end = done;
  uint64_t state_bytes = 4 * view.state_words();
  for (uint32_t i = 0; i < view.connections.size(); ++i) {
    const core::Connection& connection = view.connections[i];
    if (!view.learns(connection)) continue;
    journal.learning.insert(i);
    state_bytes += 8 * connection.words;
  }
  if (journal.is_kept) journal.slices.reserve(least_bytes);  // untouched pages cost nothing
  journal.most_bytes = least_bytes + 2 * state_bytes;
  journal.most_run_time = std::max(least_run_time, 10 * load_time);
}

// Snapshots are spaced to take a fiftieth of the time.
void Session::Running::prepare_journal(const Session& session) {
  if (!journal.is_kept || (journal.start != Journal::Start::none && journal.end == done)) return;
  const auto began = std::chrono::steady_clock::now();
  journal.forget();
  Gather snapshot = plan_variables(view);
  snapshot.words = std::move(journal.snapshot.words);
  for (const uint32_t connection : journal.learning)
    snapshot.add(core::connection_region(view, view.connections[connection]));
  session.fetch(snapshot);
  journal.snapshot = std::move(snapshot);
  journal.operator_state = loaded_operation ? loaded_operation->save(done) : "";
  journal.start = Journal::Start::snapshot;
  journal.end = done;
  journal.most_run_time =
      std::max<Journal::Seconds>(least_run_time, 50 * (std::chrono::steady_clock::now() - began));
}

void Session::Running::note_write(SynMemWrite undo) {
  written.insert(undo.connection);
  journal.note_undo(std::move(undo));
}

void Session::Running::write_state(const Gather& state, std::string_view operator_state) {
  Operation* operators = operation();
  driver.call(&ranvier_driver::seek, state.step);
  if (operators != nullptr) operators->restore(operator_state, state.step);
  done = state.step;
  state.for_each([&](const ranvier_piece& region, std::size_t at) {
    if (region.kind == RANVIER_VARIABLE_PIECE) {
      driver.call(&ranvier_driver::write_variable, region.index, state.values(at));
    } else {
      driver.call(&ranvier_driver::write_synmem, region.index, state.words.data() + at);
    }
  });
}

void Session::Running::rewind(Session& session) {
  // The journal and the probes are set aside, so that the replay is neither logged nor recorded. So are the
  // lists of events, since it schedules its own.
  struct Aside {
    Running& running;
    Journal journal = std::exchange(running.journal, {});
    std::map<std::string, Recorder> recorders = std::exchange(running.recorders, {});
    EventFeeds event_feeds = std::exchange(running.event_feeds, make_event_feeds(running.image));
    ~Aside() {
      running.event_feeds = std::move(event_feeds);
      running.journal = std::move(journal);
      running.recorders = std::move(recorders);
    }
  } aside{*this};
  if (aside.journal.start == Journal::Start::image) {
    loaded_operation.reset();
    driver.call(&ranvier_driver::load, image.bytes().data(), image.bytes().size());
    done = image.steps_done();
  } else {
    write_state(aside.journal.snapshot, aside.journal.operator_state);
    for (auto undo = aside.journal.undo_log.rbegin(); undo != aside.journal.undo_log.rend(); ++undo)
      write_ranges(driver, view, undo->connection, undo->ranges, undo->words.data());
  }
  const SliceLog& slices = aside.journal.slices;
  std::size_t replayed = 0;
  for (const Journal::Change& change : aside.journal.changes) {
    slices.replay(std::exchange(replayed, change.place), change.place, known_inputs, event_feeds, session);
    change.repeat(session);
  }
  slices.replay(replayed, slices.end(), known_inputs, event_feeds, session);
}

}  // namespace ranvier
