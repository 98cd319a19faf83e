// Runs operators on the calling thread.
#pragma once

#include "support/processor.hpp"

namespace ranvier::operators {

std::unique_ptr<Processor> make_host_processor();

}  // namespace ranvier::operators
