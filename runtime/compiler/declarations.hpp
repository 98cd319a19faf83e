// The compiler's front end: turns a network's declarations into every table that does not depend on the
// board.
#pragma once

#include <memory>
#include <ranvier/plugins.hpp>

#include "compiler/instance.hpp"
#include "compiler/programs.hpp"

namespace ranvier::compiler {

// Inputs, populations and connections are each sorted by name, so their order in the file cannot change the
// image.
struct Declared {
  // Replaces the draft's unchecked programs by the final programs, with overflow checks. See linker.hpp.
  void link(std::span<const std::uint32_t> fan_ins);

  std::string origin;  // the network's file, for messages
  Draft draft;
  Source source;
  std::vector<std::unique_ptr<Instance>> connections;
  std::vector<std::string> warnings;
};

Declared declare(const Network& network, const Plugins& plugins);

}  // namespace ranvier::compiler
