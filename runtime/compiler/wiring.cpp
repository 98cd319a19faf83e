// Validates, encodes and sorts the rows that a connection's plugin generates.
#include "compiler/wiring.hpp"

#include <algorithm>

#include "core/codec.hpp"
#include "image/symbols.hpp"
#include "support/parallel.hpp"

namespace ranvier::compiler {
namespace {

constexpr std::uint64_t chunk_pairs = 1 << 18;
constexpr std::uint32_t most_chunks = 256;

}  // namespace

Wiring::Wiring(const Instance& instance, const core::ImageView& image, const core::Connection& connection,
               const CompileOptions& options)
    : instance_(instance),
      options_(options),
      connection_(connection),
      rows_(image.row_count(connection)),
      targets_(image.groups[connection.target].size) {
  for (const core::Field& field : core::slice(image.fields, connection.fields)) {
    if (field.width == 0) continue;
    fields_.push_back(field);
    field_names_.emplace_back(image.name(field.name));
  }
}

std::uint32_t Wiring::chunk_count() const {
  return std::clamp<std::uint64_t>(pairs() / chunk_pairs, 1, std::min(rows_, most_chunks));
}

void Wiring::check_length(const GivenRow& row) const {
  if (row.count > core::max_stored_synapses) refuse("it has {} synapses", row.count);
  if (row.count != 0 && is_indexed() != (row.targets != nullptr)) {
    refuse("indexed rows must name their targets, and other rows must not");
  }
  if (!is_indexed() && row.count != row_length(targets_)) {
    refuse("it has {} synapses, and must have {}", row.count, row_length(targets_));
  }
}

void Wiring::check_targets(const GivenRow& row) const {
  if (!is_indexed()) return;
  std::uint32_t last = 0;
  for (const std::uint32_t target : std::span(row.targets, row.count)) last = std::max(last, target);
  if (last >= targets_)
    refuse("it names target {}, but 'to' has {} neurons, numbered from 0", last, targets_);
}

void Wiring::encode(const GivenRow& row, std::vector<std::uint64_t>& synapses) const {
  const std::size_t each = core::Packing(connection_.synapse_bits).words_each();
  synapses.assign(row.count * each, 0);
  const std::size_t columns = fields_.size();
  for (std::size_t column = 0; column < columns; ++column) {
    const core::Field field = fields_[column];
    const std::int32_t* values = row.values;
    for (std::size_t i = 0; i < row.count; ++i) {
      const std::int32_t value = values[i * columns + column];
      if (!core::holds(field, value)) refuse_value(i, column, value);
      synapses[i * each + field.offset / 64] |= core::encoded(field, value);
    }
  }
}

void Wiring::refuse_value(std::size_t synapse, std::size_t column, std::int32_t value) const {
  refuse("synapse {} has {} for the field {}, which holds {}", synapse, value_text(fields_[column], value),
         quote(field_names_[column]), range_text(fields_[column]));
}

void Wiring::read_chunk(std::uint32_t chunk, Detail detail,
                        const std::function<void(const WiredRow&)>& visit) const {
  const std::uint32_t first = piece_start(rows_, chunk_count(), chunk);
  const std::uint32_t end = piece_start(rows_, chunk_count(), chunk + 1);
  read_rows({first, end - first}, detail, visit);
}

void Wiring::read_rows(core::Range rows, Detail detail,
                       const std::function<void(const WiredRow&)>& visit) const {
  RowSorter sorter(targets_);
  std::vector<std::uint64_t> synapses;
  instance_.read_rows(rows, detail == Detail::everything, [&](std::uint32_t source, const GivenRow& given) {
    check_length(given);
    WiredRow row{source, given.count, nullptr, nullptr, core::Packing(connection_.synapse_bits).words_each()};
    if (detail != Detail::length) {
      check_targets(given);
      row.targets = given.targets;
    }
    if (detail == Detail::everything && !fields_.empty()) {
      encode(given, synapses);
      row.fields = synapses.data();
    }
    if (detail != Detail::unsorted_targets) sorter.sort(row);
    visit(row);
  });
}

void for_each_chunk(std::span<const Wiring* const> wirings, std::string_view activity,
                    const std::function<void(std::size_t, std::uint32_t)>& work) {
  if (wirings.empty()) return;
  std::vector<std::uint32_t> starts{0};
  std::uint64_t pairs = 0;
  for (const Wiring* wiring : wirings) {
    starts.push_back(starts.back() + wiring->chunk_count());
    pairs += std::min(wiring->pairs(), chunk_pairs);
  }
  const auto owner = [&](std::uint32_t item) {
    return std::ranges::upper_bound(starts, item) - starts.begin() - 1;
  };
  const CompileOptions& options = wirings.front()->options();
  const auto run = [&](std::uint32_t item) { work(owner(item), item - starts[owner(item)]); };
  parallel_for(starts.back(), pairs < chunk_pairs ? 1 : options.threads, run, [&](double fraction) {
    if (!options.progress) return;
    const Wiring& latest = *wirings[owner(static_cast<std::uint32_t>(fraction * (starts.back() - 1)))];
    options.progress(fmt::format("{} {}", activity, latest.instance().keys().name()), fraction);
  });
}

}  // namespace ranvier::compiler
