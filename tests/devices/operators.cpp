// What the conformance cases leave out of the operators: generated contents, every length, refusals and the
// factory.
#include "support/operators.hpp"

#include <algorithm>
#include <numeric>

using namespace test;

namespace {

using Vectors = std::vector<Floats>;

double dot_of(const Floats& a, const Floats& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double distance_of(const Floats& a, const Floats& b) {
  REQUIRE(a.size() == b.size());
  return std::sqrt(std::inner_product(a.begin(), a.end(), b.begin(), 0.0, std::plus(),
                                      [](double x, double y) { return (x - y) * (x - y); }));
}

// The largest difference between the products of vectors and those of orthonormal ones.
double skew_of(const Vectors& vectors) {
  double worst = 0;
  for (const Floats& a : vectors) {
    for (const Floats& b : vectors) worst = std::max(worst, std::abs(dot_of(a, b) - (&a == &b ? 1 : 0)));
  }
  return worst;
}

Vectors outputs_for(Network network, const Tensor& rows) {
  add_real_input(network, "x", {rows.shape[1]});
  network.operators.begin()->second["from"] = {"x"};
  network.probes["p"] = {{"target", network.operators.begin()->first + ".out"}};
  const Floats all = start(build(network)).step(rows.shape[0], {{"x", rows}}).at("p").data.reals;
  Vectors outputs;
  const std::ptrdiff_t each = std::ssize(all) / static_cast<int>(rows.shape[0]);
  for (auto row = all.begin(); row != all.end(); row += each) outputs.emplace_back(row, row + each);
  return outputs;
}

Vectors code_book(const std::string& keys, unsigned count, const char* name = "o", int seed = 0) {
  Tensor offsets{{count, 1}, std::vector<int>(count)};
  std::iota(offsets.values.begin(), offsets.values.end(), 0);
  return outputs_for(parse(fmt::format("seed = {}\noperators.{} = {{op = 'codebook', count = {}, {}}}", seed,
                                       name, count, keys)),
                     offsets);
}

// What a map makes of each axis: the columns of R, or when decoding its rows.
Vectors images_of_axes(const std::string& keys, unsigned length) {
  Tensor axes{{length, length}, std::vector<int>(std::size_t{length} * length)};
  for (unsigned i = 0; i < length; ++i) axes.values[i * length + i] = 1;
  return outputs_for(parse("operators.o = {op = 'random_map', " + keys + "}"), axes);
}

// The mean and the kurtosis of all elements, once their variance is 1.
void check_gaussian(const Vectors& vectors) {
  double count = 0, sum = 0, squares = 0, fourths = 0;
  for (const Floats& vector : vectors) {
    for (const double x : vector) {
      count += 1;
      sum += x;
      squares += x * x;
      fourths += x * x * x * x;
    }
  }
  CHECK(std::abs(sum) / std::sqrt(squares) < 4);
  CHECK(fourths * count / (squares * squares) == doctest::Approx(3).epsilon(0.05));
}

Floats convolved(const Floats& a, const Floats& key, bool is_involuted) {
  const std::size_t n = a.size();
  Floats out(n);
  for (std::size_t i = 0; i < n; ++i) {
    double sum = 0;
    for (std::size_t j = 0; j < n; ++j) sum += double{a[j]} * key[(is_involuted ? n + j - i : n + i - j) % n];
    out[i] = static_cast<float>(sum);
  }
  return out;
}

}  // namespace

TEST_SUITE_BEGIN("operators");

TEST_CASE("binding is the circular convolution at every length") {
  Dice dice(1);
  for (const std::uint64_t n :
       {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 20, 25, 28, 30, 60, 97, 128, 194, 360, 388, 1021}) {
    CAPTURE(n);
    const Tensor a = random_reals(dice, {n}), b = random_reals(dice, {n}), c = random_reals(dice, {n});
    const Floats bound = convolved(a.reals, b.reals, false);
    const double slack = 2e-6 * static_cast<double>(n);
    CHECK(distance_of(result_of("op = 'bind'", {a, b}), bound) < slack);
    CHECK(distance_of(result_of("op = 'unbind'", {a, b}), convolved(a.reals, b.reals, true)) < slack);
    CHECK(distance_of(result_of("op = 'bind'", {a, b, c}), convolved(bound, c.reals, false)) <
          slack * std::sqrt(n));
    CHECK(distance_of(result_of("op = 'unbind', exact = true", {{{n}, {}, bound}, b}), a.reals) <
          100 * slack);
  }
}

TEST_CASE("generated code books are as stated, and follow from the seed and their keys alone") {
  Vectors real = code_book("size = 512", 40);
  CHECK(real == code_book("size = 512", 40, "renamed"));
  CHECK(real != code_book("size = 512", 40, "o", 1));
  CHECK(real != code_book("size = 512, group = 1", 40));
  CHECK(real[0] == Floats(512));
  real.erase(real.begin());
  check_gaussian(real);
  for (const Floats& row : real) CHECK(dot_of(row, row) == doctest::Approx(1));
  CHECK(skew_of(real) > 0.05);
  CHECK(skew_of(real) < 0.22);  // five deviations

  for (const char* keys :
       {"size = 16, orthonormal = true", "size = 16, orthonormal = true, density = 0.05"}) {
    const Vectors basis = code_book(keys, 17);
    CHECK(skew_of({basis.begin() + 1, basis.end()}) < 1e-5);
  }
  for (const auto& [keys, share] : {std::pair{"kind = 'binary'", 0.5},
                                    {"kind = 'binary', density = 0.1", 0.1},
                                    {"density = 0.25", 0.25}}) {
    const Floats row = code_book(fmt::format("size = 20000, {}", keys), 2)[1];
    const auto filled = static_cast<double>(20000 - std::ranges::count(row, 0));
    CHECK(std::abs(filled / 20000 - share) < 0.015);
    CHECK(dot_of(row, row) == doctest::Approx(*keys == 'k' ? filled : 1));
  }
}

TEST_CASE("an encoder and a decoder share a generated map, which is as stated") {
  for (const char* mode : {"normal", "orthonormal", "averaged"}) {
    for (const auto& [code, plain] : {std::pair{50U, 12U}, {12U, 50U}}) {
      CAPTURE(mode);
      const Vectors columns = images_of_axes(fmt::format("mode = '{}', size = {}", mode, code), plain);
      const Vectors rows =
          images_of_axes(fmt::format("mode = '{}', size = {}, decode = true", mode, plain), code);
      for (unsigned i = 0; i < code * plain; ++i)
        REQUIRE(rows[i / plain][i % plain] == columns[i % plain][i / plain]);
      for (const Floats& row : rows) CHECK(dot_of(row, row) == doctest::Approx(1));
      if (code < plain) CHECK((skew_of(rows) < 1e-5) == (*mode != 'n'));
    }
  }
  CHECK(skew_of(images_of_axes("mode = 'orthonormal', normalize = 'columns', size = 50", 12)) < 1e-5);
  check_gaussian(images_of_axes("normalize = 'columns', size = 1024", 20));
  CHECK(images_of_axes("size = 4", 3) != images_of_axes("size = 4, group = 1", 3));
}

TEST_CASE("drawn centroids and memories follow from the seed and the name") {
  const auto drawn = [](const char* name, const char* keys, int seed) {
    const Network network = parse(fmt::format(
        "seed = {}\ninputs.x = {{shape = [8, 8], real = true}}\noperators.{} = {{{}}}", seed, name, keys));
    return start(build(network)).get(name + std::string(".out")).reals;
  };
  const char* centroids =
      "op = 'kmeans', from = ['x'], clusters = 4000, init_min = [-2, 10], init_max = [2, 11]";
  const char* memory = "op = 'hash_memory', from = ['x', 'x'], size = 20000, random_init = true";
  for (const char* keys : {centroids, memory}) {
    CHECK(drawn("o", keys, 0) == drawn("o", keys, 0));
    CHECK(drawn("o", keys, 0) != drawn("p", keys, 0));
    CHECK(drawn("o", keys, 0) != drawn("o", keys, 1));
  }
  const Floats cells = drawn("o", memory, 0), places = drawn("o", centroids, 0);
  CHECK(dot_of(cells, cells) == doctest::Approx(1));
  check_gaussian({cells});
  std::array<int, 16> boxes{};
  for (std::size_t i = 0; i < places.size(); i += 2)
    ++boxes.at(static_cast<int>(4 * std::floor(places[i] + 2) + std::floor(4 * (places[i + 1] - 10))));
  for (const int count : boxes) CHECK(std::abs(count - 250) < 65);
}

TEST_CASE("products and transposes cover shapes that are large, long or flat") {
  Dice dice(2);
  for (const auto& [m, k, n] : {std::array{1U, 1U, 1U},
                                {300U, 5U, 70U},
                                {3U, 5000U, 2U},
                                {1100U, 3U, 1U},
                                {13U, 77U, 1U},
                                {1U, 33U, 1100U}}) {
    const Tensor a = random_reals(dice, {m, k}), b = random_reals(dice, {k, n});
    std::vector<double> product(std::size_t{m} * n);
    Floats turned(a.reals.size());
    for (unsigned i = 0; i < m * k; ++i) {
      turned[i % k * m + i / k] = a.reals[i];
      for (unsigned j = 0; j < n; ++j) product[i / k * n + j] += double{a.reals[i]} * b.reals[i % k * n + j];
    }
    CHECK(distance_of(result_of("op = 'matmul'", {a, b}), {product.begin(), product.end()}) < 1e-4);
    CHECK(result_of("op = 'factory_user'", {a}) == turned);
  }
}

TEST_CASE("a working memory finds a slot whose number is above the descriptor's length") {
  Network network =
      parse("operators.o = {op = 'working_memory', from = ['x', 'x'], capacity = 300, learn = false}");
  RealTensor circle{{300, 2}, {}};
  for (int i = 0; i < 300; ++i)
    circle.values.insert(circle.values.end(), {std::cos(i / 50.0), std::sin(i / 50.0)});
  network.operators["o"]["descriptors"] = network.operators["o"]["positions"] = circle;
  add_real_input(network, "x", {2});
  Session session = start(build(network));
  session.step(1, {{"x", {{2}, {}, {std::cos(290 / 50.0F), std::sin(290 / 50.0F)}}}});
  CHECK(session.get("o.slot").reals == Floats{290});
}

TEST_CASE("the factory reduces ints and complex numbers, and gives each handle its own geometry") {
  const Tensor x{{8}, {}, {9, 4, -2, 3, 7, -5, -2, 1}};
  const Session ints = operate("op = 'factory_user', use = 'ints'", {x});
  CHECK(ints.get("o.out").reals == Floats{2, 3});
  CHECK(ints.get("o.least").reals == Floats{2, 0});
  CHECK(ints.get("o.dot").reals == Floats{-466, -132});
  const Session complex = operate("op = 'factory_user', use = 'complex'", {x});
  CHECK(complex.get("o.out").reals == Floats{12, 3});
  CHECK(complex.get("o.dot").reals == Floats{189, 0});
  CHECK(result_of("op = 'factory_user', use = 'geometry'", {x}) == Floats{2, 1});
}

TEST_CASE("a repeat ends with the round that closes its gate, or with the last") {
  for (const char* use : {"repeats", "repeats a product"}) {
    Session session = operate(fmt::format("op = 'factory_user', use = '{}'", use), {{{1}, {1}}});
    for (const int rounds : {3, 1, 4, 5, 8, 9, 39, 42, 43, 50}) {
      session.step(1, {{"a", {{1}, {rounds}}}});
      CHECK(session.get("o.out").reals[0] == std::min(rounds, 43));
      CHECK(session.get("o.grown").reals[0] == std::min(rounds, 43) + 1);
    }
  }
}

TEST_CASE("a module that a GPU cannot compile is refused there, with the compiler's words") {
  for (const auto& [use, cause] : {std::pair{"sourceless", "KERNELS"}, {"faulty", "no_such_function"}}) {
    const std::string keys = fmt::format("op = 'factory_user', use = '{}'", use);
    if (device_name() != "cuda") CHECK(result_of(keys, {{{1}, {0}}}) == Floats{1, 0});
    if (device_name() == "cuda")
      check_mentions(refusal([&] { operate(keys, {{{1}, {0}}}); }), {"operators.o", "factory_user", cause});
  }
}

TEST_CASE("reductions, winners and scatters are right for arrays longer than a team") {
  Dice dice(3);
  const Tensor x = dice.tensor({20'011}, -40, 40), places = dice.tensor({20'011}, -1, 3000);
  const std::vector<int>& all = x.values;
  CHECK(result_of("op = 'reduce'", {x})[0] == std::accumulate(all.begin(), all.end(), 0));
  CHECK(result_of("op = 'reduce', mode = 'argmax'", {x})[0] == std::ranges::max_element(all) - all.begin());
  CHECK(result_of("op = 'reduce', mode = 'argmin'", {x})[0] == std::ranges::min_element(all) - all.begin());
  std::vector<int> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int i) { return std::pair(all[i], -i); });
  Floats winners(all.size()), cells(3000), tenfold;
  for (int i = 0; i < 700; ++i) winners[order[i]] = 1;
  CHECK(result_of("op = 'quantize', mode = 'top_k', k = 700", {x}) == winners);
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (places.values[i] >= 0 && places.values[i] < 3000)
      cells[places.values[i]] = static_cast<float>(all[i]);
    tenfold.push_back(10.0F * static_cast<float>(all[i]));
  }
  CHECK(result_of("op = 'hash_memory', mode = 'replace', size = 3000, symbol_size = 1", {x, places}) ==
        cells);
  CHECK(result_of("op = 'combine'", std::vector(10, x)) == tenfold);
}

TEST_CASE("k-means finds what a plain loop finds, with weights and a ragged last run") {
  constexpr unsigned count = 1400;
  unsigned dimensions = 3, clusters = 11;
  SUBCASE("with a few numbers") {}
  SUBCASE("with more than a thread takes at once") { dimensions = 8, clusters = 35; }
  Dice dice(4);
  const Tensor points = random_reals(dice, {count, dimensions}), weights = random_reals(dice, {count});
  const std::string keys =
      fmt::format("op = 'kmeans', data = 'points', clusters = {}, init_min = -1, iterations = ", clusters);
  const Floats before = result_of(keys + "2", {points, weights});
  const Session after = operate(keys + "3", {points, weights});
  Floats labels, centroids = before;
  std::vector<double> sums(std::size_t{clusters} * dimensions), totals(clusters);
  for (unsigned point = 0; point < count; ++point) {
    const auto own = points.reals.begin() + point * dimensions;
    std::vector<double> distances;
    for (auto centre = before.begin(); centre != before.end(); centre += dimensions)
      distances.push_back(distance_of({own, own + dimensions}, {centre, centre + dimensions}));
    const auto label = std::ranges::min_element(distances) - distances.begin();
    const double weight = std::max(weights.reals[point], 0.0F);
    labels.push_back(static_cast<float>(label));
    totals[label] += weight;
    for (unsigned axis = 0; axis < dimensions; ++axis) sums[label * dimensions + axis] += weight * own[axis];
  }
  for (unsigned i = 0; i < sums.size(); ++i) {
    if (totals[i / dimensions] > 0) centroids[i] = static_cast<float>(sums[i] / totals[i / dimensions]);
  }
  CHECK(after.get("o.labels").reals == labels);
  CHECK(distance_of(after.get("o.out").reals, centroids) < 1e-5);
}

TEST_CASE("operators that are launched together keep their own operands") {
  Dice dice(5);
  Network network;
  Inputs inputs;
  const Tensor key = inputs["key"] = random_reals(dice, {60});
  add_real_input(network, "key", {60});
  for (int i = 0; i < 40; ++i) {
    const std::string x = fmt::format("x{}", i);
    add_real_input(network, x, {60});
    inputs[x] = random_reals(dice, {60});
    network.operators[x + "_bound"] = {{"op", "bind"}, {"from", Names{x, "key"}}};
    if (i % 7 == 0) network.operators[x + "_between"] = {{"op", "polynomial"}, {"from", Names{x}}};
    network.operators[x + "_scaled"] = {{"op", "polynomial"}, {"from", Names{x + "_bound"}}, {"a1", i}};
  }
  Session session = start(build(network));
  session.step(1, inputs);
  for (int i = 0; i < 40; ++i) {
    Floats expected = convolved(inputs.at(fmt::format("x{}", i)).reals, key.reals, false);
    for (float& value : expected) value *= static_cast<float>(i);
    CHECK(distance_of(session.get(fmt::format("x{}_scaled.out", i)).reals, expected) < 1e-3);
  }
}

TEST_CASE("a table is made once for all its users, and freed with the last") {
  const auto user = [] { return operate("op = 'factory_user', use = 'table'", {{{1}, {0}}}); };
  const auto made = [](const Session& session) { return session.get("o.out").reals[0]; };
  std::optional<Session> first = user();
  const float before = made(*first);
  CHECK(made(user()) == before);
  first.reset();
  CHECK(made(user()) == before + 1);
}

TEST_CASE("a plugin's misuse of the factory is reported with its name") {
  for (const auto& [use, cause] : {std::pair{"wrong handle", "'count' with no geometry"},
                                   {"no module", "no module 'Primitives'"},
                                   {"no entry", "'mine' has no kernel 'Count'"},
                                   {"wrong type", "another type"},
                                   {"writes operand", "is not const"},
                                   {"in place", "into itself"},
                                   {"no out", "no field 'out'"}}) {
    const std::string keys = fmt::format("op = 'factory_user', use = '{}'", use);
    check_mentions(refusal([&] { operate(keys, {{{1}, {0}}}); }), {"operators.o", cause});
  }
}

TEST_CASE("what cannot be computed is refused when it is compiled, with the names and numbers") {
  const std::string inputs = R"(
    inputs.one = {shape = [1], real = true}
    inputs.u = {shape = [4], real = true}
    inputs.v = {shape = [5], real = true}
    inputs.m = {shape = [2, 3], real = true}
    populations.p = {model = "lif", shape = [4]}
  )";
  const auto refused = [&](const std::string& text) { return refusal([&] { build(parse(inputs + text)); }); };
  for (const auto& [keys, first, second] : std::initializer_list<std::array<const char*, 3>>{
           {"'combine', from = ['u', 'v']", "'u' has shape [4]", "'v' has shape [5]"},
           {"'combine', from = ['u']", "two or more", "has 1"},
           {"'combine', from = ['u', 'u', 'u'], mode = 'mod'", "two operands", "has 3"},
           {"'constant', values = [1], from = ['u']", "no operands", "has 1"},
           {"'dot', from = ['u', 'm']", "[4]", "[2, 3]"},
           {"'matmul', from = ['m', 'u']", "[2, 3]", "[4]"},
           {"'scatter_add', from = ['m', 'u', 'v']", "[4]", "[5]"},
           {"'bind', from = ['u', 'v']", "[m, 4]", "'v' has shape [5]"},
           {"'unbind', from = ['m', 'm']", "'m' has shape [2, 3]", "a vector"},
           {"'codebook', count = 6, size = 4, orthonormal = true", "5 rows", "4 dimensions"},
           {"'codebook', kind = 'binary', orthonormal = true", "orthonormal", "binary"},
           {"'codebook', symbol = 27", "symbol", "27 rows"},
           {"'codebook', from = ['u'], mode = 'compare'", "[4]", "1024"},
           {"'codebook', from = ['u']", "[4]", "one element"},
           {"'random_map', from = ['u'], matrix = [[1, 2, 3]]", "[1, 3]", "[4]"},
           {"'hash_memory', from = ['u', 'u'], symbol_size = 3", "is 3", "[4]"},
           {"'hash_memory', from = ['u', 'u'], symbol_size = 4, initial = [1, 2]", "[2]", "2048"},
           {"'kmeans', from = ['u']", "[4]", "[H, W]"},
           {"'kmeans', from = ['m'], iterations = 0", "iterations", "0"},
           {"'kmeans', from = ['m', 'u'], data = 'points'", "[2, 3]", "[4]"},
           {"'kmeans', from = ['m'], centroids = [[1, 2, 3]]", "[1, 3]", "2 dimensions"},
           {"'working_memory', from = ['u', 'one']", "'one' has shape [1]", "x and y"},
           {"'working_memory', from = ['u', 'v'], descriptors = [[1, 2, 3, 4]]", "positions", "both"},
           {"'focus', from = ['u']", "[4]", "[H, W]"},
           {"'quantize', from = ['u'], mode = 'top_k'", "top_k", "'k'"},
           {"'quantize', from = ['u'], bits = 25", "25", "24"},
           {"'polynomial', from = ['u'], a4 = 1", "a4", "not known"},
           {"'polynomial', from = ['w']", "from", "'w'"},
           {"'polynomial', from = ['p.v']", "'p'", "spikes"},
           {"'polynomial', from = ['o']", "cycle", "o, o"},
           {"'polynomials', from = ['u']", "'polynomials'", "'polynomial'"}}) {
    check_mentions(refused(fmt::format("operators.o = {{op = {}}}", keys)),
                   {"net.toml", "operators.o", first, second});
  }
  check_mentions(
      refused(
          "operators.a = {op = 'concat', from = ['u', 'b']}\noperators.b = {op = 'reduce', from = ['a']}"),
      {"cycle", "a, b, a"});
  for (const char* source : {"u", "o"}) {
    check_mentions(refused(fmt::format("operators.o = {{op = 'concat', from = ['u']}}\nconnections.c = "
                                       "{{type = 'dense', from = '{}', to = 'p', weights = 1}}",
                                       source)),
                   {"connections.c.from", "quantize"});
  }
}
