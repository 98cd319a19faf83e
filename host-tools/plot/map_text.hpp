// Prints a core map as tables.
#pragma once

#include <ranvier/image.hpp>

namespace ranvier::plot {

std::string map_summary(const CoreMap& core_map);
// Each core's use against its limits, and each connection.
std::string map_tables(const CoreMap& core_map);

}  // namespace ranvier::plot
