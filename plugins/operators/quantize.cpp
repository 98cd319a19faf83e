// Makes spikes of real numbers, to feed the cores.
#include <bit>

#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

void graded(Team t, const float* x, float* out, float scale, float limit) {
  for (const int i : t.elements()) {
    const float v = scale * x[i];
    out[i] = std::isnan(v) ? 0 : std::clamp(std::rint(v), -limit, limit - 1) + 0.0F;  // never -0
  }
}

void above(Team t, const float* x, float* out, float scale, float threshold) {
  for (const int i : t.elements()) out[i] = scale * x[i] > threshold ? 1 : 0;
}

void rate(Team t, const float* x, float* out, float* charge, float scale) {
  for (const int i : t.elements()) {
    const float v = scale * x[i];
    const float gained = charge[i] + std::clamp(v, 0.0F, 1.0F);
    out[i] = gained >= 1 ? 1 : 0;
    if (!std::isnan(v)) charge[i] = gained - out[i];
  }
}

// The k-th rank is found bit by bit. A rank is an int that rises with the value, and is lowest for what may
// not spike.
void top(Team t, const float* x, float* out, int* ranks, int count, int k, float scale, bool has_threshold,
         float threshold) {
  constexpr int barred = std::numeric_limits<int>::min();
  for (const int i : t.each(count)) {
    const float v = scale * x[i] + 0.0F;
    const int bits = std::bit_cast<int>(v);
    ranks[i] = std::isnan(v) || (has_threshold && v <= threshold) ? barred
               : bits < 0                                         ? bits ^ 0x7fffffff
                                                                  : bits;
  }
  t.sync();
  const auto reaching = [&](int rank) {
    return t.sum(count, [&](int i) { return ranks[i] >= rank ? 1 : 0; });
  };
  int kth = barred;
  for (unsigned bit = 1U << 31; bit != 0; bit >>= 1) {
    if (const auto higher = static_cast<int>(kth + bit); reaching(higher) >= k) kth = higher;
  }
  for (const int i : t.each(count)) out[i] = ranks[i] > kth ? 1 : 0;
  int left = kth == barred ? 0 : k - reaching(kth + 1);
  for (int i = 0; t.leads() && left > 0; ++i) {
    if (ranks[i] != kth) continue;
    out[i] = 1;
    --left;
  }
}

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
