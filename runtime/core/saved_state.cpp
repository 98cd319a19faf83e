#include "core/saved_state.hpp"

namespace ranvier::core {

Fault check_saved_state(const ImageView& image) {
  constexpr Fault malformed{"its checkpoint is malformed"};
  if (image.saved_state.size() % 8 != 0 || saved_step(image) > max_steps) return malformed;
  const std::span<const uint64_t> words = saved_words(image);
  for (std::size_t at = 1; at < words.size();) {
    if (words.size() - at < piece_record_words) return malformed;
    const auto& piece = *reinterpret_cast<const ranvier_piece*>(&words[at]);
    at += piece_record_words;
    if (check_piece(image, piece) || piece_words(piece) > words.size() - at) return malformed;
    if (piece.kind == RANVIER_SYNMEM_PIECE) {
      const Connection& connection = image.connections[piece.index];
      if (piece.count != connection.words || check_words(image, connection, words.data() + at))
        return malformed;
    }
    at += piece_words(piece);
  }
  return {};
}

}  // namespace ranvier::core
