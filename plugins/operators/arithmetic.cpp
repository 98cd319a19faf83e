// Operators without state that are one primitive, or a few.
#include "kernels/arithmetic.hpp"
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

const Module kernels{"arithmetic", {entry<&add_terms>("add_terms")}};

struct Constant : Operator {
  Array<double> values{
      this, "values", {.min = real(0, "").min, .max = real(0, "").max, .doc = "Of any shape"}};

  void plan(const Plan& p) const override {
    std::ignore = p.operands(0, 0, "no operands");
    p.field("out", lengths_of(values), Lasts::one_step, floats(values));
  }
};

struct Polynomial : Operator {
  Real a0{this, "a0", real(0, "The constant")};
  Real a1{this, "a1", real(1, "Times x")};
  Real a2{this, "a2", real(0, "Times x^2")};
  Real a3{this, "a3", real(0, "Times x^3")};

  void plan(const Plan& p) const override {
    const Operand x = p.operand();
    primitives::polynomial(p, x, {*a0, *a1, *a2, *a3}, p.field("out", x.lengths));
  }
};

struct Reduce : Operator {
  Text mode{
      this,
      "mode",
      {.choices = "sum|mean|min|max|argmin|argmax", .fallback = "sum", .doc = "Of equals, the lowest index"}};
  Flag per_row{this, "per_row", {.fallback = false, .doc = "Reduce only the last axis"}};

  void plan(const Plan& p) const override {
    const Operand x = p.operand();
    const Lengths rows(x.lengths.begin(), x.lengths.end() - 1);
    const Floats out = p.field("out", *per_row && !rows.empty() ? rows : Lengths{1});
    const int length = x.size() / out.size();
    if (mode.choice<Reduction>() >= Reduction::argmin && length > (1 << 24) + 1)
      p.fail("{}, but a float holds every index only up to {}", x, 1 << 24);
    primitives::reduce<float>(p, mode.choice<Reduction>(), x, {length, out.size()}, out);
  }
};

struct Combine : Operator {
  Text mode{this, "mode", {.choices = combinations, .fallback = "add", .doc = "Truth is 1 or 0"}};

  // A launch for each pair would cost more than the sums.
  static void bundle(const Plan& p, const std::vector<Operand>& all, const Floats& out) {
    Floats so_far = all[0];
    for (std::size_t first = 1; first < all.size(); first += most_terms - 1) {
      const Floats sum = first + most_terms > all.size() ? out : p.hidden(out.lengths);
      const auto term = [&](std::size_t i) { return all[std::min(first + i, all.size() - 1)]; };
      p.kernel(kernels, "add_terms")
          .cover(out.size())
          .launch(so_far, term(0), term(1), term(2), term(3), term(4), term(5), term(6), sum,
                  1 + all.size() - first);
      so_far = sum;
    }
  }

  void plan(const Plan& p) const override {
    using enum Combination;
    const auto last = mode.choice<Combination>();
    const std::vector<Operand> all = last >= implies ? p.operands(2, 2, "two operands in this mode")
                                                     : p.operands(2, any_number, "two or more operands");
    const Operand& largest = *std::ranges::max_element(all, {}, &Operand::size);
    for (const Operand& x : all) {
      if (x.size() != 1 && x.lengths != largest.lengths)
        p.fail("{} and {}, but operands have one shape or one element", largest, x);
    }
    const Floats out = p.field("out", largest.lengths);
    const int count = static_cast<int>(all.size());
    if (last == add && count > 2 && std::ranges::count(all, out.size(), &Operand::size) == count)
      return bundle(p, all, out);
    const Combination earlier = last >= any && last <= even ? add : last;
    for (int i = 1; i < count; ++i) {
      if (last == equal && i > 1) {
        const Floats same = p.hidden(largest.lengths);
        primitives::combine(p, equal, all[0], all[i], same);
        primitives::combine(p, mul, out, same, out);
      } else {
        primitives::combine(p, i + 1 == count ? last : earlier, i == 1 ? all[0] : out, all[i], out, count);
      }
    }
  }
};

struct Concat : Operator {
  void plan(const Plan& p) const override {
    const std::vector<Operand> all = p.operands(1, any_number, "one or more operands");
    std::uint64_t total = 0;
    for (const Operand& x : all) total += x.size();
    const Floats out = p.field("out", {total});
    int offset = 0;
    for (const Operand& x : all) primitives::copy(p, x, out, std::exchange(offset, offset + x.size()));
  }
};

struct Gather : Operator {
  void plan(const Plan& p) const override {
    const std::vector<Operand> x = p.operands(2, 2, "a source and indices");
    primitives::gather(p, x[0], x[1], p.field("out", x[1].lengths));
  }
};

struct ScatterAdd : Operator {
  Flag normalize{
      this, "normalize", {.fallback = false, .doc = "Then make the cells that were addressed a unit vector"}};

  void plan(const Plan& p) const override {
    const std::vector<Operand> x = p.operands(3, 3, "a target, values and indices");
    require_as_many(p, x[1], x[2]);
    const Floats out = p.field("out", x[0].lengths);
    primitives::copy(p, x[0], out);
    primitives::scatter(p, Scattering::add, x[1], x[2], out, 1, *normalize ? x[1].size() : 0);
  }
};

template <Likeness Mode>
struct Compare : Operator {
  void plan(const Plan& p) const override {
    const std::vector<Operand> x = p.operands(2, 2, "two operands");
    require_as_many(p, x[0], x[1]);
    primitives::compare<float>(p, Mode, x[0], {x[0].size()}, x[1], p.field("out", {1}));
  }
};

struct Matmul : Operator {
  void plan(const Plan& p) const override {
    const std::vector<Operand> x = p.operands(2, 2, "two operands");
    const Lengths &a = x[0].lengths, &b = x[1].lengths;
    if (a.size() > 2 || b.size() > 2 || a.size() + b.size() == 2 || a.back() != b.front())
      p.fail("{} and {}, but it multiplies [m, k] by [k, n] or [k], or [k] by [k, n]", x[0], x[1]);
    Lengths shape(a.begin(), a.end() - 1);
    shape.insert(shape.end(), b.begin() + 1, b.end());
    const int k = x[1].length(0);
    primitives::matmul(p, x[0], x[1], p.field("out", shape), x[0].size() / k, k, x[1].size() / k);
  }
};

}  // namespace

RANVIER_PLUGIN(operation<Constant>("constant", "A fixed array"),
               operation<Polynomial>("polynomial", "(x): a cubic of each element"),
               operation<Reduce>("reduce", "(x): a sum, a mean, an extreme or its index"),
               operation<Combine>("combine", "(a, b, ...): arithmetic and logic, element by element"),
               operation<Concat>("concat", "(a, ...): the flattened operands, end to end"),
               operation<Gather>("gather", "(source, indices): the elements at those indices"),
               operation<ScatterAdd>("scatter_add",
                                     "(target, values, indices): the target with the values added there"),
               operation<Compare<Likeness::dot>>("dot", "(a, b): the sum of products"),
               operation<Compare<Likeness::cosine>>("cosine",
                                                    "(a, b): 1 for parallel vectors, and 0 if either is 0"),
               operation<Compare<Likeness::distance_sq>>("distance_sq", "(a, b): the squared distance"),
               operation<Matmul>("matmul", "(a, b): the product of matrices, or of a matrix and a vector"))
