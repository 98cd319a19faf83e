// A CUDA stream with the modules and libraries that it runs. Turns operators' calls into launches.
#pragma once

#include "operators/gpu/libraries.hpp"

namespace ranvier::gpu_operators {

class CudaQueue {
 public:
  CudaQueue(const kernels::GpuInfo& gpu, const ranvier_module* algebra);

  void enter() const { context_.enter(); }
  void enter_to_free() const noexcept { context_.enter_to_free(); }
  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  // Copies and clears are ordered on the stream. On return, an upload's source may be reused, and a download
  // is complete.
  void upload(void* to, const void* from, std::size_t bytes) const;
  void download(void* to, const void* from, std::size_t bytes) const;
  void zero(void* first, std::size_t bytes) const;

  void load(const ranvier_module& module);
  [[nodiscard]] bool is_library(const operators::Call& call) const { return call.module == algebra_; }
  // While the int at `is_skipped` is not 0, all but the libraries' work does nothing.
  std::vector<Work> work_for(std::span<const operators::Call> calls, const int* is_skipped);
  // Launches a kernel of device/steps.cuh.
  void launch(const char* name, unsigned blocks, unsigned rows, unsigned threads,
              std::array<const void*, 2> arguments) const;

 private:
  [[nodiscard]] Work work_of_kernel(std::span<const operators::Call> batch, const int* is_skipped) const;

  kernels::GpuContext context_;
  int architecture_;
  const ranvier_module* algebra_;
  std::unique_ptr<CUstream_st, CUresult (*)(CUstream)> stream_;
  CudaLibraries libraries_{stream()};
  kernels::GpuModule steps_;
  std::map<const ranvier_module*, kernels::GpuModule> modules_;
};

}  // namespace ranvier::gpu_operators
