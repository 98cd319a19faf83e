// Plans and compiles an image for a GPU. None of this needs one to be present.
#pragma once

#include <string>

#include "codegen/plan.hpp"

namespace ranvier::kernels {

struct GpuLimits {
  int architecture;  // such as 90
  std::uint32_t multiprocessors;
  std::uint32_t shared_bytes;  // that one block may have
};

// RANVIER_CUDA_BLOCKS and RANVIER_CUDA_SHARED_KIB override its choices.
Plan plan_for_gpu(const core::ImageView& image, const GpuLimits& gpu);

// Returns machine code.
std::string compile_for_gpu(const core::ImageView& image, const Plan& plan, int architecture);

}  // namespace ranvier::kernels
