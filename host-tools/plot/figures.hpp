// Chooses and draws the figure for a probe's records.
#pragma once

#include "plot/picture.hpp"
#include "plot/records.hpp"

namespace ranvier::plot {

// Spikes as a raster, a few elements as lines and more as a heat map, and a field as it ends and as it
// changed.
Picture draw(const Recorded& probe);

}  // namespace ranvier::plot
