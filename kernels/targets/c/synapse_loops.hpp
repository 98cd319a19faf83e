// The C loops that visit a connection's synapses, for each kind of addressing.
#pragma once

#include "targets/c/formula_printer.hpp"

namespace ranvier::kernels::c {

class SynapseLoops {
 public:
  SynapseLoops(Routine& routine, uint32_t connection)
      : out_(routine),
        index_(connection),
        connection_(routine.image.connections[connection]),
        synapses_(routine.network.connections[connection]) {}

  // The variables that a body may use.
  [[nodiscard]] Lane lane() const;
  [[nodiscard]] uint32_t sources() const { return out_.image.groups[connection_.source].size; }
  [[nodiscard]] uint32_t targets() const { return out_.image.groups[connection_.target].size; }

  // Runs a body for each synapse of the neuron `source`. Not for slots.
  string over_row(const string& body);
  // Runs it for each slot of the neuron `target`. `source` is then no source if the slot is free.
  string over_slots(const string& body);
  // Runs it for each synapse that exists.
  string over_all(const string& body);

  // The value of a field at `synapse`, as an int32_t or a narrower type.
  string field(uint32_t number);

 private:
  string over_indexed_row(const string& body);
  string over_taps(const string& body);

  Routine& out_;
  uint32_t index_;
  const core::Connection& connection_;
  const Synapses& synapses_;
};

}  // namespace ranvier::kernels::c
