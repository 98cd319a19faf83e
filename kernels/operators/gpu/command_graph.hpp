// A step of operators as CUDA graphs, which are launched without waiting for one another.
#pragma once

#include "operators/gpu/cuda_queue.hpp"

namespace ranvier::gpu_operators {

std::unique_ptr<operators::CommandGraph> make_command_graph(CudaQueue& queue,
                                                            std::vector<operators::Loop> loops);

}  // namespace ranvier::gpu_operators
