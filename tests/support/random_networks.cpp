#include "support/random_networks.hpp"

#include <cstdlib>

namespace test {
namespace {

struct Group {
  std::string name;
  std::uint64_t size;
  std::vector<std::string> dendrites;
};

class Maker {
 public:
  Maker(std::uint64_t seed, std::uint64_t steps, int most_neurons = 400)
      : dice_(seed), most_neurons_(most_neurons) {
    out_.network.seed = seed;
    out_.network.overflow = seed % 3 == 2 ? Overflow::saturate : Overflow::wrap;
    for (const bool graded : {false, true}) {
      const std::string name = graded ? "graded" : "binary";
      const int size = dice_.between(1, std::min(150, most_neurons_));
      out_.network.inputs[name] = {{"shape", {size}}, {"graded", graded}, {"every", dice_.between(1, 3)}};
      out_.inputs[name] = dice_.tensor({steps * 3 / 4, static_cast<std::uint64_t>(size)}, graded ? -40 : 1,
                                       graded ? 200 : 1, 4);
      groups_.push_back({name, static_cast<std::uint64_t>(size), {}});
      add_probe(name + ".spikes");
    }
  }

  RandomNetwork builtin() {
    for (int i = dice_.between(2, 4); i > 0; --i) add_builtin_population();
    add_connection(&Maker::learning_dense);
    for (int i = dice_.between(3, 6); i > 0; --i) {
      add_connection(dice_.pick({&Maker::matrix, &Maker::random, &Maker::learning_dense}));
    }
    add_convolution();
    return out_;
  }

  RandomNetwork chaos() {
    for (int i = dice_.between(2, 3); i > 0; --i) {
      const int block = std::min(dice_.pick({1, 5, 16, 50, 300}), most_neurons_);
      add_population({{"model", "chaos"},
                      {"seed", dice_.between(0, 1 << 30)},
                      {"block", block},
                      {"graded", dice_.one_in(2)}},
                     {block * dice_.between(1, most_neurons_ / block)}, {"left", "right"}, {"x", "memory"});
    }
    for (int i = dice_.between(3, 4); i > 0; --i) add_connection(&Maker::chaos_connection);
    return out_;
  }

  RandomNetwork rules() {
    chaos();
    for (const std::string name : {"c0", "c2"}) {
      out_.network.connections[name]["type"] = "wilder_chaos";
      for (const char* member : {".gathered", ".spread"})
        out_.network.probes[name + member] = {{"target", name + member}};
    }
    return out_;
  }

 private:
  void add_probe(const std::string& target) {
    out_.network.probes[target] = {{"target", target}, {"every", dice_.pick({1, 1, 1, 3, 7})}};
  }

  void add_population(Declaration keys, std::initializer_list<int> shape,
                      const std::vector<std::string>& dendrites, const std::vector<std::string>& probed) {
    Group group{"p" + std::to_string(groups_.size()), 1, dendrites};
    for (const int extent : shape) group.size *= extent;
    keys["shape"] = shape;
    out_.network.populations[group.name] = keys;
    add_probe(group.name + ".spikes");
    for (const std::string& variable : probed) add_probe(group.name + "." + variable);
    groups_.push_back(group);
  }

  Declaration leaky(const char* model) {
    return {{"model", model},
            {"du", dice_.between(500, 4095)},
            {"dv", dice_.between(0, 2000)},
            {"bias_mant", dice_.between(0, 900)}};
  }

  void add_builtin_population() {
    const int size = dice_.pick({1, 31, 33, dice_.between(2, std::min(300, most_neurons_))});
    switch (dice_.between(0, 6)) {
      case 0: add_population(leaky("lif"), {size}, {"a_in"}, {"u", "v"}); break;
      case 1: add_population(leaky("ternary_lif"), {size}, {"a_in"}, {"v"}); break;
      case 2: add_population(leaky("reward_lif"), {size}, {"a_in", "a_third_factor_in"}, {"reward"}); break;
      case 3: add_population({{"model", "atrlif"}, {"bias_mant", 300}}, {size}, {"a_in"}, {"theta"}); break;
      case 4:
        add_population({{"model", "sigma_delta"}, {"vth", 90}, {"cum_error", dice_.one_in(2)}}, {size},
                       {"a_in"}, {"sigma"});
        break;
      case 5:
        add_population({{"model", "cuba_lif"}, {"rest", -20}, {"refractory", 3}}, {size},
                       {"excitation", "inhibition"}, {"v"});
        break;
      default:
        add_population(
            {{"model", dice_.pick({"rf", "rf_iz"})}, {"period", 7}, {"alpha", 0.1}, {"decay_bits", 12}},
            {size}, {"a_real_in", "a_imag_in"}, {"imag"});
    }
  }

  Declaration weighted(const char* type, const Extents& shape, int sparsity) {
    return {{"type", type},
            {"weights", dice_.tensor(shape, dice_.pick({-200, 0}), 200, sparsity)},
            {"weight_exp", dice_.between(-6, 1)},
            {"num_weight_bits", dice_.between(3, 8)},
            {"num_message_bits", dice_.pick({0, 8})}};
  }

  Declaration matrix(const std::string& /*name*/, const Extents& shape) {
    Declaration keys =
        dice_.one_in(2) ? weighted("dense", shape, 1) : weighted("sparse", shape, dice_.between(1, 20));
    keys["delays"] = dice_.one_in(2) ? Setting(dice_.between(0, 3)) : Setting(dice_.tensor(shape, 0, 9));
    return keys;
  }

  Declaration random(const std::string& /*name*/, const Extents& /*shape*/) {
    return {{"type", "random"},
            {"probability", dice_.pick({0.0, 0.02, 0.3, 1.0})},
            {"weights", {-30, 90}},
            {"spike_payloads", "ignore"},
            {"delays", {0, dice_.between(0, 5)}}};
  }

  Declaration learning_dense(const std::string& name, const Extents& shape) {
    Declaration keys = weighted("learning_dense", shape, 1);
    keys["dw"] = dice_.pick(
        {"2^-3*y0*x1 - 3*2^-5*x0*y1", "u1*t*y2*2^-4 - 2^-7*u1*w", "2^-2*x0*(y1-9)*sgn(w) + 5*2^-7*y0*x2*d"});
    keys["dt"] = "2^-2*y0*x1 - 2^-4*x0*t";
    if (dice_.one_in(2)) keys["dd"] = "3*2^-3*x0";
    keys["t_epoch"] = dice_.between(1, 5);
    for (const std::string trace : {"x1", "x2", "y1", "y2"}) {
      keys[trace + "_impulse"] = dice_.between(5, 60);
      keys[trace + "_tau"] = dice_.between(10, 200) / 10.0;
    }
    add_probe(name + ".x1");
    add_probe(name + ".y1");
    out_.fields.push_back(name + ".tag_1");
    return keys;
  }

  Declaration chaos_connection(const std::string& name, const Extents& /*shape*/) {
    add_probe(name + ".trace");
    add_probe(name + ".bias");
    out_.fields.push_back(name + ".both");
    return {{"type", "chaos"}, {"spike_payloads", "as_type"}, {"seed", dice_.between(0, 1 << 30)}};
  }

  void add_connection(Declaration (Maker::*make)(const std::string&, const Extents&)) {
    const std::string name = "c" + std::to_string(out_.network.connections.size());
    const Group& from = groups_[dice_.between(0, std::ssize(groups_) - 1)];
    const Group& to = groups_[dice_.between(2, std::ssize(groups_) - 1)];
    Declaration keys = (this->*make)(name, {to.size, from.size});
    keys["from"] = from.name;
    keys["to"] = to.name + "." + to.dendrites[dice_.between(0, std::ssize(to.dendrites) - 1)];
    out_.network.connections[name] = keys;
    out_.fields.push_back(name + ".weights");
  }

  void add_convolution() {
    const int groups = dice_.between(1, 2);
    const int stride = dice_.between(1, 2);
    add_population(leaky("lif"), {7, 5, 2 * groups}, {"a_in"}, {});
    const std::string from = groups_.back().name;
    add_connection(&Maker::matrix);
    add_population(leaky("lif"), {6 / stride + 1, 4 / stride + 1, 3 * groups}, {"a_in"}, {"u"});
    out_.network.connections["conv"] = {
        {"type", "conv"},
        {"from", from},
        {"to", groups_.back().name},
        {"groups", groups},
        {"stride", stride},
        {"padding", 1},
        {"weights", dice_.tensor({static_cast<std::uint64_t>(groups) * 3, 3, 3, 2}, -128, 127)}};
    out_.fields.emplace_back("conv.weights");
  }

  Dice dice_;
  int most_neurons_;
  RandomNetwork out_;
  std::vector<Group> groups_;
};

}  // namespace

std::uint64_t seed_count(std::uint64_t usual) {
  const char* chosen = std::getenv("RANVIER_TEST_SEEDS");
#ifdef __SANITIZE_ADDRESS__
  usual = std::min<std::uint64_t>(usual, 2);  // each takes long to compile
#endif
  return chosen != nullptr ? std::stoull(chosen) : usual;
}

std::vector<std::uint64_t> seeds_from(std::uint64_t first, std::uint64_t count) {
  const char* chosen = std::getenv("RANVIER_TEST_SHARD");
  const std::string shard = chosen != nullptr ? chosen : "0/1";
  std::vector<std::uint64_t> seeds;
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    if (seed % std::stoull(shard.substr(shard.find('/') + 1)) == std::stoull(shard)) seeds.push_back(seed);
  }
  return seeds;
}

Session start_divided(const Image& image, std::uint64_t seed) {
  const char* blocks[] = {"1", "3", "40", "7"};
  const char* shared_kib[] = {"150", "0", "2"};
  setenv("RANVIER_CUDA_BLOCKS", blocks[seed % 4], 1);
  setenv("RANVIER_CUDA_SHARED_KIB", shared_kib[seed % 3], 1);
  const bool has_own_compiler = std::getenv("RANVIER_CXX") != nullptr;
#ifdef __x86_64__
  const char* compilers[] = {"c++", "c++", "tests/kernels/compilers/8-lanes", "c++",
                             "tests/kernels/compilers/4-lanes"};
  setenv("RANVIER_CXX", compilers[seed % 5], 0);
#endif
  Session session = start(image, 1 + seed % 4);
  if (!has_own_compiler) unsetenv("RANVIER_CXX");
  unsetenv("RANVIER_CUDA_BLOCKS");
  unsetenv("RANVIER_CUDA_SHARED_KIB");
  return session;
}

RandomNetwork random_builtin_network(std::uint64_t seed, std::uint64_t steps) {
  return Maker(seed, steps).builtin();
}
RandomNetwork random_chaos_network(std::uint64_t seed, std::uint64_t steps) {
  return Maker(seed, steps).chaos();
}
RandomNetwork random_rules_network(std::uint64_t seed, std::uint64_t steps) {
  return Maker(seed, steps).rules();
}
RandomNetwork small_random_network(std::uint64_t seed, std::uint64_t steps) {
  Maker maker(seed, steps, 20);
  return seed % 3 == 0 ? maker.builtin() : seed % 3 == 1 ? maker.chaos() : maker.rules();
}

}  // namespace test
