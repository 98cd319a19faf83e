// The records of one call, and what says how to read them. They need no image, so they pickle without it.
#pragma once

#include "python/bindings.hpp"

namespace ranvier::python {

struct AttachedProbe {
  Probe probe;
  Member target;
};
// Shared with records, so that a step need not copy them.
using Probes = std::shared_ptr<const std::vector<AttachedProbe>>;

Probes describe_probes(const Image& image, const std::vector<Probe>& probes);
std::vector<Probe> probes_of(const Probes& described);

struct Recorded {
  [[nodiscard]] const AttachedProbe& find(const std::string& name) const;

  Probes probes;
  Recordings recordings;
};

}  // namespace ranvier::python
