#include "operators/gpu/cuda_queue.hpp"

#include <algorithm>
#include <cstring>

#include "operators/gpu/batches.hpp"
#include "operators/gpu/device/arguments.hpp"
#include "operators/gpu/sources.hpp"

namespace ranvier::gpu_operators {
namespace {

using kernels::check;

kernels::GpuModule load_code(const std::string& code) {
  return kernels::load_module(code, "load operators' kernels");
}

CUstream new_stream() {
  CUstream stream = nullptr;
  check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "make a stream");
  return stream;
}

CUfunction function_in(CUmodule module, const char* name) {
  CUfunction function = nullptr;
  check(cuModuleGetFunction(&function, module, name), "find a kernel");
  return function;
}

CUdeviceptr on_device(const void* address) { return reinterpret_cast<CUdeviceptr>(address); }

}  // namespace

CudaQueue::CudaQueue(const kernels::GpuInfo& gpu, const ranvier_module* algebra)
    : context_(gpu),
      architecture_(gpu.limits.architecture),
      algebra_(algebra),
      stream_(new_stream(), &cuStreamDestroy),
      steps_(load_code(compile_steps(architecture_))) {}

void CudaQueue::upload(void* to, const void* from, std::size_t bytes) const {
  if (bytes != 0) check(cuMemcpyHtoDAsync(on_device(to), from, bytes, stream()), "copy an operator's array");
}

void CudaQueue::download(void* to, const void* from, std::size_t bytes) const {
  if (bytes != 0) check(cuMemcpyDtoHAsync(to, on_device(from), bytes, stream()), "run operators");
  check(cuStreamSynchronize(stream()), "run operators");
}

void CudaQueue::zero(void* first, std::size_t bytes) const {
  check(cuMemsetD8Async(on_device(first), 0, bytes, stream()), "clear an operator's array");
}

void CudaQueue::load(const ranvier_module& module) {
  if (&module != algebra_ && !modules_.contains(&module))
    modules_.emplace(&module, load_code(compile_module(module, architecture_)));
}

std::vector<Work> CudaQueue::work_for(std::span<const operators::Call> calls, const int* is_skipped) {
  std::vector<Work> work;
  for (const std::span<const operators::Call> batch : gather_batches(calls)) {
    if (is_library(batch[0])) {
      libraries_.add_work(batch, work);
      continue;
    }
    const std::size_t most = Batch::capacity / std::max<std::size_t>(batch[0].arguments.size(), 1);
    for (std::size_t first = 0; first < batch.size(); first += most)
      work.push_back(work_of_kernel(batch.subspan(first, std::min(most, batch.size() - first)), is_skipped));
  }
  return work;
}

Work CudaQueue::work_of_kernel(std::span<const operators::Call> batch, const int* is_skipped) const {
  const auto& [module, entry, geometry, arguments] = batch[0];
  Batch packed{geometry.elements, is_skipped, {}};
  std::uint64_t* next = packed.values;
  for (const operators::Call& call : batch) {
    for (const ranvier_value& value : call.arguments) std::memcpy(next++, &value, sizeof value);
  }
  // With few blocks, each must be large, or too few loads are in flight to hide the memory's latency.
  const unsigned threads = geometry.teams > 0 && geometry.teams <= 32 ? 1024 : 256;
  const unsigned blocks =
      geometry.teams > 0 ? geometry.teams : std::min((geometry.elements - 1U) / threads + 1, 1U << 16);
  return [this, packed, blocks, threads, rows = static_cast<unsigned>(batch.size()),
          kernel = function_in(modules_.at(module).get(), symbol_of(*module, *entry).c_str())]() mutable {
    void* parameters[] = {&packed};
    check(cuLaunchKernel(kernel, blocks, rows, 1, threads, 1, 1, 0, stream(), parameters, nullptr),
          "launch an operator's kernel");
  };
}

void CudaQueue::launch(const char* name, unsigned blocks, unsigned rows, unsigned threads,
                       std::array<const void*, 2> arguments) const {
  void* parameters[] = {static_cast<void*>(arguments.data()), static_cast<void*>(arguments.data() + 1)};
  check(cuLaunchKernel(function_in(steps_.get(), name), blocks, rows, 1, threads, 1, 1, 0, stream(),
                       parameters, nullptr),
        "launch a kernel");
}

}  // namespace ranvier::gpu_operators
