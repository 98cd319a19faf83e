// The checkpoint that an image may carry, from which a device starts in place of step 0. Its section holds
// the step number, and then for each variable or connection that differs from the image a ranvier_piece and
// all its words.
#pragma once

#include "core/requests.hpp"

namespace ranvier::core {

// The functions below need an image that has passed this check.
Fault check_saved_state(const ImageView& image);

inline std::span<const uint64_t> saved_words(const ImageView& image) {
  return {reinterpret_cast<const uint64_t*>(image.saved_state.data()), image.saved_state.size() / 8};
}

inline uint64_t saved_step(const ImageView& image) {
  return image.saved_state.empty() ? 0 : saved_words(image)[0];
}

constexpr std::size_t region_record_words = sizeof(ranvier_piece) / 8;

// Calls visit(region, words).
template <class Visit>
void for_each_saved(const ImageView& image, Visit visit) {
  const std::span<const uint64_t> words = saved_words(image);
  for (std::size_t at = 1; at < words.size();) {
    const auto& region = *reinterpret_cast<const ranvier_piece*>(&words[at]);
    visit(region, words.data() + at + region_record_words);
    at += region_record_words + region_words(region);
  }
}

}  // namespace ranvier::core
