// The device code that generated source begins with, embedded in the library.
#pragma once

#include <string>
#include <vector>

#include "ir/target.hpp"

namespace ranvier::kernels {

// The files of these names, without folder or extension, with each file that they include put in its place
// once.
std::string device_source(const Target& target, const std::vector<std::string>& names);

}  // namespace ranvier::kernels
