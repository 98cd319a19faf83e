// What samples tell of an import: the ranges that the float model needs, and where the integer one leaves it.
#pragma once

#include "scales.hpp"

namespace ranvier::nir {

// By layer.
std::vector<Observed> observe(const Circuit& circuit, const Ports& ports, const DataSets& data,
                              const Progress& progress);
// Adds the comparison, and its warnings, to the report.
void compare(const Circuit& circuit, const Scales& scales, Session& session, const DataSets& data,
             const Progress& progress, Report& report);

}  // namespace ranvier::nir
