// Conformance cases: networks whose results an independent model has computed.
#pragma once

#include "conformance/subject.hpp"

namespace ranvier::conformance {

// One check for each folder with a case.json, in order of name. `folder` holds such folders, or is one.
std::vector<Check> case_checks(const Subject& subject, const std::filesystem::path& folder);

}  // namespace ranvier::conformance
