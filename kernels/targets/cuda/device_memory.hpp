// A program's global memory on a GPU.
#pragma once

#include "formats/memory.hpp"
#include "targets/cuda/gpu.hpp"

namespace ranvier::kernels {

class DeviceMemory final : public Memory {
 public:
  // Throws DeviceError if the GPU has too little free.
  DeviceMemory(const GpuContext& context, std::uint64_t bytes);

  // Gathers and scatters are launches of a kernel that every generated module has.
  void use_module(CUmodule module);
  [[nodiscard]] void* start() const { return memory_.at<void>(); }

  void put(const Window& window, const void* from) override;
  void get(const Window& window, void* to) const override;
  void scatter(const Buffer& array, std::span<const std::uint64_t> indices, const void* from) override;
  void gather(const Buffer& array, std::span<const std::uint64_t> indices, void* to) const override;

 private:
  static constexpr std::size_t batch = 1 << 16;  // elements in one launch

  [[nodiscard]] char* staged_elements() const {
    return reinterpret_cast<char*>(staging_.words()) + 8 * batch;
  }
  void copy_batch(const Buffer& array, std::span<const std::uint64_t> indices, bool is_scatter) const;

  const GpuContext& context_;
  GpuMemory memory_;
  mutable MappedMemory staging_{0};  // a batch's indices, and then its elements
  CUfunction copy_elements_ = nullptr;
};

}  // namespace ranvier::kernels
