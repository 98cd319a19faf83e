// The few things that the engine needs of CUDA's driver API, as objects that free themselves.
#pragma once

#include <cuda.h>

#include <memory>
#include <span>
#include <string>

#include "targets/cuda/description.hpp"
#include "targets/cuda/nvrtc.hpp"

namespace ranvier::kernels {

// Throws DeviceError.
void check(CUresult result, const char* action);

// Throws DeviceError, with both versions, if the driver cannot run what this build compiles.
void require_recent_driver();

using GpuModule = std::unique_ptr<CUmod_st, CUresult (*)(CUmodule)>;
// Loads machine code into the current context. `action` is for the message of a failure.
GpuModule load_module(const std::string& code, const char* action);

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
  // Things are freed from the current context, and their owner may end on any thread.
  void enter_to_free() const noexcept;

 private:
  CUdevice device_;
  CUcontext context_ = nullptr;
};

class GpuMemory {
 public:
  GpuMemory() = default;
  GpuMemory(const GpuMemory&) = delete;
  GpuMemory& operator=(const GpuMemory&) = delete;
  ~GpuMemory();

  // If it must grow, what it held is lost.
  void reserve(std::size_t bytes);
  // As `reserve`, but returns false if the GPU has too little free.
  [[nodiscard]] bool try_reserve(std::size_t bytes);

  template <class T>
  [[nodiscard]] T* at(std::size_t byte_offset = 0) const {
    return reinterpret_cast<T*>(address_ + byte_offset);  // NOLINT(performance-no-int-to-ptr)
  }

 private:
  CUdeviceptr address_ = 0;
  std::size_t bytes_ = 0;
};

// The host's memory, which kernels reach at the same address.
class MappedMemory {
 public:
  explicit MappedMemory(std::size_t bytes) { reserve(bytes); }
  MappedMemory(const MappedMemory&) = delete;
  MappedMemory& operator=(const MappedMemory&) = delete;
  ~MappedMemory();

  // If it must grow, what it held is lost.
  void reserve(std::size_t bytes);

  [[nodiscard]] std::int32_t* words() const { return static_cast<std::int32_t*>(address_); }

 private:
  void* address_ = nullptr;
  std::size_t bytes_ = 0;
};

std::size_t free_gpu_bytes();

// Rows lie a pitch apart on the GPU, and together on the host.
void upload(const void* on_gpu, const void* from, std::size_t bytes, std::size_t rows = 1,
            std::size_t pitch = 0);
void download(void* to, const void* on_gpu, std::size_t bytes, std::size_t rows = 1, std::size_t pitch = 0);
void zero(const void* on_gpu, std::size_t bytes);

}  // namespace ranvier::kernels
