#pragma once

#include "codegen/shard_view.hpp"
#include "cpu/native.hpp"
#include "engine.hpp"

namespace ranvier::kernels {

// With 0 threads it takes as many as the image has work for.
std::unique_ptr<Engine> make_cpu_engine(const ShardView& image, const NativeCompiler& compiler,
                                        unsigned threads);

}  // namespace ranvier::kernels
