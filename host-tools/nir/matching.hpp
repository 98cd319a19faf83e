// Finds what a file cannot say, from the output that its tool gave for some samples.
#pragma once

#include "dynamics.hpp"

namespace ranvier::nir {

// By the layer of an output, [samples, rows, neurons].
using ExpectedRows = std::map<std::size_t, RealTensor>;

// Refuses arrays that do not fit the outputs or the number of samples.
ExpectedRows expected_rows(const Circuit& circuit, const Ports& ports, const ImportOptions& options,
                           std::size_t samples);

// The reading with which the float model gives the expected rows. Of several, it is the nearest to the tool's
// defaults. It keeps to what the options say, and refuses if nothing matches.
Reading match_reading(const Graph& graph, Circuit circuit, const Ports& ports, const DataSets& data,
                      const ExpectedRows& expected, const ImportOptions& options, Report& report);

}  // namespace ranvier::nir
