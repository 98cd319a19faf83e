// The checkpoint that an image may carry, from which a device starts in place of step 0. Its section holds
// the step number, and then for each variable or connection that differs from the image a ranvier_piece and
// all its words.
#pragma once

#include "core/requests.hpp"

namespace ranvier::core {

// The rest relies on this.
Fault check_saved_state(const ImageView& image);

inline std::span<const uint64_t> saved_words(const ImageView& image) {
  return {reinterpret_cast<const uint64_t*>(image.saved_state.data()), image.saved_state.size() / 8};
}

inline uint64_t saved_step(const ImageView& image) {
  return image.saved_state.empty() ? 0 : saved_words(image)[0];
}

constexpr std::size_t piece_record_words = sizeof(ranvier_piece) / 8;

// Calls visit(piece, words).
template <class Visit>
void for_each_saved(const ImageView& image, Visit visit) {
  const std::span<const uint64_t> words = saved_words(image);
  for (std::size_t at = 1; at < words.size();) {
    const auto& piece = *reinterpret_cast<const ranvier_piece*>(&words[at]);
    visit(piece, words.data() + at + piece_record_words);
    at += piece_record_words + piece_words(piece);
  }
}

}  // namespace ranvier::core
