// The matrix product on a CPU, by Eigen.
#include <Eigen/Core>

#include "operators/algebra.hpp"

namespace ranvier::kernels {

void matmul(Team /*t*/, const float* a, const float* b, float* out, int m, int k, int n) {
  using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(out, m, n).noalias() =
      Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

}  // namespace ranvier::kernels
