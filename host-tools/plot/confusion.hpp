// Draws a classifier's confusion matrix.
#pragma once

#include <span>

#include "plot/picture.hpp"

namespace ranvier::plot {

// A confusion matrix with a row for each label and a column for each answer, over the classes that occur.
Picture draw_confusion(std::span<const int> labels, std::span<const int> answers);

}  // namespace ranvier::plot
