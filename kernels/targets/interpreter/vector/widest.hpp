// Runs a loop with the widest vectors that this processor has. No width changes a result.
#pragma once

// Precedes a loop in which no lane reads what another writes. It keeps g++ from unrolling a short one first.
#ifdef __clang__
#define RANVIER_INDEPENDENT_LANES _Pragma("clang loop vectorize(assume_safety)")
#pragma clang diagnostic ignored "-Wpass-failed"
#else
#define RANVIER_INDEPENDENT_LANES _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

namespace ranvier::kernels {

#if defined(__x86_64__) && !defined(__SANITIZE_ADDRESS__)
template <class Body>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const Body& body) {
  body();
}

template <class Body>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl"), gnu::flatten]] void with_avx512(const Body& body) {
  body();
}

template <class Body>
void with_widest_vectors(const Body& body) {
  if (__builtin_cpu_supports("avx512bw")) return with_avx512(body);
  __builtin_cpu_supports("avx2") ? with_avx2(body) : body();
}
#else
template <class Body>
void with_widest_vectors(const Body& body) {
  body();
}
#endif

}  // namespace ranvier::kernels
