// The kernels of Lloyd's iterations. The first two stages have one form for vector lanes, and one for many
// threads.
#pragma once

#include <ranvier/kernel.hpp>

using namespace ranvier;

constexpr int tile = 64;            // points whose distances vector lanes find together
constexpr int centroid_block = 16;  // centroids whose distances a thread finds together
constexpr int quad = 4;             // sums that a thread adds up, and points that it loads at once

// Adjacent numbers, aligned so that a GPU loads 16 bytes at a time.
template <class T, int count>
struct alignas(16) Packed {
  T of[count];
};

// Points and centroids are transposed, to [dimensions, pitch] with whole tiles and to [dimensions, width]
// with whole centroid blocks.
inline void assign_tiles(Team t, const float* columns, const float* centres, int* nearest, int pitch,
                         int width, int dimensions, int clusters) {
  for (const int number : t.elements()) {
    float best[tile] = {};
    int label[tile] = {};
    for (int cluster = 0; cluster < clusters; ++cluster) {
      const auto term = [&](int axis, int i) {
        const float gap = columns[axis * pitch + number * tile + i] - centres[axis * width + cluster];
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

inline void assign_points(Team t, const float* columns, const float* centres, int* nearest, int pitch,
                          int width, int dimensions, int clusters) {
  for (const int point : t.elements()) {
    float best = 0;
    int label = 0;
    for (int first = 0; first < clusters; first += centroid_block) {
      float square[centroid_block] = {};
      for (int axis = 0; axis < dimensions; ++axis) {
        const float along = columns[axis * pitch + point];
        const auto centre =
            *reinterpret_cast<const Packed<float, centroid_block>*>(centres + axis * width + first);
        for (int i = 0; i < centroid_block; ++i) square[i] += (along - centre.of[i]) * (along - centre.of[i]);
      }
      for (int i = 0; i < centroid_block; ++i) {
        const bool is_nearer = first + i == 0 || (first + i < clusters && square[i] < best);
        best = is_nearer ? square[i] : best;
        label = is_nearer ? first + i : label;
      }
    }
    nearest[point] = label;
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

// A bit for each of a tile's first `count` points that has this label.
inline std::uint64_t members_of(const int* labels, int count, int cluster) {
  std::uint64_t members = 0;
  for (int i = 0; i < tile; i += 4) {
    const auto four = *reinterpret_cast<const Packed<int, 4>*>(labels + i);
    for (int j = 0; j < 4; ++j) {
      if (four.of[j] == cluster) members |= std::uint64_t{1} << (i + j);
    }
  }
  return count < tile ? members & ((std::uint64_t{1} << count) - 1) : members;
}

// The GPU's form of the cluster sums. It adds in the CPU's order, four sums to a thread, over whole tiles.
inline void sum_quads(Team t, const float* points, const float* weights, const int* nearest, float* partial,
                      int* moved, int count, int run, int dimensions, int clusters) {
  const int quads = dimensions / quad + 1;
  for (const int number : t.elements()) {
    if (number == 0) moved[0] = 0;
    const int row = number / quads, axis = number % quads * quad, start = row / clusters * run;
    float sums[quad] = {};
    for (int first = start; first < std::min(count, start + run); first += tile) {
      for (auto members = members_of(nearest + first, count - first, row % clusters); members != 0;) {
        float weight[quad], along[quad][quad];
        for (int i = 0; i < quad; ++i, members &= members - 1) {
          const int point = first + std::countr_zero(members);
          weight[i] = members != 0 ? weights[point] : 0;
          for (int j = 0; j < quad; ++j)
            along[i][j] = members != 0 && axis + j < dimensions ? points[point * dimensions + axis + j] : 1;
        }
        for (int i = 0; i < quad; ++i) {
          for (int j = 0; j < quad; ++j) sums[j] += weight[i] > 0 ? weight[i] * along[i][j] : 0;
        }
      }
    }
    for (int j = 0; j < quad; ++j) {
      if (axis + j <= dimensions) partial[row * (dimensions + 1) + axis + j] = sums[j];
    }
  }
}

// A team for each coordinate. Once no centroid moves, further rounds would change nothing.
inline void move(Team t, const float* partial, float* centroids, float* centres, float* totals, int* moved,
                 int runs, int width, int dimensions, int clusters) {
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
  centres[axis * width + cluster] = mean;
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
