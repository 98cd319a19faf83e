#include "cuda/nvrtc.hpp"

#include <cuda.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>
#include <optional>

#include "codegen/code_cache.hpp"
#include "codegen/generator.hpp"
#include "support/text.hpp"

namespace ranvier::kernels {
namespace {

std::optional<std::uint32_t> from_environment(const char* name, std::uint32_t min, std::uint32_t max) {
  const char* text = std::getenv(name);
  if (text == nullptr) return std::nullopt;
  std::uint32_t value = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), value);
  if (error != std::errc{} || *end != 0 || value < min || value > max) {
    refuse("{} is {}, and must be {}..{}", name, quote(text), min, max);
  }
  return value;
}

void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) {
    throw DeviceError(fmt::format("NVRTC failed: {}", nvrtcGetErrorString(result)));
  }
}

std::string run_nvrtc(const std::string& source, const std::string& name, const CudaHeaders& headers,
                      std::vector<const char*> options) {
  std::vector<const char*> names, texts;
  for (const auto& [header, text] : headers) {
    names.push_back(header.c_str());
    texts.push_back(text);
  }
  nvrtcProgram program = nullptr;
  check(nvrtcCreateProgram(&program, source.c_str(), name.c_str(), static_cast<int>(names.size()),
                           texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, nvrtcResult (*)(nvrtcProgram*)> owner(&program, &nvrtcDestroyProgram);
  // NVRTC's own cache is turned off, since its entries cannot be checked from here. Before CUDA 12.9 it has
  // neither the cache nor the option, and the program may have loaded another NVRTC than this was built with.
  options.push_back("--no-cache");
  const auto count = static_cast<int>(options.size());
  nvrtcResult result = nvrtcCompileProgram(program, count, options.data());
  if (result == NVRTC_ERROR_INVALID_OPTION) result = nvrtcCompileProgram(program, count - 1, options.data());
  std::size_t size = 0;
  if (result != NVRTC_SUCCESS) {
    check(nvrtcGetProgramLogSize(program, &size));
    std::vector<char> log(size + 1);
    check(nvrtcGetProgramLog(program, log.data()));
    throw DeviceError(fmt::format("NVRTC cannot compile a kernel: {:.1500}", log.data()));
  }
  check(nvrtcGetCUBINSize(program, &size));
  std::string code(size, 0);
  check(nvrtcGetCUBIN(program, code.data()));
  return code;
}

}  // namespace

Plan plan_for_gpu(const ShardView& image, const GpuLimits& gpu) {
  // Below this cost, one block finishes a step sooner than several could exchange their spikes.
  constexpr std::uint64_t lone_block_cost = 300'000;
  // With eight words for each, one round of a block's threads reads every mailbox.
  const std::uint32_t most_blocks =
      std::min<std::uint32_t>(gpu.multiprocessors, device::most_block_threads / 8);
  const std::uint32_t blocks = from_environment("RANVIER_CUDA_BLOCKS", 1, most_blocks)
                                   .value_or(step_cost(image) < lone_block_cost ? 1 : most_blocks);

  const std::uint32_t free_kib = (gpu.shared_bytes - device::scratch_bytes) / 1024;
  return {image,
          {blocks, true, from_environment("RANVIER_CUDA_SHARED_KIB", 0, free_kib).value_or(free_kib) * 256}};
}

bool can_compile_for(int architecture) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtcGetSupportedArchs(known.data()));
  return std::ranges::binary_search(known, architecture);
}

std::string compile_for_gpu(const ShardView& image, const Plan& plan, int architecture) {
  return compile_cuda(generate(image, plan), "step.cu", architecture);
}

std::string compile_cuda(const std::string& source, const std::string& name, int architecture,
                         const CudaHeaders& headers) {
  const std::string target = fmt::format("--gpu-architecture=sm_{}", architecture);
  const std::vector options{target.c_str(),       "--std=c++20",  "--device-as-default-execution-space",
                            "--disable-warnings", "--fmad=false", "--no-source-include"};
  if (const char* disabled = std::getenv("CUDA_CACHE_DISABLE"); disabled != nullptr && *disabled == '1') {
    return run_nvrtc(source, name, headers, options);
  }
  std::string key = fmt::format("{}\n{}\n{}", CUDA_VERSION, fmt::join(options, " "), source);
  for (const auto& [header, text] : headers) key += fmt::format("\n{}\n{}", header, text);
  const CacheEntry cached(key, ".cubin");
  if (std::optional<std::string> code = cached.read()) return std::move(*code);
  std::string code = run_nvrtc(source, name, headers, options);
  cached.write(code);
  return code;
}

}  // namespace ranvier::kernels
