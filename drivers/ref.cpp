#include "adapter.hpp"
#include "reference/hosted.hpp"

namespace ranvier::drivers {

std::vector<Found> list_emulators() { return {{"ref", "the reference interpreter"}}; }

Emulator open_emulator(const std::string& address, unsigned /*threads*/) {
  require_no_address(address);
  return {list_emulators()[0],
          [](const Load& load) { return kernels::make_reference_engine(load.image, load.shard); }};
}

}  // namespace ranvier::drivers
