#include "codegen/bit_columns.hpp"

#include <utility>
#include <vector>

#include "core/opcodes.hpp"
#include "core/segment_view.hpp"

namespace ranvier::kernels {
namespace {

using core::none;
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

// 0 if a pair has two synapses.
uint32_t widest_span(const core::ImageView& image, const core::Connection& connection) {
  const uint32_t targets = image.groups[connection.target].size;
  std::vector<uint32_t> first(targets, none), last(targets, none);
  bool repeats = false;
  uint32_t words = 0;
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    const core::SegmentView view(image, connection, segment);
    for (uint32_t i = 0; i < view.row_count(); ++i) {
      const core::Axon row = view.row(i);
      view.for_each_stored(row, [&](uint32_t target, core::Slot) {
        first[target] = std::min(first[target], row.source);
        repeats |= std::exchange(last[target], row.source) == row.source;
        words = std::max(words, row.source / 64 - first[target] / 64 + 1);
      });
    }
  }
  return repeats ? 0 : words;
}

}  // namespace

uint32_t bit_column_words(const core::ImageView& image, const core::Connection& connection) {
  if (connection.addressing != RANVIER_INDEXED_ROWS || connection.finish.count != 0 ||
      image.delays(connection).count() != 1 ||
      (connection.graded != 0 && image.groups[connection.source].graded != 0) ||
      !learns_only_by_column(image, connection) || !has_bit_weights(image, connection)) {
    return 0;
  }
  // Every word is counted in every step, so a word must stand for a few synapses. Their places have 16 bits.
  const std::uint64_t words = widest_span(image, connection);
  return words <= 1024 &&
                 4 * words * image.groups[connection.target].size <= image.stored_synapses(connection)
             ? words
             : 0;
}

}  // namespace ranvier::kernels
