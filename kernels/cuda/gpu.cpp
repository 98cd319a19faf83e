#include "cuda/gpu.hpp"

#include <fmt/core.h>

#include <array>
#include <ranvier/error.hpp>
#include <utility>

namespace ranvier::kernels {

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* cause = nullptr;
  cuGetErrorString(result, &cause);
  throw DeviceError(fmt::format("CUDA cannot {}: {} (error {})", action,
                                cause != nullptr ? cause : "no cause given", static_cast<int>(result)));
}

int GpuInfo::count() {
  check(cuInit(0), "start");
  int count = 0;
  check(cuDeviceGetCount(&count), "count its devices");
  return count;
}

GpuInfo::GpuInfo(int ordinal) {
  check(cuDeviceGet(&handle, ordinal), "find the device");
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(cuDeviceGetAttribute(&value, which, handle), "describe the device");
    return value;
  };
  limits = {attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
                attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
            static_cast<std::uint32_t>(attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)),
            static_cast<std::uint32_t>(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))};
  std::array<char, 256> name{};
  check(cuDeviceGetName(name.data(), name.size(), handle), "name the device");
  description = fmt::format("{}, {} multiprocessors", name.data(), limits.multiprocessors);
}

GpuContext::GpuContext(const GpuInfo& gpu) : device_(gpu.handle) {
  check(cuDevicePrimaryCtxRetain(&context_, device_), "open the device");
  enter();
}

GpuContext::~GpuContext() { cuDevicePrimaryCtxRelease(device_); }

void GpuContext::enter() const { check(cuCtxSetCurrent(context_), "select the device"); }

GpuMemory::~GpuMemory() { cuMemFree(address_); }

void GpuMemory::reserve(std::size_t bytes) {
  if (bytes <= bytes_) return;
  cuMemFree(std::exchange(address_, 0));
  bytes_ = 0;
  check(cuMemAlloc(&address_, bytes), fmt::format("allocate {} bytes", bytes).c_str());
  bytes_ = bytes;
}

void GpuMemory::clear() { zero(at<void>(), bytes_); }

void upload(const void* on_gpu, const void* from, std::size_t bytes) {
  if (bytes != 0) {
    check(cuMemcpyHtoD(reinterpret_cast<CUdeviceptr>(on_gpu), from, bytes), "copy to the device");
  }
}

void download(void* to, const void* on_gpu, std::size_t bytes) {
  if (bytes != 0) {
    check(cuMemcpyDtoH(to, reinterpret_cast<CUdeviceptr>(on_gpu), bytes), "copy from the device");
  }
}

void zero(const void* on_gpu, std::size_t bytes) {
  if (bytes != 0) check(cuMemsetD8(reinterpret_cast<CUdeviceptr>(on_gpu), 0, bytes), "clear memory");
}

}  // namespace ranvier::kernels
