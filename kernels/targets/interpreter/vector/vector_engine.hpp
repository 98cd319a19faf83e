// The engine of `cpu` where there is no compiler: it interprets microcode on vectors, over unpacked synapses.
#pragma once

#include <memory>

#include "targets/engine.hpp"

namespace ranvier::kernels {

// It runs on one thread.
std::unique_ptr<Engine> make_vector_engine(const Load& load);

}  // namespace ranvier::kernels
