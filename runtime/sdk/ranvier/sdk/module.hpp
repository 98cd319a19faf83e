// Wraps C++ kernel functions as the named entry points of a module, which an operator launches.
#pragma once

#include <ranvier/abi/operator.h>

#include <ranvier/kernel.hpp>
#include <type_traits>
#include <utility>
#include <vector>

namespace ranvier {
inline namespace sdk {
namespace internal {

template <class T>
constexpr char letter_of() {
  if constexpr (std::is_same_v<T, const float*>)
    return RANVIER_READ_FLOATS;
  else if constexpr (std::is_same_v<T, float*>)
    return RANVIER_WRITE_FLOATS;
  else if constexpr (std::is_same_v<T, const int*>)
    return RANVIER_READ_INTS;
  else if constexpr (std::is_same_v<T, int*>)
    return RANVIER_WRITE_INTS;
  else if constexpr (std::is_same_v<T, float>)
    return RANVIER_A_FLOAT;
  else {
    static_assert(std::is_integral_v<T> || std::is_enum_v<T>,
                  "a kernel takes float and int, and pointers to them");
    return RANVIER_AN_INT;
  }
}

template <class T>
T unpack(ranvier_value value) {
  if constexpr (std::is_pointer_v<T>)
    return static_cast<T>(value.buffer);
  else if constexpr (std::is_same_v<T, float>)
    return value.real;
  else
    return static_cast<T>(value.integer);
}

template <auto Kernel>
struct Entry;

template <class... Parameters, void (*Kernel)(Team, Parameters...)>
struct Entry<Kernel> {
  static_assert(sizeof...(Parameters) <= RANVIER_MOST_ARGUMENTS);
  static constexpr char signature[] = {letter_of<Parameters>()..., 0};

  static void run(ranvier_geometry geometry, const ranvier_value* arguments) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      for (int team = 0; team < (geometry.teams < 0 ? 1 : geometry.teams); ++team)
        Kernel(Team(geometry.elements, team), unpack<Parameters>(arguments[I])...);
    }(std::index_sequence_for<Parameters...>());
  }

  // The AVX2 and AVX-512 versions give the same bits, since no operation is fused or reordered.
#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
  [[gnu::target("avx2"), gnu::flatten]] static void run_avx2(ranvier_geometry geometry,
                                                             const ranvier_value* arguments) {
    run(geometry, arguments);
  }
  [[gnu::target("arch=x86-64-v4"), gnu::flatten]] static void run_avx512(ranvier_geometry geometry,
                                                                         const ranvier_value* arguments) {
    run(geometry, arguments);
  }
  static auto fastest() {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512bw") ? &run_avx512
           : __builtin_cpu_supports("avx2")   ? &run_avx2
                                              : &run;
  }
#else
  static auto fastest() { return &run; }
#endif
};

// The text of the file that ranvier_add_plugin was given as KERNELS.
#ifdef RANVIER_HAS_KERNEL_SOURCE
constexpr const char* kernel_source =
#include <ranvier_kernel_source.inc>
    ;
#else
constexpr const char* kernel_source = nullptr;
#endif

}  // namespace internal

// `name` must be the function's own name, since a GPU finds the kernel by it in the source.
template <auto Kernel>
ranvier_entry entry(const char* name) {
  return {name, internal::Entry<Kernel>::signature, internal::Entry<Kernel>::fastest()};
}

// A set of named kernels. Define it as a global: const Module kernels{"mine", {entry<&halve>("halve")}};
class Module {
 public:
  Module(const char* name, std::vector<ranvier_entry> entries, const char* source = internal::kernel_source)
      : entries_(std::move(entries)),
        table_{sizeof table_, static_cast<uint32_t>(entries_.size()), name, entries_.data(), source} {}
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  [[nodiscard]] const ranvier_module& table() const { return table_; }

 private:
  std::vector<ranvier_entry> entries_;
  ranvier_module table_;
};

}  // namespace sdk
}  // namespace ranvier
