// The ref driver: the reference interpreter.
#include "adapter.hpp"
#include "targets/interpreter/interpreter_engine.hpp"

namespace ranvier::drivers {

std::vector<Found> list_emulators() { return {{"ref", "the reference interpreter"}}; }

Emulator open_emulator(const std::string& address, unsigned /*threads*/) {
  require_no_address(address);
  return {list_emulators()[0], [](const kernels::Load& load, const Warn&) {
            return std::make_unique<kernels::InterpreterEngine>(load);
          }};
}

}  // namespace ranvier::drivers
