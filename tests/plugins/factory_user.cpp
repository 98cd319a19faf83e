// An operator that uses the kernel factory in the way that it is asked to, rightly or wrongly.
#include <ranvier/operator.hpp>

#include "factory_kernels.hpp"

using namespace ranvier;

namespace {

int tables_made = 0;

const Module kernels{"mine",
                     {entry<&to_ints>("to_ints"), entry<&to_floats>("to_floats"), entry<&count>("count"),
                      entry<&mark>("mark"), entry<&count_down>("count_down")}};
const Module sourceless{"sourceless", {entry<&mark>("mark")}, nullptr};
const Module faulty{"faulty", {entry<&mark>("mark")}, "void mark(int) { no_such_function(); }"};

struct FactoryUser : Operator {
  Text use{this, "use", {.fallback = "transpose", .doc = "What it does"}};

  // Of two rows of three, which begin at numbers 1 and 2 and take every second one.
  static void reduce_ints(const Plan& p, const Operand& x) {
    const primitives::Runs runs{3, 2, 1, 2, 1};
    const Ints ints = p.hidden<int>(x.lengths), results = p.hidden<int>({2});
    p.kernel(kernels, "to_ints").cover(x.size()).launch(x, ints);
    const auto show = [&](const char* name) {
      p.kernel(kernels, "to_floats").cover(2).launch(results, p.field(name, {2}));
    };
    primitives::reduce(p, Reduction::sum, ints, runs, results);
    show("out");
    primitives::reduce(p, Reduction::argmin, ints, runs, results);
    show("least");
    primitives::compare(p, Likeness::dot, ints, runs, p.hidden<int>({3}, Lasts::one_step, {1, 10, 100}),
                        results);
    show("dot");
  }

  void plan(const Plan& p) const override {
    const Operand x = p.operand();
    if (*use == "ints") return reduce_ints(p, x);
    if (*use == "no out") return;
    const Floats out =
        p.field("out", *use == "transpose" ? Lengths(x.lengths.rbegin(), x.lengths.rend()) : Lengths{2},
                *use == "geometry" ? Lasts::until_reset : Lasts::one_step);
    if (*use == "transpose") primitives::transpose(p, x, out);
    if (*use == "complex") {
      primitives::sum_complex(p, x, {x.size() / 2}, out);
      primitives::sum_complex(p, x, {x.size() / 2}, p.field("dot", {2}), &x);
    }
    if (*use == "geometry" || *use == "wrong handle") {
      Kernel both = p.kernel(kernels, "count"), first = p.kernel(kernels, "count");
      both.cover(2);
      (*use == "geometry" ? first : both).cover(1);
      both.launch(out);
      first.launch(out);
      p.kernel(kernels, "mark").cover(0).launch(out);
    }
    if (*use == "table") {
      const auto make = [](const Sampler&, std::span<float> table) {
        table[0] = static_cast<float>(++tables_made);
      };
      primitives::copy(p, p.table("shared", {1}, make), out);
    }
    if (*use == "repeats" || *use == "repeats a product") {
      const Ints left = p.hidden<int>({1});
      const Floats grown = p.field("grown", {2}), next = p.hidden({2});
      primitives::fill(p, out, 0);
      primitives::fill(p, grown, 1);
      p.kernel(kernels, "count_down").grid(1).launch(x, out, left);
      if (*use == "repeats") primitives::polynomial(p, grown, {1, 1}, next);
      if (*use != "repeats")
        primitives::matmul(p, grown, p.hidden({2, 2}, Lasts::one_step, {1, 0, 1, 1}), next, 1, 2, 2);
      primitives::copy(p, next, grown);
      p.repeat(3, 43, left);
    }
    if (*use == "sourceless") p.kernel(sourceless, "mark").grid(1).launch(out);
    if (*use == "faulty") p.kernel(faulty, "mark").grid(1).launch(out);
    if (*use == "forgets") {
      const Floats sum = p.hidden({2});
      primitives::combine(p, Combination::add, sum, p.step(), sum);
      primitives::copy(p, sum, out);
    }
    if (*use == "no module") p.kernel("Primitives", "fill").cover(2).launch(out, 1.0);
    if (*use == "no entry") p.kernel(kernels, "Count").cover(2).launch(out);
    if (*use == "wrong type") p.kernel(kernels, "count").cover(2).launch(p.hidden<int>({2}));
    if (*use == "writes operand") p.kernel(kernels, "count").cover(1).launch(x);
    if (*use == "in place") primitives::transpose(p, p.field("square", {2, 2}), {out.handle + 1, {2, 2}});
  }
};

}  // namespace

RANVIER_PLUGIN(operation<FactoryUser>("factory_user", "(x): what `use` says"))
