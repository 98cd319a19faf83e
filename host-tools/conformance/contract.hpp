// Checks of what the driver ABI promises beyond a run's results, each by comparison with ref.
#pragma once

#include "conformance/subject.hpp"

namespace ranvier::conformance {

std::vector<Check> contract_checks(const Subject& subject);

}  // namespace ranvier::conformance
