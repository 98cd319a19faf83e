#include "core/saved_state.hpp"

namespace ranvier::core {

Fault check_saved_state(const ImageView& image) {
  constexpr Fault malformed{"its checkpoint is malformed"};
  if (image.saved_state.size() % 8 != 0 || saved_step(image) > max_steps) return malformed;
  const std::span<const uint64_t> words = saved_words(image);
  for (std::size_t at = 1; at < words.size();) {
    if (words.size() - at < region_record_words) return malformed;
    const auto& region = *reinterpret_cast<const ranvier_piece*>(&words[at]);
    at += region_record_words;
    if (check_region(image, region) || region_words(region) > words.size() - at) return malformed;
    if (region.kind == RANVIER_SYNMEM_PIECE) {
      const Connection& connection = image.connections[region.index];
      if (region.count != connection.words || check_words(image, connection, words.data() + at))
        return malformed;
    }
    at += region_words(region);
  }
  return {};
}

}  // namespace ranvier::core
