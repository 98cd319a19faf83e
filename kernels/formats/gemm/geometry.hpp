// Sees a convolution or a dense matrix as a product of matrices, and estimates its cost.
#pragma once

#include "formats/format.hpp"
#include "formats/gemm/device/gemm_shape.hpp"

namespace ranvier::kernels {

using device::GemmShape;

// Why the connection has no such shape, or nothing.
std::string gemm_misfit(const Program& program, const core::Connection& connection);

// It follows the groups' layouts as they stand. The connection must fit.
GemmShape gemm_shape(const Program& program, const core::Connection& connection, int slices);

// About how many instructions the product takes in a step.
double product_cost(const Program& program, const GemmShape& shape, double activity);

}  // namespace ranvier::kernels
