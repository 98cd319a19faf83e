// Converts between a board profile as users see it and as images and boards hold it, and counts an image
// against the board's memory.
#pragma once

#include <ranvier/image.hpp>
#include <string_view>

#include "core/format.hpp"

namespace ranvier {

Resources to_resources(const core::Budget& budget);
BoardProfile to_profile(std::string_view name, const core::Profile& record);
// The record leaves the profile's name empty.
core::Profile to_record(const BoardProfile& board);

// For a board that has `memory_bytes`.
CoreMap::Memory memory_use(const core::ImageView& image, std::uint64_t image_bytes,
                           const BoardProfile& board);

}  // namespace ranvier
