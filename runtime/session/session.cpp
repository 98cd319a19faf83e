#include <algorithm>
#include <chrono>
#include <numeric>
#include <ranvier/session.hpp>

#include "loader/driver.hpp"
#include "session/fields.hpp"
#include "session/recorder.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// A slice is short enough for progress and Ctrl-C, and its records fit in memory.
constexpr std::chrono::milliseconds slice_time{100};
constexpr double slice_bytes = 128 << 20;
constexpr uint64_t max_steps = uint64_t{1} << 62;

core::Range checked_rows(const Symbol& symbol, std::optional<RowRange> rows) {
  const uint64_t present = symbol.shape.empty() ? 1 : symbol.shape[0];
  if (!rows) return {0, static_cast<uint32_t>(present)};
  if (symbol.shape.empty()) refuse("it is a single number, and has no rows");
  if (rows->first > present || rows->count > present - rows->first) {
    refuse("{} rows from row {} are asked for, and it has {}", rows->count, rows->first, present);
  }
  return {static_cast<uint32_t>(rows->first), static_cast<uint32_t>(rows->count)};
}

Extents shape_of_rows(const Symbol& symbol, core::Range rows) {
  Extents shape = symbol.shape;
  if (!shape.empty()) shape[0] = rows.count;
  return shape;
}

// The part of a variable's values that lies in the rows.
std::span<std::int32_t> rows_of(std::span<std::int32_t> values, const Symbol& symbol, core::Range rows) {
  const uint64_t each = symbol.shape.empty() ? 1 : values.size() / symbol.shape[0];
  return values.subspan(rows.first * each, rows.count * each);
}

void extend(Recording& whole, Recording& part, bool as_events) {
  for (std::size_t i = 0; as_events && i < part.data.values.size(); i += part.data.shape[1]) {
    part.data.values[i] += static_cast<std::int32_t>(whole.records);
  }
  whole.data.values.insert(whole.data.values.end(), part.data.values.begin(), part.data.values.end());
  whole.data.shape[0] += part.data.shape[0];
  whole.records += part.records;
}

}  // namespace

struct Session::Running {
  [[nodiscard]] std::vector<std::int32_t> read_variable(uint32_t index) const {
    const core::Variable& variable = view.variables[index];
    std::vector<std::int32_t> values(variable.words());
    driver.call(&ranvier_driver::read_variable, index, values.data());
    return transposed(std::move(values), variable.width, variable.lanes);
  }

  [[nodiscard]] uint32_t index_of(const core::Connection& connection) const {
    return static_cast<uint32_t>(&connection - view.connections.data());
  }

  [[nodiscard]] std::vector<uint64_t> read_synmem(const core::Connection& connection) const {
    std::vector<uint64_t> words(connection.words);
    driver.call(&ranvier_driver::read_synmem, index_of(connection), words.data());
    return words;
  }

  [[nodiscard]] uint64_t slice_length(uint64_t remaining) const {
    uint64_t steps = std::min(remaining, paced_steps);
    double bytes = 1;
    for (const auto& [name, recorder] : recorders) {
      const uint64_t every = recorder.probe().every;
      if (!recorder.is_tapped()) steps = std::min(steps, every - done % every);
      bytes += recorder.bytes_per_step();
    }
    return std::min(steps, static_cast<uint64_t>(slice_bytes / bytes) + 1);
  }

  // The rows of the inputs that fall in the next slice of a call which began after step `start`.
  void choose_feeds(const Inputs& inputs, uint64_t start, uint64_t steps) {
    feeds.clear();
    for (const auto& [name, rows] : inputs) {
      const core::Group& group = find_input(view, name);
      const auto emitted_by = [&](uint64_t step) {
        return std::min<uint64_t>(core::rows_due(group.every, step) - core::rows_due(group.every, start),
                                  rows.values.size() / group.size);
      };
      const uint64_t first = emitted_by(done);
      feeds.push_back({static_cast<uint32_t>(&group - view.groups.data()),
                       static_cast<uint32_t>(emitted_by(done + steps) - first),
                       rows.values.data() + first * group.size});
    }
  }

  void run_slice(uint64_t steps) {
    taps.clear();
    for (auto& [name, recorder] : recorders) {
      recorder.begin(done, steps);
      if (recorder.is_tapped() && recorder.is_due()) taps.push_back(recorder.tap());
    }
    if (steps == 0) return;
    ranvier_run run{sizeof run,
                    static_cast<uint32_t>(steps),
                    feeds.data(),
                    static_cast<uint32_t>(feeds.size()),
                    taps.data(),
                    static_cast<uint32_t>(taps.size()),
                    0};
    const auto start = std::chrono::steady_clock::now();
    driver.call(&ranvier_driver::run, &run);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    const double fitting = static_cast<double>(steps) * std::min(16.0, slice_time / taken);
    if (steps == paced_steps || taken > slice_time) {
      paced_steps = static_cast<uint64_t>(std::clamp(fitting, 1.0, 1e9));
    }
    done += steps;
    busy_seconds += run.seconds;
  }

  Image image;  // outlives the device, which reads it
  Device device;
  const core::ImageView& view = image.view();
  Driver& driver = *device.driver_;
  std::map<std::string, Recorder> recorders = {};
  // Kept between slices, so that a short one allocates nothing for them.
  std::vector<ranvier_feed> feeds = {};
  std::vector<ranvier_tap> taps = {};
  uint64_t done = 0;
  uint64_t paced_steps = 16;
  double busy_seconds = 0;
};

Session::Session(Device device, Image image) : running_(new Running{std::move(image), std::move(device)}) {
  for (const Probe& probe : running_->image.probes()) attach(probe);
  running_->device.check_profile(running_->image);
  const auto bytes = running_->image.bytes();
  running_->driver.call(&ranvier_driver::load, bytes.data(), bytes.size());
}

Session::Session(Device board, Access access) {
  const void* held = nullptr;
  uint64_t bytes = 0;
  uint64_t done = 0;
  board.driver_->call(&ranvier_driver::attach, access == Access::control ? 1U : 0U, &held, &bytes, &done);
  const auto* words = static_cast<const uint64_t*>(held);
  Image image({words, words + bytes / 8}, board.info().name + ": its image is damaged");
  running_.reset(new Running{std::move(image), std::move(board)});
  running_->done = done;
  for (const Probe& probe : running_->image.probes()) attach(probe);
}

Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

void Session::stream(uint64_t steps, const Inputs& inputs, const std::function<bool(Recordings&)>& receive) {
  Running& running = *running_;
  const uint64_t start = running.done;
  if (steps > max_steps - start) refuse("{} steps are past the limit of {}", steps, max_steps - start);
  for (const auto& [name, rows] : inputs) {
    try {
      check_input(running.image, name, rows);
    } catch (const InputError& error) {
      refuse("input {}: {}", quote(name), error.what());
    }
  }
  for (bool more = true; more;) {
    const uint64_t length = running.slice_length(start + steps - running.done);
    running.choose_feeds(inputs, start, length);
    running.run_slice(length);
    Recordings recordings;
    for (auto& [name, recorder] : running.recorders) {
      const bool is_read = recorder.is_due() && !recorder.is_tapped();
      recordings.emplace_hint(
          recordings.end(), name,
          recorder.end(is_read ? get(recorder.probe().target).values : std::vector<std::int32_t>{}));
    }
    more = receive(recordings) && running.done < start + steps;
  }
}

Recordings Session::step(uint64_t steps, const Inputs& inputs) {
  for (const auto& [name, recorder] : running_->recorders) {
    if (recorder.probe().as_events && steps / recorder.probe().every >= INT32_MAX) {
      refuse("probe {}: one call numbers fewer than {} records; stream a longer run", quote(name), INT32_MAX);
    }
  }
  Recordings whole;
  stream(steps, inputs, [&](Recordings& slice) {
    if (whole.empty()) {
      whole = std::move(slice);
    } else {
      for (auto& [name, part] : slice) {
        extend(whole.at(name), part, running_->recorders.at(name).probe().as_events);
      }
    }
    return true;
  });
  return whole;
}

Tensor Session::get(const std::string& name, std::optional<RowRange> rows) const {
  const Symbol symbol = resolve(running_->view, name);
  return at_place(name, [&] {
    const core::Range range = checked_rows(symbol, rows);
    if (symbol.variable == nullptr) {
      return read_matrix(running_->view, symbol, running_->read_synmem(*symbol.connection), range);
    }
    std::vector<std::int32_t> values = running_->read_variable(symbol.variable_index);
    const auto part = rows_of(values, symbol, range);
    return Tensor{shape_of_rows(symbol, range), {part.begin(), part.end()}};
  });
}

void Session::set(const std::string& name, const Tensor& values, std::optional<RowRange> rows) {
  const Running& running = *running_;
  const Symbol symbol = resolve(running.view, name);
  at_place(name, [&] {
    const core::Range range = checked_rows(symbol, rows);
    require_whole(values);
    if (!values.shape.empty() && values.shape != shape_of_rows(symbol, range)) {
      refuse("the values have shape {}, and it takes {} or a single number", list_text(values.shape),
             list_text(shape_of_rows(symbol, range)));
    }
    if (symbol.variable == nullptr) {
      std::vector<uint64_t> words = running.read_synmem(*symbol.connection);
      write_matrix(running.view, symbol, values, range, words);
      running.driver.call(&ranvier_driver::write_synmem, running.index_of(*symbol.connection), words.data());
      return;
    }
    const core::Variable& variable = *symbol.variable;
    if (variable.role == core::role_spikes || variable.role == RANVIER_TABLE) refuse("it can only be read");
    require_range(values, variable.min, variable.max);
    std::vector<std::int32_t> all = running.read_variable(symbol.variable_index);
    const auto part = rows_of(all, symbol, range);
    for (std::size_t i = 0; i < part.size(); ++i) part[i] = values.values[values.shape.empty() ? 0 : i];
    all = transposed(std::move(all), variable.lanes, variable.width);
    running.driver.call(&ranvier_driver::write_variable, symbol.variable_index, all.data());
  });
}

Member Session::describe(const std::string& name) const {
  const Symbol symbol = resolve(running_->view, name);
  return {symbol.shape, symbol.is_binary};
}

std::vector<uint64_t> Session::synmem(const std::string& connection) const {
  return running_->read_synmem(find_connection(running_->view, connection));
}

std::map<std::string, std::int64_t> Session::counters() const {
  const core::ImageView& view = running_->view;
  std::map<std::string, std::int64_t> totals;
  const auto add = [&](const auto& object) {
    for (uint32_t i = object.variables.first; i < object.variables.end(); ++i) {
      if (view.variables[i].role != RANVIER_COUNTER) continue;
      const std::vector<std::int32_t> values = running_->read_variable(i);
      totals[fmt::format("{}.{}", view.name(object.name), view.name(view.variables[i].name))] +=
          std::accumulate(values.begin(), values.end(), std::int64_t{0});
    }
  };
  std::ranges::for_each(view.groups, add);
  std::ranges::for_each(view.connections, add);
  return totals;
}

void Session::attach(const Probe& probe) {
  at_place("probe " + quote(probe.name), [&] {
    if (!running_->recorders.try_emplace(probe.name, running_->view, probe).second) {
      refuse("it is already attached");
    }
  });
}

void Session::detach(const std::string& name) {
  if (running_->recorders.erase(name) == 0) refuse("no probe {} is attached", quote(name));
}

void Session::reset() {
  const core::ImageView& view = running_->view;
  for (uint32_t i = 0; i < view.variables.size(); ++i) {
    const core::Variable& variable = view.variables[i];
    if (variable.role >= RANVIER_LEARNT && variable.role <= RANVIER_TABLE) continue;
    std::vector<std::int32_t> values(variable.words());
    view.initialise(variable, values.data());
    running_->driver.call(&ranvier_driver::write_variable, i, values.data());
  }
}

const Image& Session::image() const { return running_->image; }
uint64_t Session::steps_done() const { return running_->done; }
double Session::busy_seconds() const { return running_->busy_seconds; }

}  // namespace ranvier
