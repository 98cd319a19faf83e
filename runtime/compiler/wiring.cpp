#include "compiler/wiring.hpp"

#include <algorithm>
#include <numeric>

#include "core/codec.hpp"
#include "image/symbols.hpp"
#include "support/parallel.hpp"

namespace ranvier::compiler {
namespace {

// Synapses of one pair keep the order in which they were given, which is their ordinal.
class RowSorter {
 public:
  void sort(WiredRow& row, std::size_t columns) {
    if (row.targets == nullptr || std::is_sorted(row.targets, row.targets + row.count)) return;
    order_.resize(row.count);
    for (std::uint64_t i = 0; i < row.count; ++i) order_[i] = std::uint64_t{row.targets[i]} << 32 | i;
    std::ranges::sort(order_);
    targets_.clear();
    values_.clear();
    for (const std::uint64_t entry : order_) {
      targets_.push_back(entry >> 32);
      std::copy_n(row.values + (entry & 0xffffffff) * columns, columns, std::back_inserter(values_));
    }
    row.targets = targets_.data();
    row.values = values_.data();
  }

 private:
  std::vector<std::uint64_t> order_;
  std::vector<std::uint32_t> targets_;
  std::vector<std::int32_t> values_;
};

}  // namespace

Wiring::Wiring(const Instance& instance, const core::ImageView& image, const core::Connection& connection,
               const CompileOptions& options)
    : instance_(instance),
      options_(options),
      connection_(connection),
      rows_(connection.addressing == RANVIER_SHARED_KERNEL ? connection.kernel.rows()
                                                           : image.groups[connection.source].size),
      targets_(image.groups[connection.target].size) {
  for (const core::Field& field : core::slice(image.fields, connection.fields)) {
    if (field.width == 0) continue;
    fields_.push_back(field);
    field_names_.emplace_back(image.name(field.name));
  }
}

void Wiring::check(const GivenRow& row) const {
  if (row.count > core::max_stored_synapses) refuse("it has {} synapses", row.count);
  if (row.count != 0 && is_indexed() != (row.targets != nullptr)) {
    refuse("indexed rows must name their targets, and other rows must not");
  }
  if (!is_indexed() && row.count != row_length(targets_)) {
    refuse("it has {} synapses, and must have {}", row.count, row_length(targets_));
  }
  if (is_indexed() && row.count != 0) {
    const std::uint32_t last = *std::max_element(row.targets, row.targets + row.count);
    if (last >= targets_) {
      refuse("it names target {}, but 'to' has {} neurons, numbered from 0", last, targets_);
    }
  }
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    const core::Field field = fields_[column];
    for (std::uint64_t i = 0; i < row.count; ++i) {
      const std::int32_t value = row.values[i * fields_.size() + column];
      if (core::holds(field, value)) continue;
      refuse("synapse {} has {} for the field {}, which holds {}", i, value, quote(field_names_[column]),
             range_text(field));
    }
  }
}

void Wiring::for_each_row(std::string_view activity, const Visit& visit) const {
  const std::string label = fmt::format("{} {}", activity, instance_.keys().name());
  // Starting a thread costs more than a small connection does.
  const unsigned threads = std::uint64_t{rows_} * targets_ < 65536 ? 1 : options_.threads;
  const auto read_chunk = [&](std::uint32_t chunk) {
    const std::uint32_t first = piece_start(rows_, chunk_count(), chunk);
    RowSorter sorter;
    instance_.read_rows({first, piece_start(rows_, chunk_count(), chunk + 1) - first},
                        [&](std::uint32_t source, const GivenRow& given) {
                          check(given);
                          WiredRow row{source, given.count, given.targets, given.values};
                          sorter.sort(row, fields_.size());
                          visit(chunk, row);
                        });
  };
  parallel_for(chunk_count(), threads, read_chunk, [&](double fraction) {
    if (options_.progress) options_.progress(label, fraction);
  });
}

}  // namespace ranvier::compiler
