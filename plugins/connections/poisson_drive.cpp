// Background input: in each step every target gets a Poisson number of spikes, from sources that are not
// modelled.
#include <ranvier/connection.hpp>

#include "../distributions.hpp"

using namespace ranvier;

namespace {

class PoissonDrive : public Connection {
 public:
  PoissonDrive() { rows = Rows::none; }

  void check(Check& c) const override {
    if (pre.size() != 0) c.fail("a poisson_drive has no source; leave out 'from'");
  }

  void prepare(Check& c) override {
    const Distribution counts = Distribution::poisson(*mean_);
    least_count_ = counts.bounds().min;
    build_search_tree(counts.last_draws());
    const std::int64_t most_count = std::min(counts.bounds().max, least_count_ + (1 << levels_) - 1);
    if (most_count * std::abs(std::int64_t{*weight_}) > std::numeric_limits<int>::max()) {
      c.fail(weight_, "a step can bring {} spikes, and {} times that does not fit 32 bits", most_count,
             *weight_);
    }
  }

  void programs(Programs& p) const override {
    p.targets({}, [&](TargetPass& s) {
      const Value drawn = s.random();
      Value node = select(root_ < drawn, 3, 2);
      for (int level = 1; level < levels_; ++level) {
        const Value right = (tree_[node] < drawn).bit();
        node = node + node + right;
      }
      s.add_to_dendrite((node + (least_count_ - (1 << levels_))) * weight_);
    });
  }

 private:
  // Stores the CDF as a binary search tree in Eytzinger order: node n has the children 2n and 2n + 1, and the
  // leaves are the counts. Each level costs time for every target in every step, so a tail below 2^-26 gets
  // no further level.
  void build_search_tree(const std::vector<int>& last_draws) {
    constexpr int top = std::numeric_limits<int>::max();
    const auto needed = std::ranges::lower_bound(last_draws, top - (1 << (32 - 26))) - last_draws.begin();
    levels_ = std::max(1, static_cast<int>(std::bit_width(static_cast<Index>(needed))));
    std::vector<int> nodes(std::size_t{1} << levels_, top);
    for (Index rank = 1; rank < std::min(nodes.size(), last_draws.size()); ++rank) {
      nodes[(nodes.size() + rank) >> (std::countr_zero(rank) + 1)] = last_draws[rank - 1];
    }
    root_ = nodes[1];
    tree_.fill(std::move(nodes));
  }

  Real mean_{this, "mean", {.min = 0, .max = 1e6, .doc = "Mean number of spikes for each target and step"}};
  Param weight_{this, "weight", {.doc = "What each spike adds to the DA"}};
  Table tree_{this, "tree"};
  int least_count_ = 0;
  int levels_ = 1;
  int root_ = 0;
};

}  // namespace

RANVIER_PLUGIN(connection<PoissonDrive>("poisson_drive", "Poisson input to every target, with no source"))
