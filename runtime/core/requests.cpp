#include "core/requests.hpp"

#include <algorithm>

#include "core/row_search.hpp"

namespace ranvier::core {

Fault check_variable(const ImageView& image, uint32_t variable) {
  if (variable < image.variables.size()) return {};
  return numbered_fault("the image has no such variable", variable, image.variables.size());
}

Fault check_connection(const ImageView& image, uint32_t connection) {
  if (connection < image.connections.size()) return {};
  return numbered_fault("the image has no such connection", connection, image.connections.size());
}

Fault check_region(const ImageView& image, const ranvier_piece& region) {
  if (region.kind == RANVIER_VARIABLE_PIECE) {
    if (const Fault fault = check_variable(image, region.index)) return fault;
    const bool is_whole = region.first == 0 && region.count == image.variables[region.index].words();
    return is_whole ? Fault{} : Fault{"a variable is read only as a whole"};
  }
  if (region.kind != RANVIER_SYNMEM_PIECE) return {"a region is neither a variable nor SynMem"};
  if (const Fault fault = check_connection(image, region.index)) return fault;
  const uint64_t words = image.connections[region.index].words;
  if (region.first <= words && region.count <= words - region.first) return {};
  return {"a region runs past its connection's words"};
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
    if (tap.every == 0 || variable.side == RANVIER_UNIFORM || variable.side == RANVIER_TAPS ||
        variable.role == RANVIER_ACCUMULATOR) {
      return {"a tap has no period, or names a variable that cannot be recorded"};
    }
  }
  return {};
}

Fault check_words(const ImageView& image, const Connection& connection, const uint64_t* words) {
  const WordRange distinct{0, distinct_words(image, connection)};
  for (uint64_t copy = distinct.count; copy < connection.words; copy += distinct.count) {
    if (!std::equal(words, words + distinct.count, words + copy))
      return {"the write makes the cores' copies of a kernel differ"};
  }
  return check_write(image, connection, {&distinct, 1}, words);
}

Fault check_ranges(const ImageView& image, const Connection& connection, std::span<const WordRange> ranges) {
  const uint64_t limit = distinct_words(image, connection);
  uint64_t end = 0;
  for (const WordRange& range : ranges) {
    if (range.first > limit || range.count > limit - range.first)
      return {"a range runs past its connection's words, or past the first copy of a shared kernel"};
    if (range.first < end) return {"the ranges of a write overlap or do not rise"};
    end = range.end();
  }
  return {};
}

Fault check_write(const ImageView& image, const Connection& connection, std::span<const WordRange> ranges,
                  const uint64_t* words) {
  if (const Fault fault = check_ranges(image, connection, ranges)) return fault;
  const uint32_t bits = connection.synapse_bits;
  const Packing packing(bits);
  const uint32_t per_word = packing.per_word();
  std::array<uint64_t, max_fields> changeable{};  // in each word of a full group of synapses
  for (uint32_t i = 0; i < connection.fields.count; ++i) {
    const Field& field = image.fields[connection.fields.first + i];
    for (uint32_t k = 0; k < per_word && image.is_changeable(connection, i); ++k)
      changeable[field.offset / 64] |= encoded(field, -1) << k * bits;
  }

  const uint64_t* loaded = image.words(connection).data();
  uint64_t forbidden = 0;  // changed bits outside the changeable fields
  for (const WordRange& range : ranges) {
    for_each_row_in(image, connection, range.first, range.end(),
                    [&](const SegmentView&, const Axon& row, uint64_t first, uint64_t end) {
                      for (uint64_t word = first; word < end; ++word) {
                        const uint64_t place = word - row.first_word;
                        uint64_t allowed = changeable[bits > 64 ? place % packing.words_each() : 0];
                        // The last word of a row ends in padding.
                        if (const uint64_t left = row.synapses - place * per_word;
                            bits < 64 && left < per_word)
                          allowed &= low_bits(static_cast<uint32_t>(left * bits));
                        forbidden |= (*words++ ^ loaded[word]) & ~allowed;
                      }
                    });
  }
  return forbidden == 0 ? Fault{} : Fault{"the write changes an index, a delay or padding"};
}

void apply_write(const ImageView& image, const Connection& connection, std::span<const WordRange> ranges,
                 const uint64_t* words, uint64_t* connection_words) {
  const uint64_t copy_words = distinct_words(image, connection);
  for (const WordRange& range : ranges) {
    for (uint64_t copy = 0; copy < connection.words; copy += copy_words)
      std::copy_n(words, range.count, connection_words + copy + range.first);
    words += range.count;
  }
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
