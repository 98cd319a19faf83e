#include "targets/c/network.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/saved_state.hpp"
#include "core/segment_view.hpp"

namespace ranvier::kernels::c {
namespace {

Values shortened(Values values) {
  if (values.empty()) return {0};
  if (std::ranges::count(values, values[0]) == std::ssize(values)) return {values[0]};
  return values;
}

void take_checkpoint(Array& array, Values saved) {
  saved = shortened(std::move(saved));
  if (saved != array.initial) (array.is_kept ? array.initial : array.saved) = std::move(saved);
}

Array array_of(const core::ImageView& image, const core::Variable& variable) {
  Array array{.side = variable.side,
              .lanes = variable.lanes,
              .width = variable.width,
              .is_kept = variable.role >= RANVIER_LEARNT && variable.role <= RANVIER_TABLE,
              .is_sum = variable.role == RANVIER_ACCUMULATOR,
              .initial = {variable.fill}};
  if (variable.min <= variable.max) array.declared = {variable.min, variable.max};
  if (variable.initial != none) {
    const auto values = image.initial.subspan(variable.initial, variable.words());
    array.initial = shortened({values.begin(), values.end()});
  }
  return array;
}

// Calls visit(row, column, slot) for each stored synapse, with each row's columns in rising order.
template <class Visit>
void for_each_stored(const core::ImageView& image, const core::Connection& connection, Visit visit) {
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    const core::SegmentView view(image, connection, segment);
    for (uint32_t i = 0; i < view.row_count(); ++i) {
      const core::Axon row = view.row(i);
      view.for_each_stored(row, [&](uint32_t column, core::Slot slot) { visit(row.source, column, slot); });
    }
    if (connection.addressing == RANVIER_SHARED_KERNEL) return;  // the other cores have copies
  }
}

class SynapseReader {
 public:
  SynapseReader(const core::ImageView& image, const core::Connection& connection)
      : image_(image), connection_(connection), starts_(image.row_count(connection) + 1) {
    for_each_stored(image, connection, [&](uint32_t row, uint32_t, core::Slot) { ++starts_[row + 1]; });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  [[nodiscard]] Synapses synapses() const {
    Synapses all{.count = starts_.back(), .fan_in = image_.row_count(connection_)};
    if (connection_.addressing == RANVIER_SHARED_KERNEL) all.fan_in /= connection_.kernel.groups;
    all.has_repeats = connection_.has_slots();
    if (connection_.addressing != RANVIER_INDEXED_ROWS) return all;
    all.row_starts.assign(starts_.begin(), starts_.end());
    all.targets = read([](uint32_t target, core::Slot) { return static_cast<int32_t>(target); });
    std::vector<uint32_t> fan_ins(image_.groups[connection_.target].size);
    for (const int32_t target : all.targets) ++fan_ins[target];
    all.fan_in = std::ranges::max(fan_ins);
    for (std::size_t row = 0; row + 1 < starts_.size(); ++row) {
      const std::span targets(all.targets.data() + starts_[row], all.targets.data() + starts_[row + 1]);
      all.has_repeats = all.has_repeats || std::ranges::adjacent_find(targets) != targets.end();
    }
    return all;
  }

  // `saved` is null unless a checkpoint holds the connection's words.
  [[nodiscard]] Array field(core::Field field, const uint64_t* saved) const {
    field.shift = 0;
    const auto values_in = [&](const uint64_t* words) {
      return read([&](uint32_t, core::Slot slot) { return core::read_field(field, words, slot); });
    };
    Array array{.lanes = starts_.back(),
                .is_kept = field.role == RANVIER_LEARNT_FIELD,
                .declared = core::bits_of(field),
                .initial = {field.min}};
    if (field.width == 0 || array.lanes == 0) return array;
    array.initial = shortened(values_in(image_.words(connection_).data()));
    if (saved != nullptr) take_checkpoint(array, values_in(saved));
    return array;
  }

 private:
  template <class Value>
  [[nodiscard]] Values read(Value value) const {
    Values values(starts_.back());
    std::vector<uint32_t> next = starts_;
    for_each_stored(image_, connection_, [&](uint32_t row, uint32_t column, core::Slot slot) {
      values[next[row]++] = value(column, slot);
    });
    return values;
  }

  const core::ImageView& image_;
  const core::Connection& connection_;
  std::vector<uint32_t> starts_;
};

}  // namespace

Interval interval_of(const Values& values) {
  const auto [least, greatest] = std::ranges::minmax(values);
  return {least, greatest};
}

Network::Network(const Program& of) : program(of), image(of.image) {
  for (const core::Variable& variable : image.variables) arrays.push_back(array_of(image, variable));
  for (const core::Collective& collective : image.collectives) {
    for (const uint32_t operand : {collective.key, collective.mask, collective.result}) {
      if (operand != none) arrays[operand].is_sum = true;
    }
  }
  std::map<uint32_t, const uint64_t*> saved_synmem;
  core::for_each_saved(image, [&](const ranvier_piece& piece, const uint64_t* words) {
    if (piece.kind == RANVIER_SYNMEM_PIECE) {
      saved_synmem[piece.index] = words;
    } else {
      const auto* values = reinterpret_cast<const int32_t*>(words);
      take_checkpoint(arrays[piece.index], {values, values + piece.count});
    }
  });
  for (uint32_t i = 0; i < image.groups.size(); ++i) {
    const core::Group& group = image.groups[i];
    if (!group.is_input()) continue;
    const core::I64 limit = image.variables[group.spikes()].max;
    Array& payloads = arrays[group.spikes()];
    payloads.input = i;
    payloads.declared = group.graded == 0 ? Interval{0, 1} : limit > 0 ? Interval{-limit, limit} : Interval{};
  }
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    const SynapseReader reader(image, image.connections[i]);
    connections.push_back(reader.synapses());
    connections.back().first_field = static_cast<uint32_t>(arrays.size());
    for (const core::Field& field : core::slice(image.fields, image.connections[i].fields))
      arrays.push_back(reader.field(field, saved_synmem[i]));
  }
}

core::DelayRange Network::delays(uint32_t connection) const {
  const core::Connection& record = image.connections[connection];
  const core::Field field = image.delay_field(record);
  if (field.width == 0) return image.delays(record);
  const Interval codes = arrays[connections[connection].first_field + record.delay_field].range;
  return {static_cast<uint32_t>(codes.min << field.shift), static_cast<uint32_t>(codes.max << field.shift)};
}

uint32_t Network::column_of(uint32_t connection, uint32_t synapse) const {
  const core::Connection& record = image.connections[connection];
  if (record.addressing == RANVIER_INDEXED_ROWS) return connections[connection].targets[synapse];
  if (record.addressing == RANVIER_SHARED_KERNEL) return synapse % record.kernel.columns();
  return synapse % image.groups[record.target].size;
}

}  // namespace ranvier::kernels::c
