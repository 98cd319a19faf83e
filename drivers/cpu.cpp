#include <fmt/format.h>

#include "adapter.hpp"
#include "cpu/cpu_engine.hpp"
#include "reference/hosted.hpp"

namespace ranvier::drivers {

std::vector<Found> list_emulators() { return {{"cpu", "vector code for this machine's processors"}}; }

Emulator open_emulator(const std::string& address, unsigned threads) {
  require_no_address(address);
  return {list_emulators()[0], [threads](const Load& load) {
            try {
              return kernels::make_cpu_engine({load.image, load.shard}, kernels::NativeCompiler(), threads);
            } catch (const kernels::CompilerError& error) {
              load.warn(
                  fmt::format("cpu: interpreting, which is slower, because {}. RANVIER_CXX can name g++ 11 "
                              "or later, or a current Clang",
                              error.what()));
              return kernels::make_reference_engine(load.image, load.shard);
            }
          }};
}

}  // namespace ranvier::drivers
