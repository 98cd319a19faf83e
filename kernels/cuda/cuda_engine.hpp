#pragma once

#include <memory>

#include "codegen/shard_view.hpp"
#include "cuda/gpu.hpp"
#include "engine.hpp"

namespace ranvier::kernels {

// The context must outlive the engine.
std::unique_ptr<Engine> make_cuda_engine(const ShardView& image, const GpuContext& context,
                                         const GpuLimits& limits);

}  // namespace ranvier::kernels
