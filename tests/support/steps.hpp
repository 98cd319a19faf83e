// Takes images through the passes, for tests that look at the result without running it.
#pragma once

#include "passes/compilation.hpp"
#include "support/harness.hpp"
#include "targets/cpu/description.hpp"
#include "targets/cuda/description.hpp"

namespace test {

inline std::unique_ptr<kernels::Compilation> compile_for(const Image& image, const kernels::Target& target,
                                                         const kernels::Options& options = {}) {
  return kernels::compile_step(image.view(), {}, target, options);
}

inline std::string source_for(const Image& image, const kernels::Target& target) {
  return kernels::generate(*compile_for(image, target)).source;
}

}  // namespace test
