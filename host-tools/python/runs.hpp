// What sessions and batches share: the inputs of a call, and its records.
#pragma once

#include <algorithm>

#include "python/turns.hpp"

namespace ranvier::python {

using OpenDevice = InTurns<Device>;
using Probes = std::shared_ptr<const std::vector<Probe>>;

// The records of one call, and what says how to read them.
struct Recorded {
  [[nodiscard]] const Probe& probe(const std::string& name) const {
    const auto found = std::ranges::find(*probes, name, &Probe::name);
    if (found == probes->end()) throw nb::key_error(name.c_str());
    return *found;
  }

  Image image;
  Probes probes;
  Recordings recordings;
};

Inputs to_inputs(const Image& image, const nb::dict& given);
// A call keeps no rows or events for the next, so it must emit all that it is given. It follows step `done`.
void require_all_emitted(const Image& image, std::uint64_t done, std::uint64_t steps, const Inputs& inputs);
// What was read of the variable or field with this name.
Array array_of(const Image& image, const std::string& name, Tensor found, bool as_list);
Probe::Form form_named(const std::string& probe, const std::string& format);

void bind_batch(nb::module_& module);

}  // namespace ranvier::python
