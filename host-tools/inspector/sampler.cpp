#include "inspector/sampler.hpp"

#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

using std::uint32_t;
using std::uint64_t;

// Limits on what a frame costs, however large the network is.
constexpr uint64_t raster_steps = 200;
constexpr uint64_t burst_words = 1 << 18;
constexpr uint64_t raster_events = 50'000;
constexpr std::size_t most_probed_groups = 256;
constexpr double synapses_per_column = 2048;  // a view with fewer is read whole
constexpr double most_synapses = 1 << 22;
constexpr uint32_t picture_pixels = 1 << 16;
constexpr std::size_t most_marks = 4;

uint64_t count_events(const Burst& burst) {
  uint64_t events = 0;
  for (const Tensor& list : burst.events) events += list.shape[0];
  return events;
}

Tensor spikes_at(const Gather& gather, std::size_t at, uint32_t neurons) {
  Tensor events{{0, 2}, {}};
  for (uint32_t neuron = 0; neuron < neurons; ++neuron) {
    if (gather.values(at)[neuron] != 0)
      events.values.insert(events.values.end(), {0, static_cast<std::int32_t>(neuron)});
  }
  events.shape[0] = events.values.size() / 2;
  return events;
}

}  // namespace

Sampler::Sampler(const Subject& subject) : subject_(subject), image_(subject.image().view()) {
  if (image_.groups.size() > most_probed_groups) return;
  uint64_t words = 1;
  for (const core::Group& group : image_.groups) {
    probes_.push_back(
        {unused_probe_name(), fmt::format("{}.spikes", image_.name(group.name)), 1, Probe::Form::events});
    words += group.graded != 0 ? group.size : group.size / 32;
  }
  words *= std::max<std::size_t>(subject.members(), 1);  // a batch's probes record every member
  burst_steps_ = longest_burst_ = std::clamp<uint64_t>(burst_words / words, 1, raster_steps);
}

void Sampler::record_spikes(bool is_on) {
  if (is_on == is_recording_) return;
  is_recording_ = is_on;
  for (const Probe& probe : probes_) is_on ? subject_.attach(probe) : subject_.detach(probe.name);
}

void Sampler::take_spikes(std::span<Recordings> slice) {
  if (!is_recording_) return;
  Burst burst;
  for (const Probe& probe : probes_) {
    Recording found = subject_.take(slice, probe.name);
    burst.first_step = found.first_step;
    burst.steps = found.records;
    burst.events.push_back(std::move(found.data));
  }
  if (burst.steps == 0) return;
  burst_steps_ =
      std::clamp<uint64_t>(raster_events * burst.steps / (count_events(burst) + 1), 1, longest_burst_);
  if (!bursts_.empty() && bursts_.back()->first_step + bursts_.back()->steps != burst.first_step)
    bursts_.clear();
  keep(std::move(burst));
}

void Sampler::forget() {
  bursts_.clear();
  marks_.clear();
}

void Sampler::keep(Burst burst) {
  // A session that has gone back to a checkpoint takes its steps again.
  if (!bursts_.empty() && burst.first_step < bursts_.back()->first_step + bursts_.back()->steps)
    bursts_.clear();
  bursts_.push_back(std::make_shared<const Burst>(std::move(burst)));
  uint64_t steps = 0;
  uint64_t events = 0;
  auto oldest = bursts_.end();
  while (oldest != bursts_.begin() && steps < raster_steps && events < 4 * raster_events) {
    --oldest;
    steps += (*oldest)->steps;
    events += count_events(**oldest);
  }
  bursts_.erase(bursts_.begin(), oldest);
}

std::shared_ptr<const Mark> Sampler::find_mark(const View& view) {
  if (!view.field || view.mark == 0) return nullptr;
  for (const auto& mark : marks_) {
    if (mark->number == view.mark && mark->connection == view.field->connection) return mark;
  }
  Mark mark{view.mark, view.field->connection, {}};
  mark.gather.add(core::connection_region(image_, *mark.connection));
  subject_.shown().fetch(mark.gather);
  if (marks_.size() == most_marks) marks_.pop_front();
  return marks_.emplace_back(std::make_shared<const Mark>(std::move(mark)));
}

void Sampler::add_field(Frame& frame, uint32_t columns) const {
  const View& view = frame.view;
  const core::Connection& connection = *view.field->connection;
  const auto part = [&](core::Range targets, Sources sources) {
    Excerpt excerpt(frame.image, connection, targets, sources);
    excerpt.fetch_loaded_words(frame.image);
    const std::size_t at = frame.gather.add(excerpt.regions());
    return Frame::Part{std::move(excerpt), at};
  };
  const uint32_t sources = image_.groups[connection.source].size;
  // Only a dense row can be read in part, and each part has a cost of its own.
  double each = static_cast<double>(image_.reachable_synapses(connection)) / sources + 1;
  if (connection.addressing == RANVIER_DENSE_ROWS)
    each = std::min(each, view.targets.count + synapses_per_column / 2);
  frame.sampled_sources =
      connection.has_slots() || each * view.sources.count <= synapses_per_column * columns
          ? view.sources.count
          : std::min(view.sources.count,
                     static_cast<uint32_t>(std::clamp(most_synapses / each, 1.0, 1.0 * columns)));
  frame.heat = part(view.targets, {view.sources, frame.sampled_sources});
  if (view.shows_pictures && sources <= picture_pixels) {
    frame.pictures =
        part({view.targets.first, std::min({view.targets.count, most_cells, picture_pixels / sources})},
             {{0, sources}});
  }
  if (!view.synapse) return;
  // Among sparse rows a click seldom hits a synapse, so its neighbours are read too.
  const auto [post, pre] = *view.synapse;
  const uint32_t reach = connection.addressing == RANVIER_DENSE_ROWS ? 0 : view.targets.count / 16;
  const uint32_t first = post - std::min(post, reach);
  frame.synapse = part({first, post + reach + 1 - first}, {{pre, 1}});
}

// The chosen variable, every counter and switch of learning, and the chosen objects' live parameters.
void Sampler::add_variables(Frame& frame) const {
  const View& view = frame.view;
  for (uint32_t i = 0; i < image_.variables.size(); ++i) {
    const core::Variable& variable = image_.variables[i];
    const bool is_chosen = (view.group && image_.groups[*view.group].variables.contains(i)) ||
                           (view.field && view.field->connection->variables.contains(i));
    const bool is_setting =
        variable.role == RANVIER_PARAMETER && is_visible(variable) && variable.words() == 1;
    if (view.variable == i || variable.role == RANVIER_COUNTER ||
        (is_setting && (is_chosen || image_.name(variable.name) == "learning"))) {
      frame.variables[i] = frame.gather.add(core::variable_region(image_, i));
    }
  }
}

void Sampler::add_fan_outs(Frame& frame) {
  if (!fan_outs_) {
    std::vector<FanOut> all;
    all.reserve(image_.connections.size());
    for (const core::Connection& connection : image_.connections) all.emplace_back(frame.image, connection);
    fan_outs_ = std::make_shared<const std::vector<FanOut>>(std::move(all));
  }
  frame.fan_outs = fan_outs_;
  for (const core::Connection& connection : image_.connections) {
    if (!connection.has_slots()) continue;
    Excerpt slots(frame.image, connection, {0, image_.groups[connection.target].size});
    const std::size_t at = frame.gather.add(slots.regions());
    frame.rewired.emplace(core::index_of(image_, connection), Frame::Part{std::move(slots), at});
  }
}

void Sampler::read_reals(Frame& frame) const {
  if (!frame.view.variable || *frame.view.variable < image_.variables.size()) return;
  try {
    frame.reals = subject_.shown().get(operator_field_name(frame.image, *frame.view.variable)).reals;
  } catch (const InputError& error) {
    frame.absence = error.what();  // another host runs the operators
  }
}

std::shared_ptr<Frame> Sampler::sample(const View& view, uint32_t columns) {
  auto frame = std::make_shared<Frame>(Frame{subject_.image(), view});
  frame->mark = find_mark(view);
  if (view.field) add_field(*frame, columns);
  add_variables(*frame);
  if (view.shows_rates) add_fan_outs(*frame);
  const auto has_spikes_of = [&](uint64_t step) {
    return !bursts_.empty() && bursts_.back()->first_step + bursts_.back()->steps == step + 1;
  };
  std::vector<std::size_t> spikes;
  if (!is_recording_ || !has_spikes_of(subject_.steps_done())) {
    for (const core::Group& group : image_.groups)
      spikes.push_back(frame->gather.add(core::variable_region(image_, group.spikes())));
  }
  subject_.shown().fetch(frame->gather);
  if (!has_spikes_of(frame->gather.step)) {
    Burst burst{frame->gather.step, 1, {}};
    for (std::size_t i = 0; i < spikes.size(); ++i)
      burst.events.push_back(spikes_at(frame->gather, spikes[i], image_.groups[i].size));
    keep(std::move(burst));
  }
  read_reals(*frame);
  frame->bursts = bursts_;
  return frame;
}

}  // namespace ranvier::inspector
