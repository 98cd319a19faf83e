// Vector symbols: binding, code books and random projections.
#include <bit>

#include "kernels/symbols.hpp"
#include "shared.hpp"

using namespace ranvier;
using namespace ranvier::operators;

namespace {

const Module kernels{
    "symbols",
    {entry<&multiply>("multiply"), entry<&fold>("fold"), entry<&look_up>("look_up"), entry<&agree>("agree")}};

struct Bind : Operator {
  Flag normalize{this, "normalize", {.fallback = false, .doc = "Make the result a unit vector"}};

  [[nodiscard]] virtual Use use() const { return Use::bind; }

  void plan(const Plan& p) const override {
    const std::vector<Operand> x = p.operands(2, any_number, "a vector and one or more keys");
    require_rank(p, x[0], 1, "a vector, [N]");
    const int length = x[0].size();
    for (const Operand& key : std::span(x).subspan(1)) {
      if (key.lengths.size() > 2 || key.lengths.back() != x[0].lengths[0])
        p.fail("{}, so a key is [{}] or [m, {}], but {}", x[0], length, length, key);
    }
    // With one key, a length with a large prime factor is quicker as a zero-padded linear convolution, whose
    // tail is then wrapped round.
    const bool is_padded =
        !is_quick_length(length) && x.size() == 2 && x[1].size() == length && use() != Use::invert;
    const int transformed = is_padded ? static_cast<int>(std::bit_ceil(2U * length)) : length;
    const auto spectrum = [&](const Floats& vector) {
      const Floats source = is_padded ? p.hidden(lengths(transformed)) : vector;
      if (is_padded) primitives::copy(p, vector, source);
      return primitives::fft(p, source, transformed);
    };

    const Floats first = spectrum(x[0]);
    const Floats product = p.hidden(first.lengths);
    for (std::size_t i = 1; i < x.size(); ++i) {
      const Floats keys = spectrum(x[i]);
      p.kernel(kernels, "multiply")
          .cover(keys.length(1))
          .launch(i == 1 ? first : product, keys, product, keys.length(1), keys.length(0), use(),
                  i == 1 ? 1.0 / transformed : 1.0);
    }
    const Floats out = p.field("out", x[0].lengths);
    const Floats result = is_padded ? p.hidden(lengths(transformed)) : out;
    primitives::inverse_fft(p, product, result);
    if (is_padded)
      p.kernel(kernels, "fold")
          .cover(length)
          .launch(result, out, use() == Use::bind ? length : transformed - length);
    if (*normalize) primitives::normalize(p, out, out);
  }
};

struct Unbind : Bind {
  Flag exact{
      this, "exact", {.fallback = false, .doc = "Invert the key, which amplifies noise; not its involution"}};

  [[nodiscard]] Use use() const override { return *exact ? Use::invert : Use::correlate; }
};

// Modified Gram-Schmidt. Returns false if nothing is left of the vector.
bool extend_basis(std::vector<std::vector<double>>& basis, std::vector<double> vector) {
  for (const std::vector<double>& earlier : basis) {
    const double along = dot(earlier, vector);
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] -= along * earlier[i];
  }
  if (!make_unit(vector)) return false;
  basis.push_back(std::move(vector));
  return true;
}

struct Codebook : Operator {
  Array<double> symbols{this, "symbols", real({}, "The table, [count, size]; or else it is generated")};
  Param count{this, "count", {.min = 1, .max = 1 << 24, .fallback = 27, .doc = "Rows; row 0 is all zeros"}};
  Param size{this, "size", {.min = 1, .max = longest, .fallback = 1024, .doc = "The length of a row"}};
  Text kind{this,
            "kind",
            {.choices = "real|binary", .fallback = "real", .doc = "Gaussian unit vectors, or 0 and 1"}};
  Real density{this,
               "density",
               {.min = 0,
                .max = 1,
                .optional = true,
                .doc = "Chance that an element is not 0; default 1, or 0.5 if binary"}};
  Flag orthonormal{this, "orthonormal", {.fallback = false, .doc = "Of real rows from 1 on"}};
  Param group{
      this, "group", {.fallback = 0, .doc = "With equal keys above and an equal group, tables are equal"}};
  Text mode{this,
            "mode",
            {.choices = "emit|compare|compare_all",
             .fallback = "emit",
             .doc = "Give a row, or x's similarity to one row or to all"}};
  Param symbol{
      this, "symbol", {.min = 0, .fallback = 0, .doc = "That row; in emit, an operand is added to it"}};
  Text similarity{this,
                  "similarity",
                  {.choices = combinations,
                   .fallback = "xnor",
                   .doc = "Of binary rows: how elements combine before they are summed"}};

  [[nodiscard]] bool is_binary() const { return *kind == "binary"; }
  [[nodiscard]] double chance() const { return density.given() ? *density : is_binary() ? 0.5 : 1; }

  void generate(const Sampler& sampler, std::span<float> table) const {
    std::vector<std::vector<double>> basis;
    for (int row = 1; row < *count; ++row) {
      std::vector<double> vector =
          is_binary() ? std::vector<double>(*size, 1) : gaussian(sampler, row, *size);
      const std::vector<double> lots = uniform(sampler, row, 1, chance() < 1 ? *size : 0);
      for (std::size_t i = 0; i < lots.size(); ++i) vector[i] = lots[i] < chance() ? vector[i] : 0;
      if (!is_binary()) make_unit(vector);
      // A sparse row may lie in the span of the earlier ones, and then gives way to a dense one.
      for (Index retry = 1; *orthonormal && !extend_basis(basis, vector); ++retry)
        vector = gaussian(sampler, row + retry * *count, *size);
      std::ranges::copy(*orthonormal ? basis.back() : vector,
                        table.subspan(std::size_t{1} * row * *size).begin());
    }
  }

  [[nodiscard]] Floats table(const Plan& p) const {
    if (symbols.given()) {
      require_matrix(p, symbols, "[count, size]");
      require_agreement(p, count, symbols.shape()[0], symbols);
      require_agreement(p, size, symbols.shape()[1], symbols);
      warn_unused(p, {&density, &orthonormal, &group}, "on a table that is given");
      return p.hidden(lengths_of(symbols), Lasts::one_step, floats(symbols));
    }
    if (*orthonormal && is_binary())
      p.fail(orthonormal, "only real rows can be orthonormal, and the kind is binary");
    if (*orthonormal && *count - 1 > *size)
      p.fail(orthonormal, "{} rows after row 0 cannot be orthonormal in {} dimensions", *count - 1, *size);
    return p.table(
        internal::fill_in("codebook {} {} {} {} {} {}", *count, *size, *kind, chance(), *orthonormal, *group),
        lengths(*count, *size), std::bind_front(&Codebook::generate, this));
  }

  void plan(const Plan& p) const override {
    const Floats rows = table(p);
    const int length = rows.length(1);
    if (*symbol >= rows.length(0))
      p.fail(symbol, "it is {}, but the table has {} rows, numbered from 0", *symbol, rows.length(0));
    if (similarity.given() && !is_binary())
      p.fail(similarity, "it is only for binary rows, and the kind is real");
    if (*mode == "emit") {
      warn_unused(p, {&similarity}, "in the mode emit");
      const std::vector<Operand> offset =
          p.operands(0, 1, "at most one operand, an offset, in the mode emit");
      if (!offset.empty() && offset[0].size() != 1) p.fail("{}, but an offset has one element", offset[0]);
      p.kernel(kernels, "look_up")
          .cover(length)
          .launch(rows, offset.empty() ? p.hidden({1}) : offset[0], p.field("out", lengths(length)), *symbol,
                  rows.length(0), length);
      return;
    }
    const Operand x = p.operand();
    if (x.size() != length) p.fail("{}, but a symbol has {} elements", x, length);
    const bool is_all = *mode == "compare_all";
    if (is_all) warn_unused(p, {&symbol}, "in the mode compare_all");
    const int first = is_all ? 0 : *symbol;
    const Floats out = p.field("out", lengths(is_all ? rows.length(0) : 1));
    if (!is_binary())
      return primitives::compare<float>(p, Likeness::dot, rows, {length, out.size(), first * length}, x, out);
    p.kernel(kernels, "agree")
        .grid(out.size())
        .launch(rows, x, out, similarity.choice<Combination>(), first, length);
  }
};

struct RandomMap : Operator {
  Array<double> matrix{this, "matrix", real({}, "R, [code, plain]; or else it is generated")};
  Flag decode{this, "decode", {.fallback = false, .doc = "Multiply by R's transpose"}};
  Param size{this, "size", {.min = 1, .max = longest, .fallback = 1024, .doc = "The length of out"}};
  Text mode{this,
            "mode",
            {.choices = "normal|orthonormal|averaged", .fallback = "normal", .doc = "How R is drawn"}};
  Text normalize{this,
                 "normalize",
                 {.choices = "rows|columns", .fallback = "rows", .doc = "Which of R have unit length"}};
  Param group{
      this, "group", {.fallback = 0, .doc = "With equal lengths, keys above and group, maps share R"}};

  void generate(int code, int plain, const Sampler& sampler, std::span<float> out) const {
    const int longer = std::max(code, plain), shorter = std::min(code, plain);
    std::vector<std::vector<double>> vectors;
    for (Index row = 0; std::ssize(vectors) < shorter; ++row) {
      if (*mode == "normal") vectors.push_back(gaussian(sampler, row, longer));
      if (*mode != "normal") extend_basis(vectors, gaussian(sampler, row, longer));
    }
    // Sums of n vectors of a random orthonormal basis are distributed as orthonormal ones, sqrt(n) long.
    for (std::int64_t i = 0; *mode == "averaged" && i < shorter; ++i) {
      const std::int64_t summed = (i + 1) * longer / shorter - i * longer / shorter;
      for (double& value : vectors[i]) value *= std::sqrt(summed);
    }
    const bool by_rows = *normalize == "rows";
    std::vector<double> line(by_rows ? plain : code);
    for (int outer = 0; outer < (by_rows ? code : plain); ++outer) {
      for (std::size_t i = 0; i < line.size(); ++i)
        line[i] = by_rows == (code >= plain) ? vectors[i][outer] : vectors[outer][i];
      make_unit(line);
      for (int i = 0; i < std::ssize(line); ++i)
        out[by_rows ? outer * plain + i : i * plain + outer] = static_cast<float>(line[i]);
    }
  }

  [[nodiscard]] Floats table(const Plan& p, const Operand& x) const {
    if (matrix.given()) {
      require_matrix(p, matrix, "[code, plain]");
      require_agreement(p, size, matrix.shape()[*decode ? 1 : 0], matrix);
      warn_unused(p, {&mode, &normalize, &group}, "on a matrix that is given");
      if (matrix.shape()[*decode ? 0 : 1] != x.shape().size())
        p.fail(matrix, "its shape, [code, plain], is {}, but {} and is {}", matrix.shape(), x,
               *decode ? "the code" : "plain");
      return p.hidden(lengths_of(matrix), Lasts::one_step, floats(matrix));
    }
    const int code = *decode ? x.size() : *size, plain = *decode ? *size : x.size();
    return p.table(internal::fill_in("random_map {} {} {} {} {}", code, plain, *mode, *normalize, *group),
                   lengths(code, plain), std::bind_front(&RandomMap::generate, this, code, plain));
  }

  void plan(const Plan& p) const override {
    const Operand x = p.operand();
    const Floats r = table(p, x);
    const int code = r.length(0), plain = r.length(1);
    const Floats out = p.field("out", lengths(*decode ? plain : code));
    *decode ? primitives::matmul(p, x, r, out, 1, code, plain)
            : primitives::matmul(p, r, x, out, code, plain, 1);
  }
};

}  // namespace

RANVIER_PLUGIN(operation<Bind>("bind", "(a, key, ...): the circular convolution with each key"),
               operation<Unbind>("unbind", "(c, key, ...): what was bound with each key"),
               operation<Codebook>("codebook", "([x]): a fixed table of symbols, to emit or to compare with"),
               operation<RandomMap>("random_map", "(x): a fixed random projection"))
