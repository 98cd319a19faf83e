// The engine that compiles a step with NVRTC, and runs it as a persistent kernel.
#pragma once

#include <memory>

#include "targets/cuda/gpu.hpp"
#include "targets/engine.hpp"

namespace ranvier::kernels {

// The context must outlive the engine.
std::unique_ptr<Engine> make_cuda_engine(const Load& load, const GpuContext& context,
                                         const GpuLimits& limits);

}  // namespace ranvier::kernels
