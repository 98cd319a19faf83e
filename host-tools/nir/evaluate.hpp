// Evaluation for front ends that keep partial results.
#pragma once

#include <ranvier/nir.hpp>

namespace ranvier::nir {

// As `evaluate`, but if a sample fails, `result` still holds the answers before it.
void evaluate_into(Evaluation& result, Session& session, const Ports& ports, const DataSets& data,
                   const EvaluateOptions& options);

}  // namespace ranvier::nir
