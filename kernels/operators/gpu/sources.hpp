// Compiles the factory's kernels for a GPU. None of this needs one to be present.
#pragma once

#include <ranvier/abi/operator.h>

#include <string>

namespace ranvier::gpu_operators {

// Both return machine code, which is kept for the rest of the process. A module's fault is an InputError.
const std::string& compile_module(const ranvier_module& module, int architecture);
const std::string& compile_steps(int architecture);

// The name of an entry's kernel in the compiled module.
std::string symbol_of(const ranvier_module& module, const ranvier_entry& entry);

}  // namespace ranvier::gpu_operators
