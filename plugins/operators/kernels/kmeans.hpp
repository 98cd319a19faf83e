// The kernels of Lloyd's iterations. The first two stages have one form for vector lanes, and one for many
// threads.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

constexpr int tile = 64;  // points whose distances are found together

// `columns` is [dimensions, pitch], with room for a whole last tile.
inline void assign_tiles(Team t, const float* columns, const float* centroids, int* nearest, int pitch,
                         int dimensions, int clusters) {
  for (const int number : t.elements()) {
    float best[tile] = {};
    int label[tile] = {};
    for (int cluster = 0; cluster < clusters; ++cluster) {
      const auto term = [&](int axis, int i) {
        const float gap = columns[axis * pitch + number * tile + i] - centroids[cluster * dimensions + axis];
        return gap * gap;
      };
      // Begun with the first term, the sums stay in registers. Zeroed, they are kept in memory.
      float square[tile];
      for (int i = 0; i < tile; ++i) square[i] = term(0, i);
      for (int axis = 1; axis < dimensions; ++axis) {
        for (int i = 0; i < tile; ++i) square[i] += term(axis, i);
      }
      for (int i = 0; i < tile; ++i) {
        const bool is_nearer = cluster == 0 || square[i] < best[i];
        best[i] = is_nearer ? square[i] : best[i];
        label[i] = is_nearer ? cluster : label[i];
      }
    }
    for (int i = 0; i < tile; ++i) nearest[number * tile + i] = label[i];
  }
}

// A thread takes two points, half the pitch apart.
inline void assign_pairs(Team t, const float* columns, const float* centroids, int* nearest, int pitch,
                         int dimensions, int clusters) {
  constexpr int together = 8;
  for (const int point : t.elements()) {
    float best[2] = {};
    int label[2] = {};
    for (int first = 0; first < clusters; first += together) {
      float square[together][2] = {};
      for (int axis = 0; axis < dimensions; ++axis) {
        const float along[] = {columns[axis * pitch + point], columns[axis * pitch + pitch / 2 + point]};
        for (int i = 0; i < together; ++i) {
          const float centre = centroids[std::min(first + i, clusters - 1) * dimensions + axis];
          for (int j = 0; j < 2; ++j) square[i][j] += (along[j] - centre) * (along[j] - centre);
        }
      }
      for (int i = 0; i < together; ++i) {
        for (int j = 0; j < 2; ++j) {
          const bool is_nearer = first + i == 0 || square[i][j] < best[j];
          best[j] = is_nearer ? square[i][j] : best[j];
          label[j] = is_nearer ? first + i : label[j];
        }
      }
    }
    for (int j = 0; j < 2; ++j) nearest[j * pitch / 2 + point] = label[j];
  }
}

// Each team sums a run of points into [clusters, dimensions + 1] of its own, where the last is the weight.
inline void sum_runs(Team t, const float* points, const float* weights, const int* nearest, float* partial,
                     int* moved, int count, int run, int dimensions, int clusters) {
  if (t.number() == 0 && t.leads()) moved[0] = 0;
  float* own = partial + t.number() * clusters * (dimensions + 1);
  for (const int i : t.each(clusters * (dimensions + 1))) own[i] = 0;
  t.sync();
  for (int point = t.number() * run; point < std::min(count, (t.number() + 1) * run); ++point) {
    const float weight = weights[point];
    if (!(weight > 0)) continue;
    float* sums = own + nearest[point] * (dimensions + 1);
    for (const int axis : t.each(dimensions)) sums[axis] += weight * points[point * dimensions + axis];
    if (t.leads()) sums[dimensions] += weight;
  }
}

struct alignas(16) FourLabels {
  int of[4];
};

// The same sums in the same order, with a thread for each. A run is whole tiles.
inline void sum_cells(Team t, const float* points, const float* weights, const int* nearest, float* partial,
                      int* moved, int count, int run, int dimensions, int clusters) {
  for (const int cell : t.elements()) {
    if (cell == 0) moved[0] = 0;
    const int axis = cell % (dimensions + 1), cluster = cell / (dimensions + 1) % clusters;
    const int start = cell / (dimensions + 1) / clusters * run;
    float sum = 0;
    for (int first = start; first < std::min(count, start + run); first += tile) {
      std::uint64_t members = 0;
      for (int i = 0; i < tile; i += 4) {
        const FourLabels four = *reinterpret_cast<const FourLabels*>(nearest + first + i);
        for (int j = 0; j < 4; ++j) {
          if (four.of[j] == cluster) members |= std::uint64_t{1} << (i + j);
        }
      }
      if (count - first < tile) members &= (std::uint64_t{1} << (count - first)) - 1;
      for (; members != 0; members &= members - 1) {
        const int point = first + std::countr_zero(members);
        const float weight = weights[point],
                    along = axis == dimensions ? 1 : points[point * dimensions + axis];
        sum += weight > 0 ? weight * along : 0;
      }
    }
    partial[cell] = sum;
  }
}

// A team for each coordinate. Once no centroid moves, further rounds would change nothing.
inline void move(Team t, const float* partial, float* centroids, float* totals, int* moved, int runs,
                 int dimensions, int clusters) {
  const int cluster = t.number() / dimensions, axis = t.number() % dimensions;
  const auto total = [&](int of) {
    return t.sum(
        runs, [&](int run) -> double { return partial[(run * clusters + cluster) * (dimensions + 1) + of]; });
  };
  const double weight = total(dimensions), sum = total(axis);
  if (!t.leads()) return;
  if (axis == 0) totals[cluster] = static_cast<float>(weight);
  if (weight == 0) return;
  const auto mean = static_cast<float>(sum / weight);
  if (std::exchange(centroids[t.number()], mean) != mean) moved[0] = 1;
}

inline void as_floats(Team t, const int* nearest, float* labels) {
  for (const int i : t.elements()) labels[i] = static_cast<float>(nearest[i]);
}

inline void mark(Team t, const float* centroids, float* image, int width, int height) {
  for (const int cluster : t.elements()) {
    const int x = as_index(centroids[2 * cluster], width), y = as_index(centroids[2 * cluster + 1], height);
    if (x >= 0 && y >= 0) image[y * width + x] = -1;
  }
}
