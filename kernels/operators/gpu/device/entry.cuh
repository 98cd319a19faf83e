// Turns an operator's kernel into one that can be launched.
#pragma once

#include <ranvier/kernel.hpp>

#include "factory/gpu/device/arguments.hpp"

namespace ranvier::factory {

// A ranvier_value, which becomes what its parameter is.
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

struct Whole {
  template <class T>
  operator T() const {
    return static_cast<T>(static_cast<int>(bits));
  }

  std::uint64_t bits;
};

}  // namespace ranvier::factory

// The kernel's arguments are made of `own`.
#define RANVIER_ENTRY(name, count, kernel, ...)                        \
  extern "C" __global__ void __launch_bounds__(1024)                   \
      name(const __grid_constant__ ranvier::factory::Batch batch) {    \
    using ranvier::factory::Argument, ranvier::factory::Whole;         \
    if (batch.is_skipped != nullptr && *batch.is_skipped != 0) return; \
    const std::uint64_t* own = batch.values + blockIdx.y * count;      \
    ::kernel(ranvier::Team(batch.elements) __VA_ARGS__);               \
  }
