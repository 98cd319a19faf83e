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

uint64_t row_count(const Tensor& rows, uint64_t size) {
  return (rows.values.size() + rows.reals.size()) / size;
}

template <class From, class To>
void append_part(const std::vector<From>& from, uint64_t first, uint64_t count, std::vector<To>& to) {
  if (!from.empty()) to.insert(to.end(), from.data() + first, from.data() + first + count);
}

}  // namespace

bool Journal::has_room(uint64_t size) {
  if (!is_kept || start == Start::none) return false;
  bytes += size + sizeof(Entry);
  if (bytes > most_bytes || run_time > most_run_time) forget();
  return start != Start::none;
}

void Journal::note_undo(SynMemWrite undo) {
  if (start != Start::snapshot || learning.contains(undo.connection)) return;
  if (has_room(8 * undo.words.size() + sizeof(core::WordRange) * undo.ranges.size()))
    undo_log.push_back(std::move(undo));
}

// Calls of one step each become one entry, as long as their rows follow on.
void Journal::note_slice(const Image& image, const Inputs& inputs, uint64_t origin, uint64_t done,
                         uint64_t steps, Seconds taken) {
  end = done + steps;
  run_time += taken;
  if (!is_kept || start == Start::none) return;
  const auto for_each_part = [&](auto visit) {
    for (const auto& [name, rows] : inputs) {
      const InputPort port = find_input(image, name);
      const auto emitted_by = [&](uint64_t step) {
        return std::min(core::rows_due(port.every, step) - core::rows_due(port.every, origin),
                        core::U64{row_count(rows, port.size)});
      };
      if (emitted_by(end) != emitted_by(done))
        visit(name, rows, port, emitted_by(done), emitted_by(end) - emitted_by(done));
    }
  };
  uint64_t size = 0;
  bool follows_on = !entries.empty() && !entries.back().change;
  for_each_part([&](const std::string& name, const Tensor&, const InputPort& port, uint64_t, uint64_t count) {
    size += 4 * count * port.size;
    if (!follows_on) return;
    const Entry& last = entries.back();
    const auto held = last.inputs.find(name);
    follows_on = (held == last.inputs.end() ? 0 : held->second.shape[0]) ==
                 core::rows_due(port.every, done) - core::rows_due(port.every, last.first);
  });
  if (follows_on) bytes -= std::min<uint64_t>(bytes, sizeof(Entry));
  if (!has_room(size)) return;
  if (!follows_on) entries.push_back({.change = nullptr, .first = done});
  entries.back().steps += steps;
  for_each_part([&](const std::string& name, const Tensor& rows, const InputPort& port, uint64_t first,
                    uint64_t count) {
    Tensor& held = entries.back().inputs[name];
    held.shape.resize(2);
    held.shape[0] += count;
    held.shape[1] = port.size;
    append_part(rows.reals, first * port.size, count * port.size, held.reals);
    port.group == nullptr ? append_part(rows.values, first * port.size, count * port.size, held.reals)
                          : append_part(rows.values, first * port.size, count * port.size, held.values);
  });
}

void Session::Running::open_journal(bool is_loaded_afresh, Journal::Seconds load_time) {
  journal.is_kept = view.check_count() != 0;
  journal.start = is_loaded_afresh ? Journal::Start::image : Journal::Start::none;
  journal.end = done;
  uint64_t state_bytes = 4 * view.state_words();
  for (uint32_t i = 0; i < view.connections.size(); ++i) {
    const core::Connection& connection = view.connections[i];
    if (std::ranges::count(core::slice(view.passes, connection.passes), RANVIER_SYNAPSE_PASS,
                           &core::Pass::hook) == 0)
      continue;
    journal.learning.insert(i);
    state_bytes += 8 * connection.words;
  }
  journal.most_bytes = (4 << 20) + 2 * state_bytes;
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
  // Nothing that is run again is noted or recorded again.
  struct Aside {
    Running& running;
    Journal journal = std::exchange(running.journal, {});
    std::map<std::string, Recorder> recorders = std::exchange(running.recorders, {});
    ~Aside() {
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
  for (const Journal::Entry& entry : aside.journal.entries) {
    entry.change ? entry.change(session)
                 : session.stream(entry.steps, entry.inputs, [](Recordings&) { return true; });
  }
}

}  // namespace ranvier
