// The few things that the engine needs of CUDA's driver API, as objects that free themselves.
#pragma once

#include <cuda.h>

#include <span>
#include <string>

#include "cuda/nvrtc.hpp"

namespace ranvier::kernels {

// Throws DeviceError.
void check(CUresult result, const char* action);

struct GpuInfo {
  static int count();
  explicit GpuInfo(int ordinal);

  CUdevice handle = 0;
  std::string description;
  GpuLimits limits{};
};

class GpuContext {
 public:
  explicit GpuContext(const GpuInfo& gpu);
  GpuContext(const GpuContext&) = delete;
  GpuContext& operator=(const GpuContext&) = delete;
  ~GpuContext();

  // Any thread may use a device, so each call begins with this.
  void enter() const;

 private:
  CUdevice device_;
  CUcontext context_ = nullptr;
};

class GpuMemory {
 public:
  GpuMemory() = default;
  explicit GpuMemory(std::size_t bytes) { reserve(bytes); }
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory();

  // If it must grow, what it held is lost.
  void reserve(std::size_t bytes);
  void clear();

  template <class T>
  [[nodiscard]] T* at(std::size_t byte_offset = 0) const {
    return reinterpret_cast<T*>(address_ + byte_offset);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  CUdeviceptr address_ = 0;
  std::size_t bytes_ = 0;
};

void upload(const void* on_gpu, const void* from, std::size_t bytes);
void download(void* to, const void* on_gpu, std::size_t bytes);
void zero(const void* on_gpu, std::size_t bytes);

}  // namespace ranvier::kernels
