#include "feeder.hpp"

#include <cmath>
#include <utility>

#include "events.hpp"
#include "maps.hpp"
#include "support/numbers.hpp"

namespace ranvier::nir {
namespace {

using std::uint64_t;

// Thrown to abandon a long recording when the progress callback says to stop.
struct ReadingStopped : std::exception {};

std::string sample_place(const DataSet& data, std::size_t sample) {
  return "sample " + quote(data.names[sample]);
}

void require_values(uint64_t rows, uint64_t size) {
  if (static_cast<double>(rows) * static_cast<double>(size) <= most_values) return;
  refuse("its {} rows of {} values are past the limit of {:.0f} values in a sample; --rows cuts it", rows,
         size, most_values);
}

// Before any are cut or padded.
uint64_t own_rows(const RealTensor& given, const Framing& framing, const Port& port) {
  return framing.repeat != 0 ? framing.repeat : given.values.size() / size_of(port.shape);
}

uint64_t checked_row_count(const RealTensor& given, const Framing& framing, const Port& port) {
  const uint64_t size = size_of(port.shape);
  if (given.values.size() % size != 0 || (framing.repeat != 0 && given.values.size() != size)) {
    refuse("its shape {} does not fit the input {} of shape {}", list_text(given.shape), quote(port.name),
           list_text(port.shape));
  }
  const uint64_t rows = framing.rows != 0 ? framing.rows : own_rows(given, framing, port);
  if (rows == 0) refuse("it is empty; give the number of rows to run it for");
  require_values(rows, size);
  return rows;
}

int to_integer(double value, const Port& port) {
  const double scaled = value * port.scale;
  if (port.scale == 1 && scaled != std::round(scaled)) {
    refuse("it holds {:g}, but the input {} takes integers; import with an input scale, or calibrate", value,
           quote(port.name));
  }
  if (!(std::abs(scaled) <= static_cast<double>(port.limit))) {
    refuse(
        "it holds {:g}, but sums could wrap once the input {} is past {:g}; import again, and calibrate on "
        "such samples",
        value, quote(port.name), static_cast<double>(port.limit) / port.scale);
  }
  return static_cast<int>(std::lround(scaled));
}

}  // namespace

Feeder::Feeder(const Ports& ports, const DataSets& data) : ports_(ports) {
  for (const auto& [name, set] : data) {
    const Port& port = ports.input(name);
    if (std::ranges::count(sources_, &port, &Source::port) != 0)
      refuse("the input {} has two data sets", quote(port.name));
    sources_.push_back({&port, &set});
    if (set.names.empty() || !set.sample) refuse("the input {} has no samples", quote(port.name));
    if (set.names.size() != size()) {
      refuse("the input {} has {} samples, and {} has {}", quote(port.name), set.names.size(),
             quote(sources_[0].port->name), size());
    }
    if (!set.labels.empty() && set.labels.size() != size())
      refuse("there are {} labels for {} samples", set.labels.size(), size());
    if (labels_ == nullptr || labels_->empty()) labels_ = &set.labels;
    if (!set.labels.empty() && set.labels != *labels_) refuse("the inputs' data sets have different labels");
  }
  for (const Port& port : ports.inputs) {
    if (std::ranges::count(sources_, &port, &Source::port) == 0)
      refuse("the input {} has no samples", quote(port.name));
  }
  if (sources_.empty()) refuse("the network has no input");
}

uint64_t Feeder::open(std::size_t sample, const std::function<void(uint64_t)>& on_progress) {
  std::vector<EventRows*> recordings;
  for (Source& source : sources_) {
    const Port& port = *source.port;
    const Framing& framing = source.data->framing;
    const std::string place = sample_place(*source.data, sample);
    source.events.reset();
    source.given = {};
    Sample given = source.data->sample(sample);
    if (auto* rows = std::get_if<RealTensor>(&given)) {
      source.given = std::move(*rows);
      source.rows = at_place(place, [&] { return checked_row_count(source.given, framing, port); });
      continue;
    }
    if (auto* events = std::get_if<Events>(&given))
      given = at_place(place, [&] { return stream_of(std::move(*events)); });
    recordings.push_back(&source.events.emplace(std::get<EventStream>(given), framing, port.name, port.shape,
                                                place, on_progress));
  }
  EventRows::settle_origins(recordings);
  uint64_t longest = 0;
  for (Source& source : sources_) {
    if (source.events) source.rows = source.events->rows();
    longest = std::max(longest, source.rows);
  }
  return longest;
}

void Feeder::require_room(std::size_t sample) const {
  for (const Source& source : sources_) {
    at_place(sample_place(*source.data, sample),
             [&] { require_values(source.rows, size_of(source.port->shape)); });
  }
}

template <class T>
void Feeder::fill(Source& source, std::size_t sample, uint64_t first, uint64_t count, BasicTensor<T>& rows) {
  constexpr bool is_played = std::is_integral_v<T>;
  const Port& port = *source.port;
  const auto convert = [&](double value) -> T {
    if constexpr (is_played) {
      if (value == 0) return 0;
      const int rounded = to_integer(value, port);
      source.largest_value = std::max(source.largest_value, std::abs(value));
      source.largest_rounding = std::max(source.largest_rounding, std::abs(rounded / port.scale - value));
      return rounded;
    } else {
      return value;
    }
  };
  const std::string place = sample_place(*source.data, sample);
  if (source.events) {
    if constexpr (is_played) {
      const double largest = source.events->count(first, count, rows);
      const int one = at_place(place, [&] { return convert(1); });
      at_place(place, [&] { convert(largest * one / port.scale); });
      if (one != 1) std::ranges::for_each(rows.values, [one](int& value) { value *= one; });
    } else {
      Tensor counts;
      source.events->count(first, count, counts);
      rows = {counts.shape, {counts.values.begin(), counts.values.end()}};
    }
    return;
  }
  const Values& values = source.given.values;
  const Framing& framing = source.data->framing;
  const uint64_t size = size_of(port.shape);
  const auto rows_before = [&](uint64_t end) { return std::clamp(end, first, first + count) - first; };
  rows.shape = {rows_before(source.rows), size};
  rows.values.assign(rows.shape[0] * size, 0);
  const uint64_t used = rows_before(std::min(source.rows, own_rows(source.given, framing, port)));
  const uint64_t skipped = framing.repeat != 0 ? 0 : first * size;
  at_place(place, [&] {
    for (uint64_t i = 0; i < used * size; ++i)
      rows.values[i] = i < values.size() ? convert(values[skipped + i]) : rows.values[i - size];
  });
}

std::map<std::string, RealTensor> Feeder::real_rows(std::size_t sample) {
  const uint64_t longest = open(sample);
  require_room(sample);
  std::map<std::string, RealTensor> inputs;
  for (Source& source : sources_) {
    RealTensor& rows = inputs[source.port->name];
    fill(source, sample, 0, longest, rows);
    rows.shape[0] = longest;
    rows.values.resize(element_count(rows.shape));
  }
  return inputs;
}

void Feeder::restart(Session& session) const {
  // Which step an input or a neuron works in follows from the step's number, which a reset does not change.
  const uint64_t period = ports_.steps_per_row;
  if (const uint64_t past = session.steps_done() % period; past != 0) session.step(period - past);
  session.reset();
}

void Feeder::count_losses() {
  for (Source& source : sources_) {
    if (source.events) {
      source.early_events += source.events->early_events();
      source.late_events += source.events->late_events();
    } else {
      source.late_rows +=
          std::max(own_rows(source.given, source.data->framing, *source.port), source.rows) - source.rows;
    }
  }
}

Feeder::Played Feeder::play(Session& session, std::size_t sample, uint64_t depth) {
  Played played{.rows = open(sample)};
  require_room(sample);
  for (Source& source : sources_) fill(source, sample, 0, played.rows, inputs_[source.port->name]);
  count_losses();
  restart(session);
  played.steps = (played.rows + depth / ports_.steps_per_row) * ports_.steps_per_row;
  played.recordings = session.step(played.steps, inputs_);
  return played;
}

std::optional<Feeder::Loaded> Feeder::load(std::size_t sample, uint64_t depth, uint64_t most,
                                           const Progress& progress) try {
  Loaded loaded{.rows = open(sample, [&](uint64_t events) {
                  if (!goes_on(progress, fmt::format("read {} events of", events), sample, size()))
                    throw ReadingStopped();
                })};
  if (loaded.rows > most) return std::nullopt;
  for (const Source& source : sources_) loaded.values += source.rows * size_of(source.port->shape);
  if (loaded.values > most) return std::nullopt;
  for (Source& source : sources_) fill(source, sample, 0, loaded.rows, loaded.inputs[source.port->name]);
  count_losses();
  loaded.steps = (loaded.rows + depth / ports_.steps_per_row) * ports_.steps_per_row;
  return loaded;
} catch (const ReadingStopped&) {
  return std::nullopt;
}

std::optional<Feeder::Played> Feeder::stream(Session& session, std::size_t sample, uint64_t depth,
                                             const std::function<void(const Slice&)>& receive,
                                             const Progress& progress) try {
  const auto tell = [&](const std::string& activity) {
    if (!goes_on(progress, activity, sample, size())) throw ReadingStopped();
  };
  const uint64_t rows =
      open(sample, [&](uint64_t events) { tell(fmt::format("read {} events of", events)); });
  const uint64_t period = ports_.steps_per_row;
  Played played{{}, rows, (rows + depth / period) * period};
  uint64_t row_size = 0;
  for (const Source& source : sources_) row_size += size_of(source.port->shape);
  const uint64_t window = std::clamp<uint64_t>(window_values / std::max<uint64_t>(row_size, 1), 1, 1 << 14);
  restart(session);
  const uint64_t start = session.steps_done();
  uint64_t done = 0;
  const auto hand_over = [&](const Recordings& recordings) {
    const uint64_t before = std::exchange(done, session.steps_done() - start);
    receive({recordings, before, done - before, rows});
    return true;
  };
  for (uint64_t first = 0; first < rows; first += window) {
    if (first != 0) tell(fmt::format("row {} of {} in", first, rows));
    for (Source& source : sources_) fill(source, sample, first, window, inputs_[source.port->name]);
    session.stream(first + window < rows ? window * period : played.steps - done, inputs_, hand_over);
  }
  count_losses();
  return played;
} catch (const ReadingStopped&) {
  return std::nullopt;
}

std::vector<std::string> Feeder::warnings() const {
  std::vector<std::string> all;
  for (const Source& source : sources_) {
    const std::string input = "input " + quote(source.port->name);
    const uint64_t rows = source.data->framing.rows;
    all.insert(all.end(), source.data->warnings.begin(), source.data->warnings.end());
    if (source.early_events != 0)
      all.push_back(
          fmt::format("{}: {} events come before the origin, and are left out", input, source.early_events));
    if (source.late_events != 0)
      all.push_back(fmt::format("{}: {} events come after the {} rows, and are left out", input,
                                source.late_events, rows));
    if (source.late_rows != 0)
      all.push_back(fmt::format("{}: {} rows come after the first {} of their samples, and are left out",
                                input, source.late_rows, rows));
    if (source.largest_rounding > source.largest_value / 200) {
      all.push_back(fmt::format("{}: its scale rounds values of up to {:g} by up to {:.3g}", input,
                                source.largest_value, source.largest_rounding));
    }
  }
  return all;
}

}  // namespace ranvier::nir
