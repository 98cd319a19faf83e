// A compiled step as JSON, and that JSON as text for a terminal.
#pragma once

#include <nlohmann/json.hpp>

#include "ir/program.hpp"

namespace ranvier::explain {

using Json = nlohmann::ordered_json;

Json describe_program(const kernels::Program& program);
std::string summary_text(const Json& report);

}  // namespace ranvier::explain
