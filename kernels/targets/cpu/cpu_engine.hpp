// The engine that compiles a step with the system's C++ compiler, and runs it on a pool of threads.
#pragma once

#include <memory>

#include "targets/cpu/native.hpp"
#include "targets/engine.hpp"

namespace ranvier::kernels {

// With 0 threads it takes as many as the image has work for.
std::unique_ptr<Engine> make_cpu_engine(const Load& load, const NativeCompiler& compiler, unsigned threads);

}  // namespace ranvier::kernels
