// Weighted Lloyd iterations, which go on from the last step's centroids.
#include "kernels/kmeans.hpp"
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

const Module kernels{"kmeans",
                     {entry<&assign_tiles>("assign_tiles"), entry<&assign_points>("assign_points"),
                      entry<&sum_runs>("sum_runs"), entry<&sum_quads>("sum_quads"), entry<&move>("move"),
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
    const int k = out.length(0), tiles = (count + tile - 1) / tile,
              width = (k + centroid_block - 1) / centroid_block * centroid_block;
    // Runs are short, for precision, unless their sums would outweigh the points.
    const int run = tile * std::max(8, (k + 7) / 8), runs = (count + run - 1) / run;
    const Floats columns = p.hidden(lengths(dimensions, tiles * tile));
    const Floats centres = p.hidden(lengths(dimensions, width));
    const Ints nearest = p.hidden<int>(lengths(tiles * tile));
    const Floats partial = p.hidden(lengths(runs, k, dimensions + 1));
    const Ints moved = p.hidden<int>({1});
    const Floats totals = p.field("weights", lengths(k));

    primitives::transpose(p, points, columns);
    primitives::transpose(p, out, centres);
    (p.is_for_gpu() ? p.kernel(kernels, "assign_points").cover(count)
                    : p.kernel(kernels, "assign_tiles").cover(tiles))
        .launch(columns, centres, nearest, tiles * tile, width, dimensions, k);
    (p.is_for_gpu() ? p.kernel(kernels, "sum_quads").cover(runs * k * (dimensions / quad + 1))
                    : p.kernel(kernels, "sum_runs").grid(runs))
        .launch(points, weights, nearest, partial, moved, count, run, dimensions, k);
    p.kernel(kernels, "move")
        .grid(out.size())
        .launch(partial, out, centres, totals, moved, runs, width, dimensions, k);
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
