// The kernels of the working memory.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

// Users may write `count`, so it is clamped before use.
inline int used_slots(const float* count, int capacity) {
  return count[0] > static_cast<float>(capacity) ? capacity : std::max(0, as_index(count[0], capacity + 1));
}

// Leaves the slot's number, or -1, and whether it is new.
inline void choose(Team t, const float* likeness, const float* position, const float* movement,
                   const float* event, float* positions, float* count, float* slot, int* blind, int* is_new,
                   int capacity, int width, float threshold, float position_weight, int blind_steps,
                   bool learn) {
  const int used = used_slots(count, capacity);
  const int blind_left = event[0] < 0 ? blind_steps : blind[0];
  for (const int i : t.each(2 * used)) positions[i / 2 * width + i % 2] -= movement[i % 2];
  t.sync();
  const auto cost = [&](int i) {
    const float x = positions[i * width] - position[0], y = positions[i * width + 1] - position[1];
    return 1 - likeness[i] + (blind_left > 0 ? 0 : position_weight * std::sqrt(x * x + y * y));
  };
  const int cheapest = used == 0 ? -1 : t.least(used, cost);
  if (!t.leads()) return;
  blind[0] = blind_left > 0 ? blind_left - 1 : 0;
  is_new[0] = learn && used < capacity && (used == 0 || !(cost(cheapest) < threshold)) ? 1 : 0;
  slot[0] = static_cast<float>(is_new[0] != 0 ? used : cheapest);
  count[0] = static_cast<float>(used + is_new[0]);
}

inline void store(Team t, const float* seen, const float* slot, const int* is_new, float* descriptors,
                  int length, float rate) {
  float* row = descriptors + static_cast<int>(slot[0]) * length;
  const auto mixed = [&](int i) { return is_new[0] != 0 ? seen[i] : (1 - rate) * row[i] + rate * seen[i]; };
  const float divisor =
      is_new[0] != 0 ? 1 : unit_divisor(t.sum(length, [&](int i) { return mixed(i) * mixed(i); }));
  for (const int i : t.each(length)) row[i] = mixed(i) / divisor;
}

inline void sight(Team t, const float* position, const float* step, const float* slot, float* positions,
                  float* hits, float* last_seen, int width) {
  const int row = static_cast<int>(slot[0]);
  if (row < 0) return;
  for (const int i : t.each(width)) positions[row * width + i] = position[i];
  if (!t.leads()) return;
  hits[row] += 1;
  last_seen[row] = step[0];
}

// A thread keeps its columns, so it need not wait for the others.
inline void to_front(Team t, const float* slot, float* rows, int width) {
  for (int row = static_cast<int>(slot[0]); row > 0; --row) {
    for (const int i : t.each(width)) std::swap(rows[row * width + i], rows[(row - 1) * width + i]);
  }
}
