// Writes the whole source that runs an image: the files of device/, and a step made of its programs.
#pragma once

#include <string>

#include "codegen/plan.hpp"

namespace ranvier::kernels {

constexpr const char* generated_entry = "ranvier_run_steps";

std::string generate(const ShardView& image, const Plan& plan);

}  // namespace ranvier::kernels
