// Attention: where to look in a map, as [x, y, scale].
#include "kernels/focus.hpp"
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

const Module kernels{"focus", {entry<&on_mean>("on_mean"), entry<&on_clusters>("on_clusters")}};

struct Focus : Operator {
  Text method{this,
              "method",
              {.choices = "mean|kmeans",
               .fallback = "mean",
               .doc = "The whole map's centre, or each of its clusters in turn"}};
  Real scale_base{this, "scale_base", real(0.1, "Added to the scale")};
  Real move_factor{this, "move_factor", real(1, "mean: multiplies x and y")};
  Real scale_factor{this, "scale_factor", real(3, "mean: multiplies the deviation")};
  Param clusters{this, "clusters", {.min = 1, .max = 4096, .fallback = 5, .doc = "kmeans: at the start"}};
  Param max_clusters{this, "max_clusters", {.min = 1, .max = 4096, .fallback = 32, .doc = "kmeans: at most"}};
  Param interval{this, "interval", {.min = 1, .fallback = 20, .doc = "kmeans: steps on one cluster"}};

  void plan(const Plan& p) const override {
    const Operand map = p.operand();
    require_rank(p, map, 2, "a map, [H, W]");
    const int width = map.length(1), height = map.length(0);
    const Floats out = p.field("out", {3});
    if (*method == "mean") {
      warn_unused(p, {&clusters, &max_clusters, &interval}, "in the method mean");
      return p.kernel(kernels, "on_mean")
          .grid(1)
          .launch(map, out, width, height, *move_factor, *scale_factor, *scale_base);
    }
    warn_unused(p, {&move_factor, &scale_factor}, "in the method kmeans");
    if (*clusters > *max_clusters)
      p.fail(clusters, "it is {}, but 'max_clusters' is {}", *clusters, *max_clusters);
    std::vector<float> ring;
    for (int i = 0; i < *clusters; ++i) {
      const double angle = 2 * std::numbers::pi * i / *clusters;
      ring.insert(ring.end(), {0, static_cast<float>(0.2 * std::cos(angle)),
                               static_cast<float>(0.2 * std::sin(angle)), 0, 0, 0});
    }
    ring.resize(std::size_t{blob_floats} * *max_clusters);
    const Floats count = p.field("count", {1});
    const Floats list = p.hidden(lengths(*max_clusters, blob_floats), Lasts::until_reset, ring);
    const Ints state = p.hidden<int>({4}, Lasts::until_reset, {0, *clusters, 0, 0});
    p.kernel(kernels, "on_clusters")
        .grid(1)
        .launch(map, out, count, list, p.hidden<int>(map.lengths), state, width, height, *max_clusters,
                *interval, *scale_base);
  }
};

}  // namespace

RANVIER_PLUGIN(operation<Focus>("focus", "(map): where to look, as [x, y, scale]"))
