// The reference interpreter as an engine on a host, where memory comes from the heap.
#pragma once

#include <memory>

#include "targets/engine.hpp"

namespace ranvier::kernels {

std::unique_ptr<Engine> make_interpreter_engine(const Load& load);

}  // namespace ranvier::kernels
