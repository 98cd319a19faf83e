// Writes a finished program as one C++ source, which a CPU's compiler or NVRTC builds.
#pragma once

#include "ir/program.hpp"

namespace ranvier::kernels {

constexpr const char* generated_entry = "ranvier_run_steps";

struct GeneratedCode {
  std::string source;
  std::vector<std::int64_t> arguments;  // the table that Launch::arguments must point to
};

// `format_files` names the device code of the formats in use.
GeneratedCode emit_program(const Program& program, std::vector<std::string> format_files);

}  // namespace ranvier::kernels
