#include "support/special_shapes.hpp"

#include <fmt/format.h>

namespace test {
namespace {

void probe_spikes(Network& network, const std::string& population) {
  network.probes[population] = {{"target", population + ".spikes"}, {"format", "events"}};
}

// A probe of a variable has the host observe every step, so only some networks get one.
void may_probe(Network& network, Dice& dice, std::initializer_list<const char*> targets) {
  if (dice.one_in(3))
    network.probes["now_and_then"] = {{"target", dice.pick(targets)}, {"every", dice.between(1, 3)}};
}

// All sources together could overflow a DA. Its sums are usually small, at times large, and at last too
// large. A CPU watches them only if a neuron has few inputs.
template <int FanIn>
Network hubs(Dice& dice) {
  Network network =
      parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [7000], probability = {0}}}
    populations.b = {{model = "exp_lif", shape = [{1}], tau_s = 2}}
    connections.many = {{type = "random", from = "a", to = "b", probability = {4}, weights = [-{5}, {5}], delays = {2}}}
    populations.rare = {{model = "poisson", shape = [3], probability = 0.02}}
    connections.huge = {{type = "random", from = "rare", to = "b", probability = 0.02, weights = [-{3}, {3}], delays = {2}}}
    connections.drive = {{type = "poisson_drive", to = "b", mean = 0.5, weight = 90000}})",
                        dice.pick({0.0003, 0.003}), dice.between(100, 700), dice.pick({0, 3, 3, 17}),
                        dice.pick({300'000'000, 2'000'000'000}), FanIn / 7000.0, 6'300'000'000 / FanIn));
  probe_spikes(network, "b");
  may_probe(network, dice, {"b.v"});
  return network;
}

// A DA that has no carries, but whose sums could come so near to overflow that no step is safe. Rare large
// sums add up in a current that hardly decays.
Network nearly_full(Dice& dice) {
  Network network = parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [2], probability = 0.04}}
    populations.b = {{model = "exp_lif", shape = [{0}], tau_s = {1}}}
    connections.huge = {{type = "random", from = "a", to = "b", probability = 0.05, weights = [-1000000000, 1000000000]}}
    connections.drive = {{type = "poisson_drive", to = "b", mean = 0.5, weight = 90000}})",
                                      dice.between(100, 700), dice.pick({0.3, 50.0})));
  probe_spikes(network, "b");
  return network;
}

// Its state creeps to its limit, in steps between which the workers do not meet.
Network creeping(Dice& dice) {
  Network network =
      parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [6500], probability = 0.05}}
    populations.b = {{model = "cuba_lif", shape = [{}], tau_i = 1000}}
    connections.down = {{type = "random", from = "a", to = "b.inhibition", probability = 0.002, weights = -{}, delays = {}}})",
                        dice.between(100, 2000), dice.pick({100'000, 3'000'000}), dice.between(1, 9)));
  probe_spikes(network, "a");
  return network;
}

// Convolutions whose tiles are often whole runs of positions.
Network layers(Dice& dice) {
  const int side = dice.pick({16, 32, 8, 12});
  Network network = parse(
      fmt::format("populations.l0 = {{model = 'poisson', shape = [8, {0}, {0}], probability = 0.1}}", side));
  int channels = 8, size = side;
  for (int i = 1; i <= 3; ++i) {
    const int next = size <= 16 && i > 1 && dice.one_in(2) ? 128 : dice.pick({32, 32, 64, 20}),
              stride = i == 1 ? 1 : dice.between(1, 2), bits = dice.pick({8, 8, 12});
    const std::string name = fmt::format("l{}", i);
    size /= stride;
    // Without a leak, v is checked for overflow.
    network.populations[name] = {{"model", "delta_lif"},
                                 {"shape", {next, size, size}},
                                 {"leak", dice.pick({0.0, 0.3})},
                                 {"threshold", 4 << bits}};
    const Extents kernel{static_cast<std::uint64_t>(next), static_cast<std::uint64_t>(channels), 3, 3};
    network.connections["to_" + name] = {
        {"type", "conv2d"},
        {"from", fmt::format("l{}", i - 1)},
        {"to", name},
        {"stride", stride},
        {"padding", 1},
        {"weight_bits", bits},
        {"weight_exp", dice.pick({0, 2, 22 - bits})},
        {"weights", dice.tensor(kernel, -(1 << (bits - 1)), (1 << (bits - 1)) - 1)}};
    channels = next;
  }
  if (dice.one_in(3))
    network.connections["drive"] = {{"type", "poisson_drive"}, {"to", "l2"}, {"mean", 0.2}, {"weight", 50}};
  if (dice.one_in(3))
    network.connections["back"] = {
        {"type", "random"}, {"from", "l2"}, {"to", "l3"}, {"probability", 0.0005}, {"weights", 30}};
  probe_spikes(network, dice.pick({"l1", "l3"}));
  may_probe(network, dice, {"l1.v", "l3.v", "l2.spikes"});
  return network;
}

// A convolution with long patches, which a GPU's warps share in even or uneven parts.
Network deep_layer(Dice& dice) {
  const int sources = dice.pick({96, 64, 150}), targets = dice.pick({32, 40}), side = dice.pick({8, 6, 13}),
            taps = dice.pick({3, 5, 7}), stride = side == 13 ? 2 : 1, bits = dice.pick({16, 16, 8});
  Network network =
      parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [{0}, {2}, {2}], probability = 0.1}}
    populations.b = {{model = "delta_lif", shape = [{1}, {3}, {3}], leak = 0.3, threshold = {4}}}
    connections.c = {{type = "conv2d", from = "a", to = "b", stride = {5}, padding = {6}, weight_bits = {7}}})",
                        sources, targets, side, (side - 1) / stride + 1, 4 << bits, stride, taps / 2, bits));
  const auto extent = [](int size) { return static_cast<std::uint64_t>(size); };
  network.connections["c"]["weights"] =
      dice.tensor({extent(targets), extent(sources), extent(taps), extent(taps)}, -(1 << (bits - 1)),
                  (1 << (bits - 1)) - 1);
  probe_spikes(network, "b");
  return network;
}

// More neurons fire at once than a CPU's list of columns holds, and their columns are long or short.
Network volleys(Dice& dice) {
  const int fan_in = dice.pick({150, 5});
  Network network = parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [400], probability = 0.1}}
    populations.b = {{model = "delta_lif", shape = [{0}], leak = 0, threshold = {1}, v_high = {1}}}
    connections.c = {{type = "stdp", from = "a", to = "b", probability = {2}, weights = [0, 32768]}})",
                                      dice.between(2500, 3000), 1500 * fan_in, fan_in / 400.0));
  probe_spikes(network, "b");
  return network;
}

// Sparse STDP within a population, whose columns may be longer than a block.
template <int Least, int Most>
Network plastic_loop(Dice& dice) {
  const int size = dice.between(Least, Most);
  Network network = parse(fmt::format(R"(
    populations.a = {{model = "delta_lif", shape = [{0}], leak = 0.05, threshold = 200000, v_high = 200000}}
    populations.b = {{model = "delta_lif", shape = [70], leak = 0.05, threshold = 400000, v_high = 400000}}
    connections.drive = {{type = "poisson_drive", to = "a", mean = 0.3, weight = {1}}}
    connections.loop = {{type = "stdp", from = "a", to = "a", probability = {2}, weights = [0, 9000]}}
    connections.out = {{type = "stdp", from = "a", to = "b", probability = 0.3, weights = [0, 9000]}})",
                                      size, dice.pick({30'000, 90'000}), 12.0 / size));
  probe_spikes(network, "b");
  may_probe(network, dice, {"a.v", "loop.x"});
  return network;
}

// Izhikevich's rule, which learns by time of arrival.
Network arrivals(Dice& dice) {
  const auto count = static_cast<std::uint64_t>(dice.pick({300, 9000}));
  const int sources = dice.pick({40, 5000});
  Network network = parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [{}], probability = {}}}
    populations.b = {{model = "spnet", shape = [150], a = 0.02, d = 8}}
    connections.drive = {{type = "poisson_drive", to = "b", mean = 0.1, weight = 81920}}
    connections.c = {{type = "spnet_stdp", from = "a", to = "b"}})",
                                      sources, dice.pick({0.01, 0.05})));
  network.connections["c"]["pre"] = dice.tensor({count}, 0, sources - 1);
  network.connections["c"]["post"] = dice.tensor({count}, 0, 149);
  network.connections["c"]["delays"] = dice.tensor({count}, 0, 19);
  probe_spikes(network, "b");
  return network;
}

// Every synapse learns in every step, so a GPU cuts the target into narrow tiles.
Network tags(Dice& dice) {
  return parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [{}], probability = 0.1}}
    populations.b = {{model = "dopamine_lif", shape = [{}], threshold = 1000000}}
    connections.c = {{type = "three_factor", from = "a", to = "b"}}
    connections.reward = {{type = "random", from = "b", to = "b.release", probability = 0.05, weights = 900}}
    probes.bits = {{target = "b.spikes", every = {}}})",
                           dice.between(30, 150), 32 * dice.between(1, 27), dice.between(1, 2)));
}

// A full matrix that learns from a large source, which each block of a GPU computes. A block keeps all its
// rows, some or none.
Network plastic_matrix(Dice& dice) {
  const int sources = dice.pick({2100, 4096, 5003});
  Network network = parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [{0}], probability = 0.03}}
    populations.b = {{model = "delta_lif", shape = [{1}], leak = 0.05, threshold = {2}, v_high = {2}}}
    connections.c = {{type = "stdp", from = "a", to = "b", weights = [0, 32768]}})",
                                      sources, dice.between(40, 130), 5000 * sources));
  probe_spikes(network, dice.pick({"a", "b"}));
  may_probe(network, dice, {"b.v", "c.x"});
  return network;
}

// A matrix with so many sources that a GPU adds only the rows of those that fired.
Network long_readout(Dice& dice) {
  const int channels = dice.pick({33, 9, 70}), targets = dice.pick({10, 20, 45}),
            bits = dice.pick({8, 13, 20});
  Network network = parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [{0}, 31, 31], probability = {1}}}
    populations.b = {{model = "delta_lif", shape = [{2}], leak = 0.5, threshold = {3}}}
    connections.c = {{type = "linear", from = "a", to = "b", weight_bits = {4}}})",
                                      channels, dice.pick({0.08, 0.002, 1.0}), targets, 8 << bits, bits));
  network.connections["c"]["weights"] =
      dice.tensor({static_cast<std::uint64_t>(targets), std::uint64_t{31} * 31 * channels},
                  -(1 << (bits - 1)), (1 << (bits - 1)) - 1);
  probe_spikes(network, "b");
  return network;
}

// Bursts of more spikes than the head of a queue holds, with payloads.
Network bursts(Dice& dice) {
  Network network =
      parse(fmt::format(R"(
    populations.a = {{model = "poisson", shape = [{0}], probability = {1}}}
    populations.b = {{model = "graded_vec", shape = [300], vth = 20}}
    populations.c = {{model = "cuba_lif", shape = [1500]}}
    connections.ab = {{type = "random", from = "a", to = "b", probability = 0.02, weights = [0, 30], delays = {2}}}
    connections.bc = {{type = "random", from = "b", to = "c", probability = 0.02, weights = [0, 3000], delays = {2}}})",
                        dice.between(400, 2000), dice.pick({0.005, 0.05, 0.6}), dice.pick({0, 2})));
  probe_spikes(network, "b");
  probe_spikes(network, "c");
  return network;
}

// Too many stages to inline, of which some learn.
Network areas(Dice& dice) {
  std::string text;
  const int count = dice.between(25, 60), delay = dice.pick({0, 2});
  const bool learns = dice.one_in(2);
  for (int i = 0; i < count; ++i) {
    text += fmt::format(R"(
      populations.p{0} = {{model = "cuba_lif", shape = [{1}], rest = -49}}
      probes.p{0} = {{target = "p{0}.spikes", format = "events"}}
      connections.d{0} = {{type = "poisson_drive", to = "p{0}", mean = 0.1, weight = 200000}}
      connections.c{0} = {{type = "{3}", from = "p{2}", to = "p{0}", probability = 0.1, weights = [0, 30000]{4}}})",
                        i, dice.pick({5, 33, 100, 1100}), dice.between(0, count - 1),
                        learns && i % 9 == 0 ? "stdp" : "random",
                        learns && i % 9 == 0 ? "" : fmt::format(", delays = {}", delay));
  }
  return parse(text);
}

}  // namespace

std::span<const SpecialShape> special_shapes() {
  static constexpr SpecialShape all[] = {{"watch_sums", &hubs<210>},
                                         {"pace_checks", &nearly_full},
                                         {"pace_checks", &hubs<2100>},
                                         {"gemm", &deep_layer},
                                         {"gemm", &long_readout},
                                         {"sink_source_passes", &plastic_matrix},
                                         {"prefetch", &volleys},
                                         {"plain_steps", &creeping},
                                         {"fuse_products", &layers},
                                         {"replicate_source_state", &plastic_loop<100, 1500>},
                                         {"publish_source_state", &plastic_loop<4100, 5000>},
                                         {"skip_idle_synapses", &arrivals},
                                         {"defer_learning", &plastic_loop<4000, 4096>},
                                         {"registers", &tags},
                                         {"clusters", &bursts},
                                         {"tabulate_stages", &areas}};
  return all;
}

Image build_special(const SpecialShape& shape, std::uint64_t seed) {
  static const Plugins with_benchmarks({home_folder() / "benchmarks"});
  Dice dice(seed);
  return compile(shape.draw(dice), with_benchmarks, BoardProfile::load("emulator"));
}

}  // namespace test
