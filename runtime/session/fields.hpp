// Moves a connection's fields between its SynMem words and [post, pre] matrices, through the codec.
#pragma once

#include <ranvier/session.hpp>

#include "image/symbols.hpp"

namespace ranvier {

// `rows` are targets, and `words` are the whole connection's.
Tensor read_matrix(const core::ImageView& image, const Symbol& symbol, std::span<const std::uint64_t> words,
                   core::Range rows);

// `values` is [rows, pre], or a single number for every synapse. A refusal may leave `words` half written.
void write_matrix(const core::ImageView& image, const Symbol& symbol, const Tensor& values, core::Range rows,
                  std::span<std::uint64_t> words);

}  // namespace ranvier
