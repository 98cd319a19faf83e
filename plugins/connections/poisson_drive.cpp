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
    if (max_mean_.given() && *mean_ > *max_mean_)
      c.fail(mean_, "{} is above max_mean, which is {}", *mean_, *max_mean_);
  }

  void prepare(Check& c) override {
    const double most_mean = std::max(*mean_, *max_mean_);
    for (const double mean : {*mean_, most_mean}) {
      const auto nodes = static_cast<Index>(Conversion().then(RANVIER_POISSON_TREE).of(*this, mean).size());
      levels_ = std::max(levels_, std::countr_zero(nodes));
    }
    const Bounds counts = Distribution::poisson(*this, most_mean).bounds();
    const int last_leaf = counts.min + (1 << levels_) - 1;
    const auto fits = [&](std::int64_t count) {
      return count * std::abs(std::int64_t{*weight_}) <= Bounds{}.max;
    };
    if (const int most_count = std::min(counts.max, last_leaf); !fits(most_count))
      c.fail(weight_, "a step can bring {} spikes, and {} times that does not fit 32 bits", most_count,
             *weight_);
    mean_.limit(0, fits(last_leaf) ? HUGE_VAL : most_mean, "give the network a 'max_mean' that is as large");
    tree_.follow(mean_, Conversion().then(RANVIER_POISSON_TREE, levels_), Bounds{});
    least_count_.follow(mean_, Conversion().then(RANVIER_POISSON_LEAST), Bounds{0, counts.min});
  }

  // The counts are the leaves of a binary search tree, in which node n has the children 2n and 2n + 1.
  void programs(Programs& p) const override {
    p.targets({}, [&](TargetPass& s) {
      const Value drawn = s.random();
      Value node = select(live_or_fixed(*this, tree_[1], tree_.values()[1]) < drawn, 3, 2);
      for (int level = 1; level < levels_; ++level) {
        const Value right = (tree_[node] < drawn).bit();
        node = node + node + right;
      }
      s.add_to_dendrite((node + (least_count_ - (1 << levels_))) * weight_);
    });
  }

 private:
  LiveKey<double> mean_{
      this, "mean", {.min = 0, .max = 1e6, .doc = "Mean number of spikes for each target and step"}};
  Real max_mean_{
      this,
      "max_mean",
      {.min = 0, .max = 1e6, .optional = true, .doc = "Makes room for 'mean' to be set this high"}};
  Param weight_{this, "weight", {.doc = "What each spike adds to the DA"}};
  Word tree_{this, "tree"};
  Word least_count_{this, "least_count"};
  int levels_ = 1;
};

}  // namespace

RANVIER_PLUGIN(connection<PoissonDrive>("poisson_drive", "Poisson input to every target, with no source"))
