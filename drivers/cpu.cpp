// The cpu driver: generated code on this machine's threads, or the interpreter if no compiler works.
#include <fmt/format.h>

#include "adapter.hpp"
#include "targets/cpu/cpu_engine.hpp"
#include "targets/cpu/description.hpp"
#include "targets/interpreter/vector/vector_engine.hpp"

namespace ranvier::drivers {

std::vector<Found> list_emulators() { return {{"cpu", "vector code for this machine's processors"}}; }

Emulator open_emulator(const std::string& address, unsigned threads) {
  require_no_address(address);
  return {list_emulators()[0],
          [threads](const kernels::Load& load, const Warn& warn) {
            try {
              return kernels::make_cpu_engine(load, kernels::NativeCompiler(), threads);
            } catch (const kernels::CompilerError& error) {
              warn(
                  fmt::format("cpu: interpreting, which is slower, because {}. RANVIER_CXX can name g++ 11 "
                              "or later, or a current Clang",
                              error.what()));
              return kernels::make_vector_engine(load);
            }
          },
          threads != 0 ? threads : kernels::usable_processors()};
}

}  // namespace ranvier::drivers
