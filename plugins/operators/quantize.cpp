// Makes spikes of real numbers, to feed the cores.
#include "kernels/quantize.hpp"
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

const Module kernels{
    "quantize", {entry<&graded>("graded"), entry<&above>("above"), entry<&rate>("rate"), entry<&top>("top")}};

struct Quantize : Operator {
  Text mode{this,
            "mode",
            {.choices = "graded|threshold|top_k|rate",
             .fallback = "graded",
             .doc = "How scale * x becomes spikes"}};
  Real scale{this, "scale", real(1, "Multiplies x")};
  Param bits{
      this,
      "bits",
      {.min = 2, .max = 24, .fallback = 16, .doc = "graded: payloads are clamped to so many, with the sign"}};
  Real threshold{this, "threshold",
                 real(0, "threshold, and top_k if it is given: only values above it spike")};
  Param k{this, "k", {.min = 1, .optional = true, .doc = "top_k: how many; of equals, the lowest index"}};

  void plan(const Plan& p) const override {
    const Operand x = p.operand();
    const Floats out = p.field("out", x.lengths);
    const std::string why = "in the mode " + std::string(*mode);
    if (*mode != "graded") warn_unused(p, {&bits}, why);
    if (*mode != "top_k") warn_unused(p, {&k}, why);
    if (*mode == "graded" || *mode == "rate") warn_unused(p, {&threshold}, why);
    p.emit(*mode == "graded");
    if (*mode == "graded")
      return p.kernel(kernels, "graded").cover(x.size()).launch(x, out, *scale, std::ldexp(1, *bits - 1));
    if (*mode == "threshold")
      return p.kernel(kernels, "above").cover(x.size()).launch(x, out, *scale, *threshold);
    if (*mode == "rate")
      return p.kernel(kernels, "rate")
          .cover(x.size())
          .launch(x, out, p.hidden(x.lengths, Lasts::until_reset), *scale);
    if (!k.given()) p.fail(mode, "top_k needs the key 'k'");
    if (*k > x.size()) p.fail(k, "it is {}, but {}", *k, x);
    p.kernel(kernels, "top")
        .grid(1)
        .launch(x, out, p.hidden<int>(x.lengths), x.size(), *k, *scale, threshold.given(), *threshold);
  }
};

}  // namespace

RANVIER_PLUGIN(operation<Quantize>("quantize", "(x): spikes, so that it can be the source of connections"))
