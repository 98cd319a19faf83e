// The module "algebra" on a GPU: cuFFT and cuBLAS.
#pragma once

#include <array>
#include <functional>
#include <map>

#include "cuda/gpu.hpp"
#include "support/processor.hpp"

struct cublasContext;

namespace ranvier::factory {

// Puts work on the processor's stream.
using Work = std::function<void()>;

class Libraries {
 public:
  explicit Libraries(CUstream stream) : stream_(stream) {}
  Libraries(const Libraries&) = delete;
  Libraries& operator=(const Libraries&) = delete;
  ~Libraries();

  void add_work(std::span<const operators::Call> batch, std::vector<Work>& work);

 private:
  Work product(const operators::Call& call);
  // Takes from the front as many as lie evenly apart.
  Work transforms(std::span<const operators::Call>& calls, bool is_inverse);

  CUstream stream_;
  cublasContext* blas_ = nullptr;
  kernels::GpuMemory blas_room_;
  std::map<std::array<long long, 5>, int> plans_;  // by direction, length, count and the two pitches
};

}  // namespace ranvier::factory
