// Plans and compiles an image for a GPU. None of this needs one to be present.
#pragma once

#include <map>
#include <string>

#include "codegen/plan.hpp"

namespace ranvier::kernels {

struct GpuLimits {
  int architecture;  // such as 90
  std::uint32_t multiprocessors;
  std::uint32_t shared_bytes;  // that one block may have
};

// RANVIER_CUDA_BLOCKS and RANVIER_CUDA_SHARED_KIB override its choices.
Plan plan_for_gpu(const ShardView& image, const GpuLimits& gpu);

// A toolkit knows no GPU that is newer than itself.
bool can_compile_for(int architecture);

// These return machine code, which is cached for this user. Headers are texts by name.
using CudaHeaders = std::map<std::string, const char*>;
std::string compile_cuda(const std::string& source, const std::string& name, int architecture,
                         const CudaHeaders& headers = {});
std::string compile_for_gpu(const ShardView& image, const Plan& plan, int architecture);

}  // namespace ranvier::kernels
