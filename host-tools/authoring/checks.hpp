// What a model must hold to, checked on one network. Each check throws InputError at the first fault, and
// otherwise says what it covered.
#pragma once

#include <ranvier/session.hpp>
#include <set>

#include "core/image_view.hpp"

namespace ranvier::authoring {

struct Subject {
  [[nodiscard]] bool is_checked(const core::Connection& connection) const {
    return connection_types.contains(std::string(image.view().name(connection.model)));
  }
  // Cores of about so many neurons: more, if the board would have too few cores.
  [[nodiscard]] Image split(std::uint64_t neurons) const;

  const Network& network;
  const Plugins& plugins;
  const std::set<std::string>& connection_types;
  const DeviceOptions& settings;
  Image image;  // for the emulators' profile
};

// Rows do not depend on the order, thread or instance that they are asked of, and nor does the image.
std::string check_wiring(const Subject& subject);
// Fields hold what the rows gave and what is written, with cores that end before, at and after a word's end.
std::string check_read_back(const Subject& subject);
// No pass stores a value outside its field's bounds.
std::string check_stores(const Subject& subject, std::uint32_t steps);
// On a device, operators give the same bits in each run and keep no state that a checkpoint lacks. Their
// first steps are close to the CPU's.
std::string check_operators(const Subject& subject, const std::string& device, std::uint32_t steps);

}  // namespace ranvier::authoring
