#include "targets/cuda/gpu.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <ranvier/error.hpp>
#include <utility>

// Only messages and an early refusal depend on it, so a libcuda without it still loads.
#pragma weak cuDriverGetVersion

namespace ranvier::kernels {
namespace {

// The driver tells from an address where it lies.
void copy(const void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch, std::size_t bytes,
          std::size_t rows) {
  if (bytes == 0) return;
  CUDA_MEMCPY2D how{};  // NOLINT(bugprone-invalid-enum-default-initialization): they are set next
  how.srcMemoryType = how.dstMemoryType = CU_MEMORYTYPE_UNIFIED;
  how.srcDevice = reinterpret_cast<CUdeviceptr>(from);
  how.dstDevice = reinterpret_cast<CUdeviceptr>(to);
  how.srcPitch = from_pitch;
  how.dstPitch = to_pitch;
  how.WidthInBytes = bytes;
  how.Height = rows;
  if (to_pitch == from_pitch) bytes *= std::exchange(rows, 1);
  // A pitch has 31 bits, and longer rows are few.
  if (rows > 1 && std::max(to_pitch, from_pitch) >> 31 == 0) {
    check(cuMemcpy2DUnaligned(&how), "copy rows");
    return;
  }
  for (std::size_t row = 0; row < rows; ++row) {
    check(cuMemcpy(how.dstDevice + row * to_pitch, how.srcDevice + row * from_pitch, bytes), "copy");
  }
}

// The newest CUDA that the driver supports, as 12040 for 12.4, or 0 if it does not say.
int driver_version() {
  int version = 0;
  return &cuDriverGetVersion != nullptr && cuDriverGetVersion(&version) == CUDA_SUCCESS ? version : 0;
}

std::string version_text(int version) {
  return fmt::format("CUDA {}.{}", version / 1000, version % 1000 / 10);
}

}  // namespace

void check(CUresult result, const char* action) {
  if (result == CUDA_SUCCESS) return;
  const char* cause = nullptr;
  cuGetErrorString(result, &cause);
  throw DeviceError(fmt::format("CUDA cannot {}: {} (error {})", action,
                                cause != nullptr ? cause : "no cause given", static_cast<int>(result)));
}

// Machine code runs under any driver of its toolkit's major version, or a later one.
void require_recent_driver() {
  const int version = driver_version();
  if (version == 0 || version / 1000 >= CUDA_VERSION / 1000) return;
  throw DeviceError(
      fmt::format("the NVIDIA driver is too old: it supports {}, and this build is for {}; update the "
                  "driver, or build with an older CUDA Toolkit",
                  version_text(version), version_text(CUDA_VERSION)));
}

GpuModule load_module(const std::string& code, const char* action) {
  CUmodule module = nullptr;
  try {
    check(cuModuleLoadData(&module, code.data()), action);
  } catch (const DeviceError& error) {
    const int version = driver_version();
    throw DeviceError(fmt::format("{}; this build is for {}, and the NVIDIA driver supports {}", error.what(),
                                  version_text(CUDA_VERSION),
                                  version != 0 ? version_text(version) : "an unknown version"));
  }
  return {module, &cuModuleUnload};
}

int GpuInfo::count() {
  const CUresult started = cuInit(0);
  if (started == CUDA_ERROR_NO_DEVICE || started == CUDA_ERROR_STUB_LIBRARY) return 0;
  check(started, "start");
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

void GpuContext::enter_to_free() const noexcept { cuCtxSetCurrent(context_); }

GpuMemory::~GpuMemory() { cuMemFree(address_); }

void GpuMemory::reserve(std::size_t bytes) {
  if (!try_reserve(bytes)) check(CUDA_ERROR_OUT_OF_MEMORY, fmt::format("allocate {} bytes", bytes).c_str());
}

bool GpuMemory::try_reserve(std::size_t bytes) {
  if (bytes <= bytes_) return true;
  cuMemFree(std::exchange(address_, 0));
  bytes_ = 0;
  const CUresult result = cuMemAlloc(&address_, bytes);
  if (result == CUDA_ERROR_OUT_OF_MEMORY) return false;
  check(result, fmt::format("allocate {} bytes", bytes).c_str());
  bytes_ = bytes;
  return true;
}

MappedMemory::~MappedMemory() { cuMemFreeHost(address_); }

void MappedMemory::reserve(std::size_t bytes) {
  if (bytes <= bytes_) return;
  if (address_ != nullptr) cuMemFreeHost(std::exchange(address_, nullptr));
  bytes_ = 0;
  check(cuMemHostAlloc(&address_, bytes, CU_MEMHOSTALLOC_DEVICEMAP), "map memory of the host");
  bytes_ = bytes;
}

std::size_t free_gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cuMemGetInfo(&free, &total), "measure its memory");
  return free;
}

void upload(const void* on_gpu, const void* from, std::size_t bytes, std::size_t rows, std::size_t pitch) {
  copy(on_gpu, pitch, from, bytes, bytes, rows);
}

void download(void* to, const void* on_gpu, std::size_t bytes, std::size_t rows, std::size_t pitch) {
  copy(to, bytes, on_gpu, pitch, bytes, rows);
}

void zero(const void* on_gpu, std::size_t bytes) {
  if (bytes != 0) check(cuMemsetD8(reinterpret_cast<CUdeviceptr>(on_gpu), 0, bytes), "clear memory");
}

}  // namespace ranvier::kernels
