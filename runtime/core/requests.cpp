#include "core/requests.hpp"

#include <algorithm>

#include "core/segment_view.hpp"

namespace ranvier::core {

Fault check_variable(const ImageView& image, uint32_t variable) {
  if (variable < image.variables.size()) return {};
  return numbered_fault("the image has no such variable", variable, image.variables.size());
}

Fault check_connection(const ImageView& image, uint32_t connection) {
  if (connection < image.connections.size()) return {};
  return numbered_fault("the image has no such connection", connection, image.connections.size());
}

Fault check_piece(const ImageView& image, const ranvier_piece& piece) {
  if (piece.kind == RANVIER_VARIABLE_PIECE) {
    if (const Fault fault = check_variable(image, piece.index)) return fault;
    const bool is_whole = piece.first == 0 && piece.count == image.variables[piece.index].words();
    return is_whole ? Fault{} : Fault{"a variable is read only as a whole"};
  }
  if (piece.kind != RANVIER_SYNMEM_PIECE) return {"a piece is neither a variable nor SynMem"};
  if (const Fault fault = check_connection(image, piece.index)) return fault;
  const uint64_t words = image.connections[piece.index].words;
  if (piece.first <= words && piece.count <= words - piece.first) return {};
  return {"a piece runs past its connection's words"};
}

Fault check_step(uint64_t steps_done) {
  return steps_done <= max_steps ? Fault{} : numbered_fault("the step is too late", steps_done, max_steps);
}

Fault check_slice(const ImageView& image, const Slice& slice) {
  if (slice.steps > max_period) {
    return numbered_fault("too many steps are asked for at once", slice.steps, max_period);
  }
  for (const ranvier_feed& feed : slice.feeds) {
    if (feed.group >= image.groups.size() || !image.groups[feed.group].is_input()) {
      return {"a feed names no input"};
    }
  }
  for (const ranvier_tap& tap : slice.taps) {
    if (const Fault fault = check_variable(image, tap.variable)) return fault;
    const Variable& variable = image.variables[tap.variable];
    if (tap.every == 0 || variable.side == RANVIER_UNIFORM || variable.role == RANVIER_ACCUMULATOR) {
      return {"a tap has no period, or names a variable that cannot be recorded"};
    }
  }
  return {};
}

Fault check_words(const ImageView& image, const Connection& connection, const uint64_t* words) {
  uint64_t changeable = 0;
  for (uint32_t i = 0; i < connection.fields.count; ++i) {
    const Field& field = image.fields[connection.fields.first + i];
    if (i != connection.delay_field && field.width != 0) changeable |= low_bits(field.width) << field.offset;
  }
  const Packing packing(connection.synapse_bits);
  const uint64_t* stored = image.words(connection).data();
  for (const Segment& segment : slice(image.segments, connection.segments)) {
    if (connection.addressing == RANVIER_SHARED_KERNEL &&
        !std::equal(words, words + segment.words, words + segment.first_word)) {
      return {"the write makes the cores' copies of a kernel differ"};
    }
    const SegmentView view(image, connection, segment);
    for (uint32_t index = 0; segment.words != 0 && index < view.row_count(); ++index) {
      const Axon row = view.row(index);
      Slot slot{row.first_word, 0};
      uint64_t free_bits = 0;
      for (uint32_t left = row.synapses; left != 0; --left) {
        free_bits |= changeable << slot.bit;
        const uint64_t word = slot.word;
        packing.advance(slot);
        if (slot.word == word && left != 1) continue;
        if (((words[word] ^ stored[word]) & ~free_bits) != 0) {
          return {"the write changes an index, a delay or padding"};
        }
        free_bits = 0;
      }
    }
  }
  return {};
}

void fill_row(const Variable& variable, const ranvier_tap& tap, const int32_t* values, int32_t* row) {
  if (tap.as_bits == 0) {
    std::copy_n(values, variable.words(), row);
    return;
  }
  std::fill_n(row, row_words(variable, tap), 0);
  for (uint32_t lane = 0; lane < variable.lanes; ++lane) {
    if (values[lane] != 0) row[lane / 32] |= shl(1, static_cast<int>(lane % 32));
  }
}

}  // namespace ranvier::core
