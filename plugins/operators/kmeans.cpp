// Weighted Lloyd iterations, which go on from the last step's centroids.
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

constexpr int tile = 4 * Team::lanes;  // points whose distances are found together

// `columns` is [dimensions, pitch], with room for a whole last tile.
void assign(Team t, const float* columns, const float* centroids, int* nearest, int pitch, int dimensions,
            int clusters) {
  for (const int number : t.elements()) {
    float best[tile] = {};
    int label[tile] = {};
    for (int cluster = 0; cluster < clusters; ++cluster) {
      float square[tile] = {};
      for (int axis = 0; axis < dimensions; ++axis) {
        const float* along = columns + axis * pitch + number * tile;
        const float centre = centroids[cluster * dimensions + axis];
        for (int i = 0; i < tile; ++i) square[i] += (along[i] - centre) * (along[i] - centre);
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

// Each team sums a run of points into [clusters, dimensions + 1] of its own, where the last is the weight.
void accumulate(Team t, const float* points, const float* weights, const int* nearest, float* partial,
                int count, int run, int dimensions, int clusters) {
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

// Once no centroid moves, further rounds would change nothing.
void move(Team t, const float* partial, float* centroids, float* totals, int* moved, int runs, int dimensions,
          int clusters) {
  const auto total = [&](int cluster, int axis) {
    double sum = 0;
    for (int run = 0; run < runs; ++run) sum += partial[(run * clusters + cluster) * (dimensions + 1) + axis];
    return sum;
  };
  for (const int cluster : t.each(clusters)) totals[cluster] = static_cast<float>(total(cluster, dimensions));
  t.sync();
  const int changes = t.sum(clusters * dimensions, [&](int i) {
    if (totals[i / dimensions] == 0) return 0;
    const auto mean = static_cast<float>(total(i / dimensions, i % dimensions) / totals[i / dimensions]);
    return std::exchange(centroids[i], mean) != mean ? 1 : 0;
  });
  if (t.leads()) moved[0] = changes;
}

void as_floats(Team t, const int* nearest, float* labels) {
  for (const int i : t.elements()) labels[i] = static_cast<float>(nearest[i]);
}

void mark(Team t, const float* centroids, float* image, int width, int height) {
  for (const int cluster : t.elements()) {
    const int x = as_index(centroids[2 * cluster], width), y = as_index(centroids[2 * cluster + 1], height);
    if (x >= 0 && y >= 0) image[y * width + x] = -1;
  }
}

const Module kernels{"kmeans",
                     {entry<&assign>("assign"), entry<&accumulate>("accumulate"), entry<&move>("move"),
                      entry<&as_floats>("as_floats"), entry<&mark>("mark")}};

struct Kmeans : Operator {
  Text data{this,
            "data",
            {.choices = "image|points",
             .fallback = "image",
             .doc = "Pixels weighted by their values, or points and perhaps weights"}};
  Array<double> centroids{this, "centroids", real({}, "The start, [K, d]; or else it is drawn")};
  Param clusters{this, "clusters", {.min = 1, .max = 1 << 20, .fallback = 5, .doc = "K"}};
  Array<double> init_min{this, "init_min", real(0, "The box that they are drawn in: one number, or [d]")};
  Array<double> init_max{this, "init_max", real(1, "Its other corner")};
  Param iterations{this, "iterations", {.min = 1, .max = 1 << 20, .fallback = 35, .doc = "Rounds in a step"}};

  [[nodiscard]] Floats start(const Plan& p, int dimensions) const {
    if (centroids.given()) {
      require_matrix(p, centroids, "[K, d]");
      require_agreement(p, clusters, centroids.shape()[0], centroids);
      warn_unused(p, {&init_min, &init_max}, "on centroids that are given");
      if (centroids.shape()[1] != 1U * dimensions)
        p.fail(centroids, "its shape is {}, but a point has {} dimensions", centroids.shape(), dimensions);
      return p.field("out", lengths_of(centroids), Lasts::learnt, floats(centroids));
    }
    for (const Array<double>* corner : {&init_min, &init_max}) {
      if (!corner->is_scalar() && lengths_of(*corner) != lengths(dimensions))
        p.fail(*corner, "its shape is {}, but a point has {} dimensions", corner->shape(), dimensions);
    }
    if (1LL * *clusters * dimensions > longest)
      p.fail(clusters, "{} centroids of {} dimensions are past the limit of {} numbers", *clusters,
             dimensions, longest);
    std::vector<float> drawn;
    for (const double share : uniform(draw(), 0, 0, std::size_t{1} * *clusters * dimensions)) {
      const double low = init_min[drawn.size() % dimensions], high = init_max[drawn.size() % dimensions];
      if (low > high) p.fail(init_min, "{} is above 'init_max', which is {}", low, high);
      drawn.push_back(static_cast<float>(low + share * (high - low)));
    }
    return p.field("out", lengths(*clusters, dimensions), Lasts::learnt, drawn);
  }

  static Floats pixel_places(const Plan& p, const Operand& image) {
    const int width = image.length(1);
    return p.table(internal::fill_in("pixel places {}", width), lengths(image.size(), 2),
                   [&](const Sampler&, std::span<float> out) {
                     for (int i = 0; i < std::ssize(out); ++i)
                       out[i] = static_cast<float>(
                           i % 2 == 0 ? i / 2 % width : i / 2 / width);  // NOLINT(bugprone-integer-division)
                   });
  }

  void plan(const Plan& p) const override {
    const bool is_image = *data == "image";
    const std::vector<Operand> x =
        is_image ? p.operands(1, 1, "one image") : p.operands(1, 2, "points, and perhaps weights");
    require_rank(p, x[0], 2, is_image ? "an image, [H, W]" : "points, [n, d]");
    const Floats points = is_image ? pixel_places(p, x[0]) : x[0];
    const int count = points.length(0), dimensions = points.length(1);
    if (x.size() == 2 && x[1].size() != count) p.fail("{} and {}, but each point has one weight", x[0], x[1]);
    const bool has_weights = is_image || x.size() == 2;
    const Floats weights = has_weights ? x.back() : p.hidden(lengths(count));
    if (!has_weights) primitives::fill(p, weights, 1);

    const Floats out = start(p, dimensions);
    const int k = out.length(0), tiles = (count + tile - 1) / tile;
    // Runs are short, for precision, unless their sums would outweigh the points.
    const int run = std::max(512, 8 * k), runs = (count + run - 1) / run;
    const Floats columns = p.hidden(lengths(dimensions, tiles * tile));
    const Ints nearest = p.hidden<int>(lengths(tiles * tile));
    const Floats partial = p.hidden(lengths(runs, k, dimensions + 1));
    const Ints moved = p.hidden<int>({1});
    const Floats totals = p.field("weights", lengths(k));

    primitives::transpose(p, points, columns);
    p.kernel(kernels, "assign").cover(tiles).launch(columns, out, nearest, tiles * tile, dimensions, k);
    p.kernel(kernels, "accumulate")
        .grid(runs)
        .launch(points, weights, nearest, partial, count, run, dimensions, k);
    p.kernel(kernels, "move").grid(1).launch(partial, out, totals, moved, runs, dimensions, k);
    p.repeat(3, *iterations, moved);
    p.kernel(kernels, "as_floats")
        .cover(count)
        .launch(nearest, p.field("labels", is_image ? x[0].lengths : lengths(count)));
    if (!is_image) return;
    const Floats marked = p.field("marked", x[0].lengths);
    primitives::copy(p, x[0], marked);
    p.kernel(kernels, "mark").cover(k).launch(out, marked, x[0].length(1), x[0].length(0));
  }
};

}  // namespace

RANVIER_PLUGIN(operation<Kmeans>("kmeans",
                                 "(image) or (points[, weights]): centroids, with labels and weights"))
