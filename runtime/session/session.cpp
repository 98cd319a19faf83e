// Session: loads or attaches to an image, and steps it in slices. access.cpp has the reads and writes.
#include "support/remote_rows.h"

#include <ranvier/abi/hardware_counters.h>

#include <algorithm>
#include <chrono>
#include <ranvier/overflow.hpp>

#include "devices/remote_rows.hpp"
#include "image/notes.hpp"
#include "session/recordings.hpp"
#include "session/running.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// A slice is short enough for progress and Ctrl-C, and its records fit in memory.
constexpr std::chrono::milliseconds slice_time{100};
constexpr double slice_bytes = 128 << 20;

Image image_of_board(const Device& board, const void* held, uint64_t bytes) {
  const auto* words = static_cast<const uint64_t*>(held);
  return {{words, words + bytes / 8}, board.info().name + ": its image is damaged"};
}

}  // namespace

void require_countable(const Probe& probe, uint64_t steps) {
  if (probe.form != Probe::Form::array && steps / probe.every >= INT32_MAX)
    refuse("probe {}: one call numbers fewer than {} records; stream a longer run", quote(probe.name),
           INT32_MAX);
}

void append(const Probe& probe, Recording& whole, Recording& part) {
  const bool is_list = probe.form != Probe::Form::array;
  const std::size_t real_columns = part.data.reals.empty() ? 0 : 1;
  for (std::size_t i = 0; is_list && i < part.data.values.size(); i += part.data.shape[1] - real_columns) {
    part.data.values[i] += static_cast<std::int32_t>(whole.records);
  }
  whole.data.values.insert(whole.data.values.end(), part.data.values.begin(), part.data.values.end());
  whole.data.reals.insert(whole.data.reals.end(), part.data.reals.begin(), part.data.reals.end());
  whole.data.shape[0] += part.data.shape[0];
  whole.records += part.records;
}

uint64_t Session::Running::slice_length(uint64_t remaining, uint64_t members) const {
  uint64_t steps = std::min(remaining, paced_steps);
  double bytes = 1;
  if (loaded_operation) {
    if (loaded_operation->schedule.is_lockstep()) return std::min<uint64_t>(remaining, 1);
    bytes += loaded_operation->schedule.bytes_per_step();
  }
  for (const auto& [name, recorder] : recorders) {
    steps = std::min(steps, recorder.longest_slice(done));
    if (find_listed_feed(event_feeds, recorder.probe()) == nullptr) bytes += recorder.bytes_per_step(done);
  }
  for (const auto& [name, feed] : event_feeds) steps = feed.longest_slice(done, steps);
  return std::min(steps, static_cast<uint64_t>(slice_bytes / bytes / static_cast<double>(members)) + 1);
}

void Session::Running::bind_inputs(const Inputs& inputs, uint64_t start) {
  call_inputs.clear();
  for (auto& [name, feed] : event_feeds) feed.unbind();
  for (const auto& [name, rows] : inputs) {
    try {
      if (const auto listed = event_feeds.find(name); listed != event_feeds.end()) {
        listed->second.bind(rows, start);
        continue;
      }
      auto known = known_inputs.find(name);
      if (known == known_inputs.end()) {
        const KnownInput found{find_input(image, name), static_cast<uint32_t>(known_inputs.size())};
        known = known_inputs.emplace(name, found).first;
      }
      call_inputs.push_back({known->second, &rows, check_rows(view, name, known->second.port, rows)});
    } catch (const InputError& error) {
      refuse("input {}: {}", quote(name), error.what());
    }
  }
}

void Session::Running::choose_feeds(uint64_t start, uint64_t steps) {
  feeds.clear();
  for (CallInput& each : call_inputs) {
    const InputPort& port = each.input.port;
    const auto emitted_by = [&](uint64_t step) {
      const uint64_t due = port.every == 1
                               ? step - start
                               : core::rows_due(port.every, step) - core::rows_due(port.every, start);
      return std::min(due, each.row_count);
    };
    each.first_row = emitted_by(done);
    each.slice_rows = static_cast<uint32_t>(emitted_by(done + steps) - each.first_row);
    if (port.group == nullptr) continue;
    feeds.push_back({static_cast<uint32_t>(port.group - view.groups.data()), each.slice_rows,
                     each.rows->values.data() + each.first_row * port.size});
  }
  for (auto& [name, feed] : event_feeds) {
    if (const ranvier_feed rows = feed.fill(done, steps); rows.rows != 0) feeds.push_back(rows);
  }
}

Operation* Session::Running::operation() {
  if (!loaded_operation && !image.operators().nodes.empty()) {
    loaded_operation = std::make_unique<Operation>(image, Plugins(device.plugin_paths_, device.home_),
                                                   device.home_, device.info().name);
    paced_steps = 1;  // a step may take seconds
  }
  return loaded_operation.get();
}

void Session::Running::begin_slice(uint64_t start, uint64_t steps) {
  choose_feeds(start, steps);
  taps.clear();
  operator_taps.clear();
  for (auto& [name, recorder] : recorders) {
    recorder.begin(done, steps);
    if (recorder.is_tapped() && recorder.is_due() &&
        find_listed_feed(event_feeds, recorder.probe()) == nullptr)
      (recorder.is_operators() ? operator_taps : taps).push_back(recorder.tap());
  }
}

ranvier_run Session::Running::request(uint64_t steps) {
  return {sizeof(ranvier_run),
          static_cast<uint32_t>(steps),
          feeds.data(),
          static_cast<uint32_t>(feeds.size()),
          taps.data(),
          static_cast<uint32_t>(taps.size()),
          0};
}

void Session::Running::require_plausible(const ranvier_overflow& overflow, uint64_t before,
                                         uint64_t steps) const {
  if (overflow.step != 0 &&
      (overflow.step <= before || overflow.step > before + steps || view.check_count() == 0))
    throw DeviceError(
        fmt::format("{}: it reports an overflow in a step that it was not asked for", device.info().name));
}

void Session::Running::pace(uint64_t steps, Journal::Seconds taken) {
  const double fitting = static_cast<double>(steps) * std::min(16.0, slice_time / taken);
  if (steps == paced_steps || taken > slice_time)
    paced_steps = static_cast<uint64_t>(std::clamp(fitting, 1.0, 1e9));
}

ranvier_overflow Session::Running::run_slice(const Inputs& inputs, uint64_t start, uint64_t steps) {
  using Clock = std::chrono::steady_clock;
  begin_slice(start, steps);
  if (steps == 0) return {};
  const Clock::time_point began = Clock::now();
  const operators::SliceOfCall slice{inputs, feeds, start, done, steps, operator_taps};
  const auto operate = [&](auto phase) {
    if (!loaded_operation) return;
    const Clock::time_point before = Clock::now();
    phase(loaded_operation->schedule);
    busy_seconds += std::chrono::duration<double>(Clock::now() - before).count();
  };
  operate([&](operators::Schedule& schedule) { schedule.before_cores(slice, feeds, taps); });
  ranvier_run run = request(steps);
  driver.call(&ranvier_driver::run, &run);
  require_plausible(run.overflow, done, steps);
  if (run.overflow.step != 0) return run.overflow;
  operate([&](operators::Schedule& schedule) { schedule.after_cores(slice); });
  const std::chrono::duration<double> taken = Clock::now() - began;
  pace(steps, taken);
  journal.note_slice(call_inputs, event_feeds, done, steps, taken);
  done += steps;
  if (loaded_operation) loaded_operation->note_slice(done);
  busy_seconds += run.seconds;
  return {};
}

void Session::Running::shorten_slice(uint64_t steps) {
  for (auto& [name, recorder] : recorders) recorder.shorten(done, steps);
  for (auto& [name, feed] : event_feeds) feed.fill(done, steps);
}

Recordings Session::Running::end_slice(const Session& session) {
  Recordings recordings;
  for (auto& [name, recorder] : recorders) {
    Tensor read = recorder.needs_read() ? std::move(session.read({recorder.request()}).values[0]) : Tensor{};
    Recording& own = recordings.emplace_hint(recordings.end(), name, recorder.end(std::move(read)))->second;
    if (const EventFeed* feed = find_listed_feed(event_feeds, recorder.probe()))
      feed->record(recorder.probe(), own);
  }
  return recordings;
}

void Session::Running::require_countable(uint64_t steps) const {
  for (const auto& [name, recorder] : recorders) ranvier::require_countable(recorder.probe(), steps);
}

void Session::Running::extend(Recordings& whole, Recordings& slice) const {
  if (whole.empty()) return whole.swap(slice);
  for (auto& [name, part] : slice) append(recorders.at(name).probe(), whole.at(name), part);
}

Session::Session(Device device, Image image) : running_(new Running{std::move(image), std::move(device)}) {
  for (const Probe& probe : running_->image.probes()) attach(probe);
  running_->device.check_profile(running_->image);
  running_->device.require_stopped();
  const auto began = std::chrono::steady_clock::now();
  running_->driver.load_or_fall_back([&running = *running_] {
    running.loaded_operation.reset();  // they run where the cores do
    running.operation();
    running.driver.has_session = true;
    if (running.image.is_metadata()) return;  // the ranks have loaded what they wired
    running.driver.remote_rows.reset();
    running.driver.load(running.image.bytes());
  });
  running_->open_journal(!running_->image.is_metadata(), std::chrono::steady_clock::now() - began);
}

Session::Session(Device board, Access access) {
  const void* held = nullptr;
  uint64_t bytes = 0;
  uint64_t done = 0;
  const auto began = std::chrono::steady_clock::now();
  const uint32_t to_control = access == Access::control ? 1 : 0;
  const auto* remote = board.driver_->extension<ranvier_remote_rows>(RANVIER_REMOTE_ROWS);
  const bool gives_metadata = remote != nullptr && remote->attach != nullptr;
  gives_metadata ? board.driver_->call(remote->attach, to_control, &held, &bytes, &done)
                 : board.driver_->call(&ranvier_driver::attach, to_control, &held, &bytes, &done);
  Image image = gives_metadata
                    ? RemoteRows::make_image(board.driver_, {static_cast<const uint64_t*>(held), bytes / 8})
                    : image_of_board(board, held, bytes);
  running_.reset(new Running{std::move(image), std::move(board)});
  running_->done = done;
  running_->driver.has_session = true;
  running_->open_journal(false, std::chrono::steady_clock::now() - began);
  for (const Probe& probe : running_->image.probes()) attach(probe);
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::stream(uint64_t steps, const Inputs& inputs, const std::function<bool(Recordings&)>& receive,
                     const std::function<uint64_t()>& limit) {
  Running& running = *running_;
  const uint64_t start = running.done;
  if (steps > core::max_steps - start)
    refuse("{} steps are past the limit of {}", steps, core::max_steps - start);
  running.bind_inputs(inputs, start);
  for (bool more = true; more;) {
    const uint64_t allowed = limit ? limit() : steps;
    ranvier_overflow overflow{};
    for (uint64_t most = std::min(allowed, start + steps - running.done);;
         most = overflow.step - 1 - running.done) {
      if (Operation* operation = running.operation()) operation->prepare(*this);
      const uint64_t length = overflow.step != 0 ? most : running.slice_length(most);
      if (length != 0) running.prepare_journal(*this);
      const ranvier_overflow found = running.run_slice(inputs, start, length);
      if (found.step == 0) break;
      overflow = found;
      running.rewind(*this);
      running.bind_inputs(inputs, start);  // the replay has bound its own
    }
    Recordings recordings = running.end_slice(*this);
    more = receive(recordings) && running.done < start + steps;
    if (overflow.step == 0) continue;
    const OverflowReport report = report_overflow(running.view, overflow);
    throw OverflowError(report.message, report.object, overflow.neuron, overflow.step);
  }
}

Recordings Session::step(uint64_t steps, const Inputs& inputs, const std::function<bool()>& go_on) {
  running_->require_countable(steps);
  Recordings whole;
  const uint64_t end = running_->done + steps;
  const auto gather = [&](Recordings& slice) {
    running_->extend(whole, slice);
    return !go_on || running_->done == end || go_on();
  };
  try {
    stream(steps, inputs, gather);
  } catch (const OverflowError& error) {
    error.recordings() = std::move(whole);
    throw;
  }
  return whole;
}

void Session::schedule(const std::string& input, const std::vector<InputEvent>& events) {
  const auto feed = running_->event_feeds.find(input);
  if (feed == running_->event_feeds.end()) refuse_events(running_->image, input);
  at_place("input " + quote(input), [&] { feed->second.schedule(events); });
}

void Session::attach(const Probe& probe) {
  at_place("probe " + quote(probe.name), [&] {
    if (!running_->recorders
             .try_emplace(probe.name, running_->image, running_->image.symbols().unsliced(probe))
             .second) {
      refuse("it is already attached");
    }
  });
}

void Session::detach(const std::string& name) {
  if (running_->recorders.erase(name) == 0) refuse("no probe {} is attached", quote(name));
}

std::vector<Probe> Session::probes() const {
  std::vector<Probe> attached;
  attached.reserve(running_->recorders.size());
  for (const auto& [name, recorder] : running_->recorders) attached.push_back(recorder.probe());
  return attached;
}

void Session::set_access(Access access) {
  running_->journal.forget();  // another host may change the board meanwhile
  running_->driver.call(&ranvier_driver::control, access == Access::control ? 1U : 0U, &running_->done);
}

std::optional<std::string> Session::overflow() const {
  const ranvier_overflow found = running_->driver.last_overflow();
  return found.step != 0 ? std::optional(report_overflow(running_->view, found).message) : std::nullopt;
}

std::optional<HardwareCounters> Session::hardware_counters() const {
  const auto* table =
      running_->driver.extension<ranvier_hardware_counters_extension>(RANVIER_HARDWARE_COUNTERS);
  ranvier_hardware_counters found{};
  std::uint32_t are_counted = 0;
  if (table != nullptr && table->get != nullptr) running_->driver.call(table->get, &found, &are_counted);
  if (are_counted == 0) return std::nullopt;
  return HardwareCounters{found.clocks, found.synaptic_events};
}

Device& Session::device() { return running_->device; }

const Image& Session::image() const {
  Running& running = *running_;
  if (!running.image.is_metadata() || !running.driver.is_board()) return running.image;
  if (!running.downloaded_image) {
    const void* held = nullptr;
    uint64_t bytes = 0;
    running.driver.call(running.driver.extension<ranvier_remote_rows>(RANVIER_REMOTE_ROWS)->whole_image,
                        &held, &bytes);
    running.downloaded_image = image_of_board(running.device, held, bytes);
  }
  return *running.downloaded_image;
}

const Image& Session::metadata() const { return running_->image; }
uint64_t Session::steps_done() const { return running_->done; }
double Session::busy_seconds() const { return running_->busy_seconds; }

}  // namespace ranvier
