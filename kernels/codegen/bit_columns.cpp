#include "codegen/bit_columns.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "core/opcodes.hpp"
#include "core/segment_view.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
using std::uint32_t;

// Whether the weight is 0 or 1 whatever the fields hold, and follows from them alone.
bool has_bit_weights(const ShardView& image, const core::Connection& connection) {
  std::vector<bool> is_bit;
  bool emits_bit = false;
  for (const auto [op, a, b, c, imm] : core::slice(image.code, connection.weight)) {
    bool result = op == RANVIER_OP_EQ || op == RANVIER_OP_LT;
    if (op == RANVIER_OP_CONST) {
      result = imm == 0 || imm == 1;
    } else if (op == RANVIER_OP_LOAD_FIELD) {
      const core::Field& field = image.fields[connection.fields.first + imm];
      result = field.width == 1 && field.shift == 0 && field.is_signed == 0;
    } else if (op == RANVIER_OP_AND || op == RANVIER_OP_OR || op == RANVIER_OP_XOR) {
      result = is_bit[a] && is_bit[b];
    } else if (op == RANVIER_OP_SELECT) {
      result = is_bit[b] && is_bit[c];
    } else if (op == RANVIER_OP_EMIT) {
      emits_bit = is_bit[a];
    } else if (!core::is_arithmetic(op)) {
      return false;
    }
    is_bit.push_back(result);
  }
  return emits_bit;
}

bool learns_only_by_column(const ShardView& image, const core::Connection& connection) {
  return std::ranges::all_of(core::slice(image.passes, connection.passes), [](const core::Pass& pass) {
    return pass.hook != RANVIER_SYNAPSE_PASS || (pass.target_flag != none && pass.source_flag == none);
  });
}

}  // namespace

// Every word is counted in every step, so a word must stand for a few synapses. Their places have 16 bits.
uint32_t ColumnShape::cpu_words() const {
  return widest_words <= 1024 && std::uint64_t{4} * widest_words * targets <= synapses ? widest_words : 0;
}

Span ColumnShape::gpu_span(const device::Tiling& tiling) const {
  const uint32_t run = targets / blocks, tile = tiling.tile;
  Span span{sources, static_cast<uint32_t>(tiling.tiles)};
  if (tile % run == 0) span = {std::min(tile / run, blocks) * (sources / blocks), 1};
  if (run % tile == 0) span = {sources / blocks, run / tile};
  const bool is_worthwhile = std::uint64_t{span.sources} * targets <= 32 * synapses &&
                             std::uint64_t{longest} * targets <= 4 * synapses;
  const bool has_places =
      span.sources <= device::unused_place && (std::uint64_t{longest} + 7) * targets < core::none;
  return is_worthwhile && has_places ? span : Span{};
}

std::optional<ColumnShape> column_shape(const ShardView& image, const core::Connection& connection) {
  if (connection.addressing != RANVIER_INDEXED_ROWS || connection.finish.count != 0 ||
      image.is_late(connection.source) || image.delays(connection).count() != 1 ||
      image.stored_synapses(connection) == 0 || image.carries_of(connection.accumulator) != none ||
      (connection.graded != 0 && image.groups[connection.source].graded != 0) ||
      !learns_only_by_column(image, connection) || !has_bit_weights(image, connection)) {
    return std::nullopt;
  }
  ColumnShape shape{image.groups[connection.source].size, image.groups[connection.target].size,
                    image.stored_synapses(connection)};
  struct Column {
    uint32_t first = none, last = none, length = 0;
  };
  std::vector<Column> columns(shape.targets);
  bool repeats = false;
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    const core::SegmentView view(image, connection, segment);
    for (uint32_t i = 0; i < view.row_count(); ++i) {
      const core::Axon row = view.row(i);
      view.for_each_stored(row, [&](uint32_t target, core::Slot) {
        Column& column = columns[target];
        column.first = std::min(column.first, row.source);
        repeats |= std::exchange(column.last, row.source) == row.source;
        ++column.length;
      });
    }
  }
  if (repeats) return std::nullopt;
  for (const auto [first, last, length] : columns) {
    shape.longest = std::max(shape.longest, length);
    if (length != 0) shape.widest_words = std::max(shape.widest_words, last / 64 - first / 64 + 1);
  }
  const auto falls_into = [&](uint32_t blocks) {
    const uint32_t sources = shape.sources / blocks, targets = shape.targets / blocks;
    for (uint32_t target = 0; target < shape.targets; ++target) {
      const auto [first, last, length] = columns[target];
      if (length != 0 && (first / sources != target / targets || last / sources != target / targets))
        return false;
    }
    return true;
  };
  const uint32_t most = std::gcd(shape.sources, shape.targets);
  for (shape.blocks = most; most % shape.blocks != 0 || !falls_into(shape.blocks);) --shape.blocks;
  return shape;
}

}  // namespace ranvier::kernels
