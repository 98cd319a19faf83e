#pragma once

#include "cpu/native.hpp"
#include "engine.hpp"

namespace ranvier::kernels {

// With 0 threads it takes as many as the image has work for.
std::unique_ptr<Engine> make_cpu_engine(const core::ImageView& image, const NativeCompiler& compiler,
                                        unsigned threads);

}  // namespace ranvier::kernels
