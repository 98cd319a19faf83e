// The Machine's passes over synapses and over shared kernels.
#include "reference/machine.hpp"
#include "reference/pass_synapses.hpp"

namespace ranvier::reference {

void Machine::run_synapse_pass(const core::Connection& connection, const core::Pass& pass,
                               const Invocation& call) {
  uint64_t* const own = words(connection).data();
  block_.count = 0;
  PassSynapses{image_, connection, pass, state_, own, call.first_target}.for_each(
      [&](uint32_t source, uint32_t target, uint32_t ordinal, uint32_t tap, core::Slot slot) {
        const uint32_t lane = block_.count++;
        block_.source[lane] = static_cast<int32_t>(source);
        block_.target[lane] = static_cast<int32_t>(target);
        block_.ordinal[lane] = static_cast<int32_t>(ordinal);
        block_.tap[lane] = static_cast<int32_t>(tap);
        block_.slot[lane] = slot;
        if (block_.count != lane_count) return;
        interpreter_.run(call, block_);
        block_.count = 0;
      });
  interpreter_.run(call, block_);
  if (pass.hook == RANVIER_KERNEL_PASS) spread_kernel(image_, connection, own);
}

}  // namespace ranvier::reference
