// The programs as plugins recorded them, before the network's `overflow` mode is applied.
#pragma once

#include "compiler/draft.hpp"
#include "compiler/keys.hpp"

namespace ranvier::compiler {

struct Program {
  ranvier_program settings;
  core::Range name;  // of a view
  // Operands first and effects last. It still has the annotations, such as FIT, and the collectives.
  std::vector<core::Instruction> code;
};

// The programs of one group or connection.
struct Programs {
  Keys keys;
  Overflow overflow = Overflow::wrap;
  core::Range variables = {};  // a range of Source::variables
  std::vector<Program> programs = {};
};

// Programs refer to variables by their index in `variables`. Linking renumbers them, since it inserts
// variables for collectives and carries.
struct Source {
  std::vector<core::Variable> variables;
  std::vector<Programs> groups;
  std::vector<Programs> connections;
  std::vector<std::uint32_t> accumulators;  // each connection's DA, as an index in `variables`
};

}  // namespace ranvier::compiler
