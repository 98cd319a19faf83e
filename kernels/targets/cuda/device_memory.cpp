#include "targets/cuda/device_memory.hpp"

#include <fmt/format.h>

#include <cstring>
#include <ranvier/error.hpp>

namespace ranvier::kernels {

DeviceMemory::DeviceMemory(const GpuContext& context, std::uint64_t bytes) : context_(context) {
  context_.enter();
  if (const std::uint64_t free = free_gpu_bytes(); bytes > free) {
    throw DeviceError(fmt::format("the image needs {} MiB on the GPU, which has {} MiB free",
                                  (bytes >> 20) + 1, free >> 20));
  }
  memory_.reserve(bytes);
  zero(memory_.at<void>(), bytes);
}

void DeviceMemory::use_module(CUmodule module) {
  check(cuModuleGetFunction(&copy_elements_, module, "ranvier_copy_elements"), "find the kernel");
}

void DeviceMemory::put(const Window& window, const void* from) {
  context_.enter();
  upload(memory_.at<void>(window.offset), from, window.bytes, window.rows, window.pitch);
}

void DeviceMemory::get(const Window& window, void* to) const {
  context_.enter();
  download(to, memory_.at<void>(window.offset), window.bytes, window.rows, window.pitch);
}

void DeviceMemory::copy_batch(const Buffer& array, std::span<const std::uint64_t> indices,
                              bool is_scatter) const {
  constexpr unsigned threads = 256;
  std::memcpy(staging_.words(), indices.data(), indices.size_bytes());
  device::ElementCopy copy{memory_.at<char>(array.offset),
                           reinterpret_cast<const core::U64*>(staging_.words()),
                           staged_elements(),
                           indices.size(),
                           static_cast<int>(array.bytes),
                           is_scatter};
  void* arguments[] = {&copy};
  const auto blocks = static_cast<unsigned>((indices.size() + threads - 1) / threads);
  check(cuLaunchKernel(copy_elements_, blocks, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr),
        "launch a copy");
  check(cuStreamSynchronize(nullptr), "copy synapses");
}

void DeviceMemory::scatter(const Buffer& array, std::span<const std::uint64_t> indices, const void* from) {
  context_.enter();
  staging_.reserve(16 * batch);
  for (std::size_t done = 0; done < indices.size(); done += batch) {
    const std::size_t count = std::min(batch, indices.size() - done);
    std::memcpy(staged_elements(), static_cast<const char*>(from) + done * array.bytes, count * array.bytes);
    copy_batch(array, indices.subspan(done, count), true);
  }
}

void DeviceMemory::gather(const Buffer& array, std::span<const std::uint64_t> indices, void* to) const {
  context_.enter();
  staging_.reserve(16 * batch);
  for (std::size_t done = 0; done < indices.size(); done += batch) {
    const std::size_t count = std::min(batch, indices.size() - done);
    copy_batch(array, indices.subspan(done, count), false);
    std::memcpy(static_cast<char*>(to) + done * array.bytes, staged_elements(), count * array.bytes);
  }
}

}  // namespace ranvier::kernels
