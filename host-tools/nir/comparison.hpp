// What samples tell of an import: the ranges that the float model needs, and where the integer model
// deviates.
#pragma once

#include "matching.hpp"
#include "scales.hpp"

namespace ranvier::nir {

// Whether an input that was given no scale has samples that need one.
bool has_fractions(const Ports& ports, const DataSets& data, const ImportOptions& options);
// By layer.
std::vector<Observed> observe(const Circuit& circuit, const Ports& ports, const DataSets& data,
                              const Progress& progress);
// Adds the comparison, and its warnings, to the report. Refuses an output that the samples leave silent.
void compare(const Circuit& circuit, const Scales& scales, Session& session, const DataSets& data,
             const ExpectedRows& expected, const Progress& progress, Report& report);

}  // namespace ranvier::nir
