// Short-term depression, after Tsodyks and Markram: a spike spends a share of its source's resources, which
// then recover. A burst therefore weakens as it goes on.
#include <ranvier/connection.hpp>

using namespace ranvier;

namespace {

constexpr int bits = 24;
constexpr int all = 1 << bits;

struct Depression : Connection {
  Matrix<int> given{this, "weights", {.min = -32768, .max = 32767, .doc = "[post, pre], with all resources"}};
  Real use{
      this, "use", {.min = 0, .max = 1, .fallback = 0.5, .doc = "Fraction of the resources a spike spends"}};
  Real tau{this, "tau", {.min = 0.01, .max = 1e5, .fallback = 100, .doc = "Steps of recovery, to 1/e"}};
  Field weights{this, "weights", Signed{16}};
  SourceState resources{this, "resources", {0, all}};
  SourceState released{this, "released", {}, Kept::hidden};

  Depression() { rows = Rows::dense; }

  void prepare(Check& /*c*/) override { resources.start_with({all}); }

  void row(Index source, Row& r) const override {
    for (Index target = 0; target < post.size(); ++target) r.add(weights(given(target, source)));
  }

  [[nodiscard]] Value weight() const override { return scale(weights, released, bits, Round::nearest); }

  // The pass is early, so that a spike is weighed by what it has just released.
  void programs(Programs& p) const override {
    p.sources({.early = true}, [&](SourcePass& s) {
      const Value recovered = all - scale(all - resources, std::exp(-1 / *tau), Round::toward_zero);
      s.set(released, select(s.payload() != 0, scale(recovered, *use, Round::down), 0));
      s.set(resources, recovered - released);
    });
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Depression>("depression", "A full matrix whose sources tire as they spike"))
