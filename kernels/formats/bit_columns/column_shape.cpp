#include "formats/bit_columns/column_shape.hpp"

#include <numeric>
#include <utility>
#include <vector>

#include "core/opcodes.hpp"
#include "core/segment_view.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

// Whether the weight is 0 or 1 whatever the fields hold, and follows from them alone.
bool has_bit_weights(const core::ImageView& image, const core::Connection& connection) {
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

bool learns_only_by_column(const core::ImageView& image, const core::Connection& connection) {
  return std::ranges::all_of(core::slice(image.passes, connection.passes), [](const core::Pass& pass) {
    return pass.hook != RANVIER_SYNAPSE_PASS || (pass.target_flag != none && pass.source_flag == none);
  });
}

}  // namespace

const char* refuse_bit_columns(const Program& program, const core::Connection& connection) {
  const core::ImageView& image = program.image;
  if (!has_bit_weights(image, connection)) return "its weights are not all 0 or 1";
  if (!learns_only_by_column(image, connection)) return "it learns by row";
  if (connection.synapse_bits > 64) return "its synapses are wide";
  for (const core::Pass& pass : core::slice(image.passes, connection.passes)) {
    for (const core::Instruction& each : core::slice(image.code, pass.code)) {
      if (core::is_reduction(each.op) || each.op == RANVIER_OP_LOAD_AT)
        return "its rule joins several synapses";
    }
  }
  if (connection.finish.count != 0) return "it has a finish hook";
  if (image.delays(connection).count() != 1) return "its delays differ";
  if (connection.graded != 0 && image.groups[connection.source].graded != 0)
    return "its spikes have payloads";
  if (image.carries_of(connection.accumulator) != none) return "its accumulator may overflow";
  if (program.shard.is(connection.source, RANVIER_DELAYED_GHOST))
    return "its spikes come late from other ranks";
  return nullptr;
}

ColumnShape measure_columns(const core::ImageView& image, const core::Connection& connection) {
  ColumnShape shape{image.groups[connection.source].size, image.groups[connection.target].size,
                    image.stored_synapses(connection)};
  struct Column {
    uint32_t first = none, last = none, length = 0;
  };
  std::vector<Column> columns(shape.targets);
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    const core::SegmentView view(image, connection, segment);
    for (uint32_t i = 0; i < view.row_count(); ++i) {
      const core::Axon row = view.row(i);
      view.for_each_stored(row, [&](uint32_t target, core::Slot) {
        Column& column = columns[target];
        column.first = std::min(column.first, row.source);
        shape.repeats_pairs |= std::exchange(column.last, row.source) == row.source;
        ++column.length;
      });
    }
  }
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
