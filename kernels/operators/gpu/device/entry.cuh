// Turns an operator's kernel into one that can be launched.
#pragma once

#include <ranvier/kernel.hpp>

#include "operators/gpu/device/arguments.hpp"

namespace ranvier::gpu_operators {

// A ranvier_value, which converts to the type of the kernel's parameter.
struct Argument {
  template <class T>
  operator T*() const {
    T* buffer = reinterpret_cast<T*>(bits);
    __builtin_assume(__isGlobal(buffer));
    return buffer;
  }
  operator float() const { return __int_as_float(static_cast<int>(bits)); }

  std::uint64_t bits;
};

struct IntArgument {
  template <class T>
  operator T() const {
    return static_cast<T>(static_cast<int>(bits));
  }

  std::uint64_t bits;
};

}  // namespace ranvier::gpu_operators

// The variadic arguments are expressions over `own`, this call's part of the batch's values.
#define RANVIER_ENTRY(name, count, kernel, ...)                                  \
  extern "C" __global__ void __launch_bounds__(1024)                             \
      name(const __grid_constant__ ranvier::gpu_operators::Batch batch) {        \
    using ranvier::gpu_operators::Argument, ranvier::gpu_operators::IntArgument; \
    if (batch.is_skipped != nullptr && *batch.is_skipped != 0) return;           \
    const std::uint64_t* own = batch.values + blockIdx.y * count;                \
    ::kernel(ranvier::Team(batch.elements) __VA_ARGS__);                         \
  }
