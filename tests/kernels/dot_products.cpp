// A program that compares the gemm format's dot products with plain ones. The test `arm.run` runs it under
// QEMU, since no other test executes Arm's instructions.
#include <random>

#include "formats/gemm/device/gemm_cpu.hpp"

using namespace ranvier::device;

int main() {
  std::mt19937 dice(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 10'000; ++round) {
    Ints totals{}, weights{}, digits{};
    for (int i = 0; i < vector_lanes; ++i) {
      totals[i] = static_cast<int>(dice() >> 2);
      weights[i] = static_cast<int>(dice());
      digits[i] = static_cast<int>(dice() & 0x01010101U * ((1U << digit_bits) - 1));
    }
    const Ints with_sign = add_dot_products<true>(totals, weights, digits);
    const Ints without = add_dot_products<false>(totals, weights, digits);
    for (int i = 0; i < vector_lanes; ++i) {
      int wanted_with = totals[i], wanted_without = totals[i];
      for (int shift = 0; shift < 32; shift += 8) {
        wanted_with += static_cast<signed char>(weights[i] >> shift) * (digits[i] >> shift & 255);
        wanted_without += (weights[i] >> shift & 255) * (digits[i] >> shift & 255);
      }
      if (with_sign[i] != wanted_with || without[i] != wanted_without) return 1;
    }
  }
}
