// Converts between a board profile as users see it and as images and boards hold it.
#pragma once

#include <ranvier/board.hpp>
#include <string_view>

#include "core/format.hpp"

namespace ranvier {

Resources to_resources(const core::Budget& budget);
BoardProfile to_profile(std::string_view name, const core::Profile& record);
// The record leaves the profile's name empty.
core::Profile to_record(const BoardProfile& board);

}  // namespace ranvier
