// Moves a connection's fields between its SynMem words and matrices or lists, through the codec.
#pragma once

#include <ranvier/session.hpp>

#include "image/symbols.hpp"
#include "session/excerpt.hpp"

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
};

// `words` are the excerpt's. A list is [synapses, 3] of post, pre and value, sorted by post and then pre.
Tensor read_matrix(const core::ImageView& image, const Symbol& symbol, const Excerpt& excerpt,
                   const std::uint64_t* words);
Tensor read_list(const core::ImageView& image, const Symbol& symbol, const Excerpt& excerpt,
                 const std::uint64_t* words);

// Refuses a view and a delay.
void require_writable(const core::ImageView& image, const Symbol& symbol);

// `words` are the whole connection's, and a refusal may leave them half written. `values` is [rows, pre], or
// a single number for every synapse.
void write_matrix(const core::ImageView& image, const Symbol& symbol, const Tensor& values, core::Range rows,
                  std::span<std::uint64_t> words);
void write_list(const core::ImageView& image, const Symbol& symbol, const Tensor& list,
                std::span<std::uint64_t> words);

}  // namespace ranvier
