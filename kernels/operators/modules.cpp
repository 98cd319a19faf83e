// The modules of primitives, built as factories/cpu.so. A GPU gets their names, signatures and source here
// too.
#include <array>
#include <ranvier/sdk/module.hpp>

#include "operators/algebra.hpp"
#include "operators/primitives.hpp"
#include "support/processor.hpp"

namespace {

// The dot product of each row with b. Reading several rows at once keeps more cache misses in flight.
void dots(Team /*t*/, const float* a, const float* b, float* out, int count, int length, int offset,
          int pitch) {
  constexpr int together = 8;
  // Vectors wider than the processor's would live on the stack.
  using Lanes [[gnu::vector_size(32), gnu::aligned(4), gnu::may_alias]] = float;
  static_assert(alignof(Lanes) == alignof(float), "a row starts at any float");
  constexpr int lanes = sizeof(Lanes) / sizeof(float);
  // Calls alternate in direction, so that each starts with the rows still in the cache. No sum changes.
  thread_local bool goes_back = false;
  goes_back = !goes_back;
  for (int done = 0; done < count; done += together) {
    const int first = goes_back ? (count - 1) / together * together - done : done;
    std::array<const float*, together> rows{};
    for (int r = 0; r < together; ++r)
      rows[r] = a + offset + std::ptrdiff_t{std::min(first + r, count - 1)} * pitch;
    Lanes sums[together] = {};
    int i = 0;
    for (; i + lanes <= length; i += lanes) {
#pragma GCC unroll together
      for (int r = 0; r < together; ++r)
        sums[r] += *reinterpret_cast<const Lanes*>(rows[r] + i) * *reinterpret_cast<const Lanes*>(b + i);
    }
    for (int r = 0; r < together && first + r < count; ++r) {
      float total = 0;
      for (int lane = 0; lane < lanes; ++lane) total += sums[r][lane];
      for (int rest = i; rest < length; ++rest) total += rows[r][rest] * b[rest];
      out[first + r] = total;
    }
  }
}

const Module primitives{
    "primitives",
    {entry<reduce>("reduce"), entry<reduce_ints>("reduce_ints"), entry<compare>("compare"),
     entry<compare_ints>("compare_ints"), entry<&sum_complex>("sum_complex"), entry<&fill>("fill"),
     entry<&copy>("copy"), entry<&transpose>("transpose"), entry<&polynomial>("polynomial"),
     entry<&combine>("combine"), entry<&normalize>("normalize"), entry<&gather>("gather"),
     entry<&scatter>("scatter")}};

const Module algebra{"algebra",
                     {entry<&dots>("dots"), entry<&kernels::matmul>("matmul"), entry<&kernels::fft>("fft"),
                      entry<&kernels::inverse_fft>("inverse_fft")},
                     nullptr};

}  // namespace

extern "C" __attribute__((visibility("default"))) const operators::SharedModules ranvier_shared_modules{
    operators::factory_version, sizeof(operators::SharedModules), &primitives.table(), &algebra.table()};
