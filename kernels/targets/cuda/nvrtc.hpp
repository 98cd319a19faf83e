// Compiles CUDA C++ at run time, which needs no GPU.
#pragma once

#include <map>
#include <string>

namespace ranvier::kernels {

// A toolkit knows no GPU that is newer than itself.
bool can_compile_for(int architecture);

using CudaHeaders = std::map<std::string, const char*>;  // texts by name

// Returns machine code, which is cached for this user.
std::string compile_cuda(const std::string& source, const std::string& name, int architecture,
                         const CudaHeaders& headers = {});

}  // namespace ranvier::kernels
