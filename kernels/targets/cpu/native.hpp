// Compiles generated C++ with the system's compiler, for this machine, and loads it.
#pragma once

#include <memory>
#include <ranvier/error.hpp>
#include <string>

namespace ranvier::kernels {

// The compiler is missing or too old, it has no folder to work in, or what it made cannot be loaded.
class CompilerError : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

class NativeCompiler {
 public:
  // RANVIER_CXX, or c++. Throws CompilerError if it does not run.
  NativeCompiler();

  // A function of the source, which keeps its code loaded. The result is cached for this user alone.
  [[nodiscard]] std::shared_ptr<void> build(const std::string& source, const char* function,
                                            bool has_floats) const;

 private:
  std::string program_;
  std::string identity_;  // its predefined macros, which give its version and its target
};

}  // namespace ranvier::kernels
