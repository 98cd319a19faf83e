// An update that takes its sums from a product of matrices: see passes/fuse_products.cpp.
#pragma once

#include "emitter/function_writer.hpp"

namespace ranvier::kernels {

// `product` has the member each_four of formats/gemm/device/gemm_cuda.cuh. `publications` are statements on
// the `bytes` of one `place` of the `places`.
std::string emit_fused_update(FunctionWriter& out, const Stage& stage, const std::string& product,
                              const std::string& publications, const std::string& sender_rows);

}  // namespace ranvier::kernels
