// The kernels that begin and end a step, and that end a round of a repeat.
#include "operators/gpu/device/arguments.hpp"

namespace ranvier::gpu_operators {

using operators::Transfer;

template <class Move>
void for_each_word(const Transfer* transfers, std::uint64_t count, std::uint64_t step, Move move) {
  for (std::uint64_t k = blockIdx.y; k < count; k += gridDim.y) {
    const Transfer transfer = transfers[k];
    const std::uint64_t first = blockIdx.x * blockDim.x + threadIdx.x;
    if (first < transfer.words) move(transfer.array, transfer.row_of(step), first, transfer.words);
  }
}

inline void copy(float* __restrict__ to, const float* __restrict__ from, unsigned first, unsigned words) {
#pragma unroll 8
  for (unsigned i = first; i < words; i += gridDim.x * blockDim.x) to[i] = from == nullptr ? 0 : from[i];
}

inline bool is_first_thread() { return blockIdx.x + blockIdx.y + threadIdx.x == 0; }

extern "C" __global__ void begin_step(TransferTable* table) {
  const std::uint64_t step = table->next_step;
  for_each_word(
      reinterpret_cast<Transfer*>(table + 1), table->feeds, step,
      [](float* array, float* row, unsigned first, unsigned words) { copy(array, row, first, words); });
  if (is_first_thread()) table->step = step;
}

extern "C" __global__ void end_step(TransferTable* table) {
  const std::uint64_t step = table->step;
  for_each_word(reinterpret_cast<Transfer*>(table + 1) + table->feeds, table->probes, step,
                [](float* array, float* row, unsigned first, unsigned words) {
                  if (row != nullptr) copy(row, array, first, words);
                });
  if (is_first_thread()) table->next_step = step + 1;
}

extern "C" __global__ void end_round(const int* gate, int* is_over) {
  if (*gate == 0) *is_over = 1;
}

}  // namespace ranvier::gpu_operators
