#include "measures.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "core/segment_view.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

using std::uint32_t;
using std::uint64_t;

// One connection, as the weights of a layer of a deep-learning library.
struct WeightCounts {
  uint64_t weights = 0;
  uint64_t nonzero = 0;
  uint64_t dense_operations = 0;  // in one row
  std::vector<uint32_t> fan_out;
};

// By stored row, which is a source or a tap of a kernel. Returns whether each synapse joins equal indices.
bool count_nonzero(const core::ImageView& image, const core::Connection& connection,
                   std::span<const core::Segment> segments, std::vector<uint32_t>& counts) {
  core::Field weight{.min = 1, .max = 1};  // for a type of connection that stores none
  for (const core::Field& field : core::slice(image.fields, connection.fields)) {
    if (image.name(field.name) == "weights") weight = field;
  }
  const uint64_t* words = image.words(connection).data();
  bool is_diagonal = true;
  for (const core::Segment& segment : segments) {
    const core::SegmentView view(image, connection, segment);
    for (uint32_t index = 0; index < view.row_count(); ++index) {
      const core::Axon row = view.row(index);
      view.for_each_stored(row, [&](uint32_t target, core::Slot slot) {
        counts[row.source] += core::read_field(weight, words, slot) != 0 ? 1 : 0;
        is_diagonal = is_diagonal && target == row.source;
      });
    }
  }
  return is_diagonal;
}

// Taps that fall on the padding are no operations, as in NeuroBench.
WeightCounts count_kernel(const core::ImageView& image, const core::Connection& connection) {
  const core::Kernel& kernel = connection.kernel;
  std::vector<uint32_t> by_tap(kernel.rows());
  count_nonzero(image, connection, core::slice(image.segments, connection.segments).first(1), by_tap);
  WeightCounts counts{.weights = by_tap.size() * kernel.columns(),
                      .fan_out = std::vector<uint32_t>(image.groups[connection.source].size)};
  for (const uint32_t count : by_tap) counts.nonzero += count;
  for (uint32_t source = 0; source < counts.fan_out.size(); ++source) {
    for (int tap = 0; tap < kernel.taps(); ++tap) {
      const int row = core::reach(kernel, static_cast<int>(source), tap).row;
      if (row < 0) continue;
      counts.fan_out[source] += by_tap[row];
      counts.dense_operations += kernel.columns();
    }
  }
  return counts;
}

// A list stands for a whole matrix whose other weights are 0, unless it scales or delays each value by
// itself, or corrects a kernel.
WeightCounts count_matrix(const core::ImageView& image, const core::Connection& connection,
                          bool corrects_kernel) {
  const uint64_t sources = image.groups[connection.source].size;
  const uint64_t targets = image.groups[connection.target].size;
  WeightCounts counts{.fan_out = std::vector<uint32_t>(sources)};
  const bool is_diagonal =
      count_nonzero(image, connection, core::slice(image.segments, connection.segments), counts.fan_out);
  for (const uint32_t count : counts.fan_out) counts.nonzero += count;
  counts.weights = image.stored_synapses(connection);
  if (!corrects_kernel && !(is_diagonal && sources == targets && counts.weights == sources))
    counts.weights = std::max(counts.weights, sources * targets);
  counts.dense_operations = counts.weights;
  return counts;
}

// The neurons' state and parameters, and the sums that wait in their DAs.
uint64_t bytes_of_neurons(const core::ImageView& image) {
  uint64_t words = 0;
  for (const core::Group& group : image.groups) {
    for (const core::Variable& variable : core::slice(image.variables, group.variables)) {
      if (variable.role != core::role_spikes && variable.role != RANVIER_COUNTER && !variable.holds_carries())
        words += variable.words();
    }
  }
  return words * sizeof(std::int32_t);
}

// Why the image cannot be measured, or nothing.
std::string obstacle_to_measures(const Image& whole, const Ports& ports) {
  if (whole.is_metadata()) return "the weights lie with the ranks of MPI";
  const core::ImageView& image = whole.view();
  for (const core::Group& group : image.groups) {
    const std::string name(image.name(group.name));
    if (group.is_input() ? std::ranges::count(ports.inputs, name, &Port::name) == 0
                         : !ports.topology.layers.contains(name)) {
      return fmt::format("the import's report does not list {}", quote(name));
    }
  }
  return "";
}

}  // namespace

Topology topology_of(const Report& report) {
  Topology topology;
  for (const Report::Layer& layer : report.layers)
    topology.layers[layer.name] = {layer.depth, !layer.reset.empty()};
  for (const Report::Connection& connection : report.connections)
    topology.connections[connection.name] = {connection.nodes, connection.is_recurrent};
  return topology;
}

Meter::Meter(Session& session, const Ports& ports, std::optional<bool> measures_activity)
    : session_(session), period_(ports.steps_per_row) {
  fixed_.why_absent = obstacle_to_measures(session.image(), ports);
  if (!fixed_.why_absent.empty()) return;
  survey(ports);
  if (!measures_activity.value_or(!session.device().is_board())) {
    fixed_.why_absent = measures_activity ? "activity was not asked for"
                                          : "a board sends the spikes of all its layers only if activity is "
                                            "asked for; an emulator gives the same figures";
    watched_.clear();
  }
  std::erase_if(watched_, [](const Watched& layer) { return !layer.is_spiking && layer.outgoing.empty(); });
  std::set<std::string> taken;
  for (const Probe& probe : session.probes()) taken.insert(probe.name);
  uint64_t number = 0;
  for (Watched& layer : watched_) {
    do {
      layer.probe = fmt::format("activity {}", number++);
    } while (taken.contains(layer.probe));
    session.attach({.name = layer.probe, .target = layer.name + ".spikes", .form = Probe::Form::events});
  }
  running_.spikes.resize(watched_.size());
}

Meter::~Meter() {
  for (const Watched& layer : watched_) session_.detach(layer.probe);
}

void Meter::survey(const Ports& ports) {
  const core::ImageView& image = session_.image().view();
  for (const core::Group& group : image.groups) {
    Watched& layer = watched_.emplace_back(Watched{.name = std::string(image.name(group.name))});
    layer.size = group.size;
    if (group.is_input()) {
      layer.unit = std::round(ports.input(layer.name).scale);
    } else {
      const Topology::Layer& known = ports.topology.layers.at(layer.name);
      layer.depth = known.depth;
      layer.is_spiking = known.is_spiking;
      layer.unit = known.is_spiking ? 1 : 0;
    }
  }

  // A kernel whose channels have different delays is stored as several, each with the others' weights at 0.
  std::set<std::tuple<uint32_t, uint32_t, std::vector<std::string>>> kernels;
  std::set<std::pair<uint32_t, uint32_t>> joined_by_kernel;
  for (const core::Connection& connection : image.connections) {
    if (connection.addressing == RANVIER_SHARED_KERNEL)
      joined_by_kernel.emplace(connection.source, connection.target);
  }
  Measures::Size size;
  uint64_t nonzero = 0;
  uint64_t bits = 0;
  for (const core::Connection& connection : image.connections) {
    if (connection.source == core::none || connection.segments.count == 0) continue;
    const std::string name(image.name(connection.name));
    const auto listed = ports.topology.connections.find(name);
    const Topology::Connection known =
        listed != ports.topology.connections.end() ? listed->second : Topology::Connection{{name}};
    if (known.nodes.empty()) continue;  // a plain edge has no weights in the trained model
    const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
    WeightCounts counts =
        is_kernel ? count_kernel(image, connection)
                  : count_matrix(image, connection,
                                 joined_by_kernel.contains({connection.source, connection.target}));
    if (!is_kernel || kernels.emplace(connection.source, connection.target, known.nodes).second) {
      size.weights += counts.weights;
      bits += counts.weights * (connection.synapse_bits - connection.index_bits);
      dense_per_row_ += counts.dense_operations;
    }
    nonzero += counts.nonzero;
    watched_[connection.source].outgoing.push_back(
        {std::move(counts.fan_out), connection.graded != 0, known.is_recurrent});
  }
  size.footprint_bytes = (bits + 7) / 8 + bytes_of_neurons(image);
  if (nonzero < size.weights)
    size.connection_sparsity =
        static_cast<double>(size.weights - nonzero) / static_cast<double>(size.weights);
  fixed_.size = size;
}

uint64_t Meter::depth() const {
  return watched_.empty() ? 0 : std::ranges::max_element(watched_, {}, &Watched::depth)->depth;
}

void Meter::add(const Feeder::Slice& slice) {
  for (std::size_t index = 0; index < watched_.size(); ++index) add_layer(index, slice);
}

// As in NeuroBench, a row's operations are ACs if all that the layer gives in that row is 0, 1 or -1.
void Meter::add_layer(std::size_t index, const Feeder::Slice& slice) {
  const Watched& layer = watched_[index];
  const Tensor& events = slice.recordings.at(layer.probe).data;
  const std::vector<std::int32_t>& values = events.values;
  const std::size_t columns = events.shape[1];  // the record, the neuron, and any payload
  for (std::size_t first = 0, end = 0; first < values.size(); first = end) {
    bool is_binary = layer.unit != 0;
    for (; end < values.size() && values[end] == values[first]; end += columns)
      is_binary = is_binary && (columns == 2 || std::abs(static_cast<double>(values[end + 2])) == layer.unit);
    const uint64_t step = slice.first_step + values[first];
    if (step < layer.depth) continue;
    const uint64_t row = (step - layer.depth) / period_;
    if (row >= slice.rows) continue;
    running_.spikes[index] += (end - first) / columns;
    for (const Outgoing& outgoing : layer.outgoing) {
      if (outgoing.is_recurrent && row + 1 == slice.rows) continue;  // no row of the sample receives these
      uint64_t operations = 0;
      for (std::size_t at = first; at < end; at += columns) operations += outgoing.fan_out[values[at + 1]];
      (is_binary || !outgoing.is_graded ? running_.acs : running_.macs) += operations;
    }
  }
}

void Meter::end_sample(uint64_t rows) {
  ++samples_;
  rows_ += rows;
  ended_ = running_;
}

Measures Meter::measures() const {
  Measures measures = fixed_;
  if (!measures.why_absent.empty()) return measures;
  if (samples_ == 0) {
    measures.why_absent = "no sample was finished";
    return measures;
  }
  const auto mean = [&](uint64_t total) {
    return static_cast<double>(total) / static_cast<double>(samples_);
  };
  Measures::Activity activity{.dense_operations = static_cast<double>(dense_per_row_) * mean(rows_),
                              .effective_macs = mean(ended_.macs),
                              .effective_acs = mean(ended_.acs),
                              .rows = mean(rows_)};
  uint64_t cells = 0;
  uint64_t spikes = 0;
  for (std::size_t index = 0; index < watched_.size(); ++index) {
    if (!watched_[index].is_spiking) continue;
    activity.spikes[watched_[index].name] = mean(ended_.spikes[index]);
    cells += watched_[index].size * rows_;
    spikes += ended_.spikes[index];
  }
  if (cells != 0)
    activity.activation_sparsity = static_cast<double>(cells - spikes) / static_cast<double>(cells);
  measures.activity = std::move(activity);
  return measures;
}

}  // namespace ranvier::nir
