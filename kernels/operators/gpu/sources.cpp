#include "operators/gpu/sources.hpp"

#include <map>
#include <mutex>
#include <span>

#include "support/text.hpp"
#include "targets/cuda/nvrtc.hpp"

namespace ranvier::gpu_operators {
namespace {

const std::map<std::string_view, const char*> device_files{
#include "factory_files.inc"
};

const std::string& compile_once(const std::string& source, const std::string& name, int architecture) {
  static std::mutex guard;
  static std::map<std::pair<std::string, int>, std::string> compiled;
  const std::lock_guard alone(guard);
  std::string& code = compiled[{source, architecture}];
  if (!code.empty()) return code;
  kernels::CudaHeaders headers{{"ranvier/kernel.hpp", device_files.at("kernel")},
                               {"ranvier/sdk/modes.hpp", device_files.at("modes")},
                               {"ranvier/sdk/team.hpp", device_files.at("team")},
                               {"support/transfer.hpp", device_files.at("transfer")},
                               {"operators/gpu/device/arguments.hpp", device_files.at("arguments")},
                               {"entry.cuh", device_files.at("entry")},
                               {"standard.cuh", device_files.at("standard")}};
  for (const char* standard : {"algorithm", "bit", "cmath", "cstddef", "cstdint", "utility"})
    headers[standard] = "#include <standard.cuh>\n";
  return code = kernels::compile_cuda(source, name, architecture, headers);
}

}  // namespace

std::string symbol_of(const ranvier_module& module, const ranvier_entry& entry) {
  return fmt::format("ranvier_entry_{}", &entry - module.entries);
}

const std::string& compile_module(const ranvier_module& module, int architecture) {
  if (module.source == nullptr) {
    refuse(
        "the module {} has no source for a GPU; give its file to ranvier_add_plugin as KERNELS, or use "
        "another device",
        quote(module.name));
  }
  std::string source = fmt::format("{}\n#include <entry.cuh>\n", module.source);
  for (const ranvier_entry& entry : std::span(module.entries, module.entry_count)) {
    std::string arguments;
    int count = 0;
    for (const char type : std::string_view(entry.signature))
      arguments +=
          fmt::format(", {}{{own[{}]}}", type == RANVIER_AN_INT ? "IntArgument" : "Argument", count++);
    source += fmt::format("RANVIER_ENTRY({}, {}, {}, {})\n", symbol_of(module, entry), count, entry.name,
                          arguments);
  }
  try {
    return compile_once(source, module.name, architecture);
  } catch (const DeviceError& error) {
    refuse("the module {}: {}", quote(module.name), error.what());
  }
}

const std::string& compile_steps(int architecture) {
  return compile_once(device_files.at("steps"), "steps", architecture);
}

}  // namespace ranvier::gpu_operators
