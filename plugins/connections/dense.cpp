// The connection type `dense`: every source reaches every target, with Loihi's weights.
#include "loihi.hpp"

using namespace ranvier;

namespace {

struct Dense : loihi::Weighted<> {
  Array<int> given_delays{this, "delays", loihi::delay_spec};
  Delay delays{this, "delays", {0, 0}};

  Dense() { rows = Rows::dense; }

  void check(Check& c) const override {
    require_matrix(c, given_weights, post, pre);
    require_matrix(c, given_delays, post, pre);
  }

  void prepare(Check& c) override {
    Weighted::prepare(c);
    delays.set_bounds(given_delays.bounds());
  }

  void row(Index source, Row& r) const override {
    for (std::uint64_t at = source; at < post.size() * pre.size(); at += pre.size()) {
      r.add(weights(mantissa(given_weights[at])), delays(given_delays[at]));
    }
  }
};

}  // namespace

RANVIER_PLUGIN(connection<Dense>("dense", "A full matrix of Loihi weights"))
