// Orders a network's operators, and has their plugins check their shapes.
#pragma once

#include <ranvier/plugins.hpp>

#include "image/operators.hpp"

namespace ranvier::compiler {

OperatorGraph declare_operators(const Network& network, const Plugins& plugins,
                                std::vector<std::string>& warnings);

}  // namespace ranvier::compiler
