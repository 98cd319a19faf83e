// The cuda driver: generated code on an NVIDIA GPU.
#include <charconv>

#include "adapter.hpp"
#include "support/text.hpp"
#include "targets/cuda/cuda_engine.hpp"

namespace ranvier::drivers {
namespace {

constexpr const char* no_gpu = "the NVIDIA driver finds no GPU";

Found describe(int ordinal) {
  return {fmt::format("cuda:{}", ordinal), kernels::GpuInfo(ordinal).description};
}

// An old driver is named before CUDA starts, since it may be why that fails.
int count_gpus() {
  kernels::require_recent_driver();
  return kernels::GpuInfo::count();
}

}  // namespace

std::vector<Found> list_emulators() {
  std::vector<Found> all;
  try {
    all.resize(count_gpus());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = describe(static_cast<int>(i));
  } catch (const DeviceError& error) {
    return {{"cuda", error.what(), false}};
  }
  if (all.empty()) throw DeviceError(no_gpu);
  return all;
}

Emulator open_emulator(const std::string& address, unsigned /*threads*/) {
  int ordinal = 0;
  const char* end = address.data() + address.size();
  const std::from_chars_result parsed = std::from_chars(address.data(), end, ordinal);
  if (!address.empty() && (parsed.ec != std::errc{} || parsed.ptr != end || ordinal < 0)) {
    refuse("a GPU is named by its number, as in cuda:0");
  }
  if (const int count = count_gpus(); ordinal >= count) {
    throw DeviceError(count == 0 ? no_gpu : fmt::format("this machine has {} GPUs, numbered from 0", count));
  }
  const kernels::GpuInfo gpu(ordinal);
  constexpr int oldest_architecture = 75;
  if (gpu.limits.architecture < oldest_architecture) {
    throw DeviceError(gpu.description + ": its compute capability is below 7.5");
  }
  if (!kernels::can_compile_for(gpu.limits.architecture)) {
    throw DeviceError(fmt::format("{}: this CUDA Toolkit cannot compile for sm_{}; build with a newer one",
                                  gpu.description, gpu.limits.architecture));
  }
  return {describe(ordinal),
          [limits = gpu.limits, context = std::make_shared<kernels::GpuContext>(gpu)](
              const kernels::Load& load, const Warn&) {
            return kernels::make_cuda_engine(load, *context, limits);
          },
          4 * gpu.limits.multiprocessors, gpu.limits.multiprocessors, gpu.limits.shared_bytes};
}

}  // namespace ranvier::drivers
