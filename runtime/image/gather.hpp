// Variables and runs of SynMem as they were after one step.
#pragma once

#include <vector>

#include "core/requests.hpp"

namespace ranvier {

struct Gather {
  // Each returns where its words will lie.
  std::size_t add(std::span<const ranvier_piece> more) {
    const std::size_t at = size;
    pieces.insert(pieces.end(), more.begin(), more.end());
    for (const ranvier_piece& piece : more) size += core::piece_words(piece);
    return at;
  }
  std::size_t add(const ranvier_piece& piece) { return add({&piece, 1}); }

  // A variable's, as [width][lanes].
  [[nodiscard]] const std::int32_t* values(std::size_t at) const {
    return reinterpret_cast<const std::int32_t*>(words.data() + at);
  }

  // Calls visit(piece, where its words lie).
  template <class Visit>
  void for_each(Visit visit) const {
    std::size_t at = 0;
    for (const ranvier_piece& piece : pieces) {
      visit(piece, at);
      at += core::piece_words(piece);
    }
  }

  std::vector<ranvier_piece> pieces;
  std::size_t size = 0;
  std::vector<std::uint64_t> words;
  std::uint64_t step = 0;
};

inline ranvier_piece connection_piece(const core::ImageView& image, const core::Connection& connection) {
  return {RANVIER_SYNMEM_PIECE, static_cast<std::uint32_t>(&connection - image.connections.data()), 0,
          connection.words};
}

}  // namespace ranvier
