// Convolutions and dense layers as products of matrices give the bits of `ref`.
#include <algorithm>

#include "support/random_networks.hpp"
#include "support/steps.hpp"

using namespace test;

namespace {

struct Planes {
  int channels, height, width;

  [[nodiscard]] std::uint64_t size() const { return static_cast<std::uint64_t>(channels) * height * width; }
};

// Joins a new population to a source by a kernel of any geometry and width of weights.
Planes add_layer(Network& network, Dice& dice, const std::string& from, const Planes& source,
                 const std::string& to) {
  int groups = dice.pick({1, 1, 2, 3, source.channels});
  if (source.channels % groups != 0) groups = 1;
  const int columns = groups > 3 ? dice.between(1, 2) : dice.pick({4, 7, 16, 20, 32, 70, 144 / groups});
  const std::array taps{dice.between(1, 3), dice.between(1, 4)},
      stride{dice.between(1, 2), dice.between(1, 3)}, dilation{dice.between(1, 2), dice.pick({1, 1, 2})};
  std::array sizes{source.height, source.width}, padding{0, 0};
  for (int axis = 0; axis < 2; ++axis) {
    const int span = (taps[axis] - 1) * dilation[axis] + 1;
    padding[axis] = std::max(dice.between(0, 2), (span - sizes[axis] + 1) / 2);
    sizes[axis] = (sizes[axis] + 2 * padding[axis] - span) / stride[axis] + 1;
  }
  const Planes target{groups * columns, sizes[0], sizes[1]};
  const int bits = dice.pick({3, 8, 8, 9, 16, 20}), most = (1 << (bits - 1)) - 1;
  network.populations[to] = {{"model", "delta_lif"},
                             {"shape", {target.channels, target.height, target.width}},
                             {"leak", 0.3},
                             {"threshold", most / 2}};
  const auto pair = [](const std::array<int, 2>& both) { return Tensor{{2}, {both[0], both[1]}}; };
  const Extents shape{static_cast<std::uint64_t>(target.channels),
                      static_cast<std::uint64_t>(source.channels / groups),
                      static_cast<std::uint64_t>(taps[0]), static_cast<std::uint64_t>(taps[1])};
  network.connections[from + to] = {{"type", "conv2d"},
                                    {"from", from},
                                    {"to", to},
                                    {"groups", groups},
                                    {"weights", dice.tensor(shape, -most - 1, most)},
                                    {"weight_bits", bits},
                                    {"weight_exp", dice.pick({0, 0, 3})},
                                    {"stride", pair(stride)},
                                    {"padding", pair(padding)},
                                    {"dilation", pair(dilation)},
                                    {"delays", dice.pick({0, 0, 2})}};
  network.probes[to] = {{"target", to + ".spikes"}};
  return target;
}

// Rows from silence to all firing, with payloads that grow.
Tensor rising_rows(Dice& dice, std::uint64_t size, bool is_graded, int most) {
  Tensor rows{{0, size}, {}};
  for (const int sparsity : {1'000'000, 50, 1, 7, 2, 1'000'000, 1, 12}) {
    const int reach = !is_graded ? 1 : rows.shape[0] < 3 ? 60 : rows.shape[0] == 4 ? most : 255;
    const Tensor row = dice.tensor({size}, is_graded && rows.shape[0] > 3 ? -reach : 1, reach, sparsity);
    rows.values.insert(rows.values.end(), row.values.begin(), row.values.end());
    ++rows.shape[0];
  }
  return rows;
}

int count_products(const Image& image) {
  const auto compiled =
      compile_for(image, device_name() == "cuda" ? kernels::cuda_target(40, 40'000) : kernels::cpu_target(2));
  return static_cast<int>(
      std::ranges::count(compiled->program.connections, "gemm", &kernels::ConnectionPlan::format));
}

// Returns whether the run ended without an overflow.
bool compare_layers(const Image& image, const Inputs& inputs, std::uint64_t seed,
                    const std::vector<std::string>& members) {
  Session subject = start_divided(image, seed), reference(Device("ref"), image);
  Recordings found, expected;
  const std::string failure = refusal([&] { expected = reference.step(11, inputs); });
  CHECK(refusal([&] { found = subject.step(11, inputs); }) == failure);
  for (const auto& [name, recording] : expected) CHECK_MESSAGE(found.at(name).data == recording.data, name);
  for (const std::string& member : members)
    CHECK_MESSAGE(subject.get(member) == reference.get(member), member);
  return !expected.empty();
}

}  // namespace

TEST_SUITE_BEGIN("gemm");

TEST_CASE("random layers: odd sizes, strides, groups, widths of weights and payloads, and any activity") {
  int products = 0, runs = 0, finished = 0;
  for (const std::uint64_t seed : seeds_from(0, seed_count(6))) {
    CAPTURE(seed);
    Dice dice(seed);
    const bool is_graded = seed % 2 == 1, wraps = seed % 4 == 3;
    Network network = parse(wraps ? "overflow = 'wrap'" : "");
    const Planes input{dice.pick({3, 6, 16, 36, 64}), dice.between(1, 17), dice.between(3, 17)};
    network.inputs["a"] = {{"shape", {input.channels, input.height, input.width}}, {"graded", is_graded}};
    const Planes last = add_layer(network, dice, "b", add_layer(network, dice, "a", input, "b"), "c");
    const auto readouts = static_cast<std::uint64_t>(dice.pick({11, 32, 45}));
    network.populations["d"] = {{"model", "delta_lif"},
                                {"shape", {static_cast<int>(readouts)}},
                                {"leak", 0.1},
                                {"threshold", 1 << 30}};
    network.connections["cd"] = {{"type", "linear"},
                                 {"from", "c"},
                                 {"to", "d"},
                                 {"weight_bits", 8},
                                 {"weights", dice.tensor({readouts, last.size()}, -128, 127)}};
    // The first keeps its target's channels first, and the second puts its sums into the program's ring.
    if (seed % 3 == 1)
      network.connections["plastic"] = {{"type", "stdp"}, {"from", "d"}, {"to", "b"}, {"weights", 3}};
    if (seed % 3 == 2)
      network.connections["skip"] = {
          {"type", "random"}, {"from", "a"}, {"to", "c"}, {"probability", 0.002}, {"weights", 3}};
    const Image image = build(network);
    const int most = wraps || seed % 8 == 5 ? INT32_MAX : 300;
    finished += compare_layers(image, {{"a", rising_rows(dice, input.size(), is_graded, most)}}, seed,
                               {"b.v", "c.v", "d.v"})
                    ? 1
                    : 0;
    products += count_products(image);
    ++runs;
  }
  CHECK(products >= runs);
  CHECK(2 * finished >= runs);
}

TEST_CASE("a large layer into a dense one, a kernel with its channels last, and writes of their weights") {
  Network network = parse(R"(
    inputs.a = {shape = [24, 22, 16]}
    populations.b = {model = "delta_lif", shape = [24, 22, 20], leak = 0.3, threshold = 200}
    populations.d = {model = "delta_lif", shape = [13], leak = 0.1, threshold = 2000000000}
    connections.ab = {type = "conv", from = "a", to = "b", padding = 1}
    connections.bd = {type = "linear", from = "b", to = "d", weight_bits = 8})");
  Dice dice(1);
  const Extents kernel{20, 3, 3, 16}, matrix{13, std::uint64_t{24} * 22 * 20};
  network.connections["ab"]["weights"] = dice.tensor(kernel, -128, 127);
  network.connections["bd"]["weights"] = dice.tensor(matrix, -128, 127);
  const Image image = build(network, small_cores(1000));
  CHECK(count_products(image) == 2);
  const Inputs inputs{{"a", rising_rows(dice, std::uint64_t{24} * 22 * 16, false, 1)}};
  Session subject = start_divided(image, 2), reference(Device("ref"), image);
  const Tensor rows = dice.tensor({2, matrix[1]}, -128, 127);
  const Checkpoint other = Session(Device("ref"), image).checkpoint();
  for (int round = 0; round < 3; ++round) {
    for (Session* session : {&subject, &reference}) {
      session->step(9, inputs);
      if (round == 0) session->set("bd.weights", rows, RowRange{5, 2});
      if (round == 0) session->set("ab.weights", {{}, {-7}});
    }
    for (const char* member : {"b.v", "d.v"})
      CHECK_MESSAGE(subject.get(member) == reference.get(member), member);
    for (const char* name : {"ab", "bd"}) CHECK_MESSAGE(subject.synmem(name) == reference.synmem(name), name);
    for (Session* session : {&subject, &reference}) {
      if (round == 1) session->restore(other);
    }
  }
  CHECK(std::ranges::max(reference.get("d.v").values) > 0);
}

TEST_SUITE_END();
