// The keys of an image's random draws under another seed.
#pragma once

#include <vector>

#include "core/image_view.hpp"

namespace ranvier {

// One for each group, and then one for each connection.
std::vector<std::uint64_t> streams_for(const core::ImageView& image, std::uint64_t seed);

}  // namespace ranvier
