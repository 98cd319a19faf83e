#include "targets/cuda/nvrtc.hpp"

#include <cuda.h>
#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <ranvier/error.hpp>
#include <vector>

#include "targets/code_cache.hpp"

namespace ranvier::kernels {
namespace {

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

bool can_compile_for(int architecture) {
  int count = 0;
  check(nvrtcGetNumSupportedArchs(&count));
  std::vector<int> known(count);
  check(nvrtcGetSupportedArchs(known.data()));
  return std::ranges::binary_search(known, architecture);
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
