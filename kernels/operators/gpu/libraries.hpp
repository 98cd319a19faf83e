// The module "algebra" on a GPU: cuFFT and cuBLAS.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "support/processor.hpp"
#include "targets/cuda/gpu.hpp"

struct cublasContext;

namespace ranvier::gpu_operators {

// Puts work on the processor's stream.
using Work = std::function<void()>;

class CudaLibraries {
 public:
  explicit CudaLibraries(CUstream stream) : stream_(stream) {}
  CudaLibraries(const CudaLibraries&) = delete;
  CudaLibraries& operator=(const CudaLibraries&) = delete;
  ~CudaLibraries();

  void add_work(std::span<const operators::Call> batch, std::vector<Work>& work);

 private:
  Work product(const operators::Call& call);
  // Makes one cuFFT batch of the leading calls whose buffers are evenly spaced, and removes them from
  // `calls`.
  Work transforms(std::span<const operators::Call>& calls, bool is_inverse);

  CUstream stream_;
  cublasContext* blas_ = nullptr;
  kernels::GpuMemory blas_workspace_;
  std::map<std::array<long long, 5>, int> plans_;  // by direction, length, count and the two pitches
};

}  // namespace ranvier::gpu_operators
