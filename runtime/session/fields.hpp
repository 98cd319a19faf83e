// Moves a connection's fields between its SynMem words and matrices or lists, through the codec. Their
// values are words, so a real is its bits.
#pragma once

#include <ranvier/session.hpp>

#include "image/symbols.hpp"
#include "session/excerpt.hpp"
#include "support/float_mode.hpp"

namespace ranvier {

// Gives the value of a field, or of a view, at a slot.
class FieldReader {
 public:
  FieldReader(const core::ImageView& image, const Symbol& symbol);

  int operator()(const std::uint64_t* words, core::Slot slot) {
    return code_.empty() ? core::read_field(field_, words, slot) : evaluate(words, slot);
  }

 private:
  int evaluate(const std::uint64_t* words, core::Slot slot);

  core::Field field_;
  std::span<const core::Instruction> code_;
  std::span<const core::Field> fields_;
  std::vector<int> values_;
  std::optional<DefaultFloatMode> float_mode_;
};

// `words` are the excerpt's. A matrix is [its targets, its sources]. A list is [synapses, 3] of post, pre and
// value, sorted by post and then pre.
Tensor read_matrix(const core::ImageView& image, const Symbol& symbol, const Excerpt& excerpt,
                   const std::uint64_t* words);
Tensor read_list(const core::ImageView& image, const Symbol& symbol, const Excerpt& excerpt,
                 const std::uint64_t* words);

// Refuses a view, and a delay that is not learnt.
void require_writable(const core::ImageView& image, const Symbol& symbol);

// `words` are the excerpt's, and a refusal may leave them half written. `values` is [its targets, pre], or a
// single number for every synapse.
void write_matrix(const Symbol& symbol, const Excerpt& excerpt, const Tensor& values,
                  std::span<std::uint64_t> words);

// A list of synapses that is to be written: [entries, 3] of post, pre and value, in any order.
class SynapseList {
 public:
  // Refuses an entry outside the field's shape.
  SynapseList(const Symbol& symbol, const Tensor& list);

  // The submatrices that hold its synapses, as an Excerpt takes them.
  [[nodiscard]] std::vector<core::Submatrix> submatrices(const core::ImageView& image) const;
  // `words` are those of that excerpt, and a refusal may leave them half written.
  void write(const Excerpt& excerpt, std::span<std::uint64_t> words) const;

 private:
  struct Entry {
    std::uint64_t pair;   // pre in the high half, and post in the low half
    std::uint64_t place;  // in the list

    friend auto operator<=>(const Entry&, const Entry&) = default;
  };

  [[nodiscard]] std::string describe(std::uint64_t place) const;

  const Symbol& symbol_;
  const Tensor& list_;
  std::vector<Entry> entries_;  // sorted
};

}  // namespace ranvier
