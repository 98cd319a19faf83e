// A running mean of each element, scaled to unit length.
#include <ranvier/operator.hpp>

#include "operator_kernels.hpp"

using namespace ranvier;

namespace {

const Module kernels{"my_model", {entry<&follow>("follow")}};

struct Smooth : Operator {
  Real rate{
      this, "rate", {.min = 0, .max = 1, .fallback = 0.25, .doc = "Fraction of the way moved per step"}};

  // This runs when the network is compiled and when it is loaded. Its launches are made in every step.
  void plan(const Plan& p) const override {
    const Operand x = p.operand();
    const Floats mean = p.field("mean", x.lengths, Lasts::until_reset);
    p.kernel(kernels, "follow").cover(x.size()).launch(x, mean, *rate);
    primitives::normalize(p, mean, p.field("out", x.lengths));
  }
};

}  // namespace

RANVIER_PLUGIN(operation<Smooth>("my_model", "(x): the direction of its running mean"))
