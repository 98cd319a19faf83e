#include "operators/gpu/libraries.hpp"

#include <cublas_v2.h>
#include <cufft.h>

#include "support/text.hpp"

namespace ranvier::gpu_operators {
namespace {

using operators::Call;

void require(cufftResult result) {
  if (result != CUFFT_SUCCESS)
    throw DeviceError(fmt::format("cuFFT failed with error {}", static_cast<int>(result)));
}

void require(cublasStatus_t result) {
  if (result != CUBLAS_STATUS_SUCCESS)
    throw DeviceError(fmt::format("cuBLAS failed: {}", cublasGetStatusString(result)));
}

float* floats_of(const Call& call, int argument) {
  return static_cast<float*>(call.arguments[argument].buffer);
}

// How many floats apart two calls' buffers are.
long long distance(const Call& from, const Call& to, int argument) {
  const auto address = [&](const Call& call) {
    return reinterpret_cast<std::intptr_t>(floats_of(call, argument));
  };
  return (address(to) - address(from)) / 4;
}

}  // namespace

CudaLibraries::~CudaLibraries() {
  for (const auto& [shape, plan] : plans_) cufftDestroy(plan);
  if (blas_ != nullptr) cublasDestroy(blas_);
}

void CudaLibraries::add_work(std::span<const Call> batch, std::vector<Work>& work) {
  const std::string_view name = batch[0].entry->name;
  if (name == "matmul") {
    for (const Call& call : batch) work.push_back(product(call));
  } else if (name == "fft" || name == "inverse_fft") {
    while (!batch.empty()) work.push_back(transforms(batch, name != "fft"));
  } else {
    refuse("{} is not offered on a GPU", quote(name));
  }
}

Work CudaLibraries::product(const Call& call) {
  if (blas_ == nullptr) {
    constexpr std::size_t room = 32 << 20;  // without a workspace, cuBLAS allocates during graph capture
    blas_workspace_.reserve(room);
    require(cublasCreate(&blas_));
    require(cublasSetStream(blas_, stream_));
    require(cublasSetWorkspace(blas_, blas_workspace_.at<void>(), room));
  }
  return [this, call] {
    const int m = call.arguments[3].integer, k = call.arguments[4].integer, n = call.arguments[5].integer;
    const float one = 1, zero = 0;
    // cuBLAS is column-major, so it multiplies the transposes.
    require(cublasSgemm(blas_, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, floats_of(call, 1), n,
                        floats_of(call, 0), k, &zero, floats_of(call, 2), n));
  };
}

Work CudaLibraries::transforms(std::span<const Call>& calls, bool is_inverse) {
  const Call& first = calls[0];
  const int of_reals = is_inverse ? 1 : 0, of_bins = 1 - of_reals;
  long long length = first.arguments[2].integer, count = first.geometry.teams;
  long long reals = length, bins = length / 2 + 1;  // from one row to the next
  std::size_t taken = 1;
  for (; first.geometry.teams == 1 && taken < calls.size() && calls[taken].arguments[2].integer == length;
       ++taken, ++count) {
    const long long next_reals = distance(calls[taken - 1], calls[taken], of_reals);
    const long long next_bins = distance(calls[taken - 1], calls[taken], of_bins) / 2;
    constexpr long long farthest = 1 << 22;  // cuFFT's kernels index with 32 bits
    if (taken == 1 ? std::min(next_reals, next_bins) <= 0 || std::max(next_reals, next_bins) > farthest
                   : next_reals != reals || next_bins != bins || taken == 128)
      break;
    reals = next_reals;
    bins = next_bins;
  }
  calls = calls.subspan(taken);

  const std::array<long long, 5> shape{of_reals, length, count, reals, bins};
  if (!plans_.contains(shape)) {
    cufftHandle made = 0;
    require(cufftCreate(&made));
    plans_[shape] = made;
    long long half = length / 2 + 1;
    std::size_t room = 0;
    require(is_inverse ? cufftMakePlanMany64(made, 1, &length, &half, 1, bins, &length, 1, reals, CUFFT_C2R,
                                             count, &room)
                       : cufftMakePlanMany64(made, 1, &length, &length, 1, reals, &half, 1, bins, CUFFT_R2C,
                                             count, &room));
    require(cufftSetStream(made, stream_));
  }
  return [is_inverse, plan = plans_.at(shape), real_rows = floats_of(first, of_reals),
          bin_rows = reinterpret_cast<cufftComplex*>(floats_of(first, of_bins))] {
    require(is_inverse ? cufftExecC2R(plan, bin_rows, real_rows) : cufftExecR2C(plan, real_rows, bin_rows));
  };
}

}  // namespace ranvier::gpu_operators
