#include <optional>
#include <ranvier/error.hpp>

#include "adapter.hpp"
#include "cpu/cpu_engine.hpp"
#include "reference/hosted.hpp"

namespace ranvier::drivers {

std::vector<Found> list_emulators() { return {{"cpu", "vector code for this machine's processors"}}; }

Emulator open_emulator(const std::string& address, unsigned threads) {
  require_no_address(address);
  return {list_emulators()[0], [threads](const core::ImageView& image, const auto& warn) {
            std::optional<kernels::NativeCompiler> compiler;
            try {
              compiler.emplace();
            } catch (const DeviceError& error) {
              warn(std::string("cpu: interpreting, which is slower, because ") + error.what());
              return kernels::make_reference_engine(image);
            }
            return kernels::make_cpu_engine(image, *compiler, threads);
          }};
}

}  // namespace ranvier::drivers
