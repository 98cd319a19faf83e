// Keys of the built-in models: for each neuron, drawn, and live.
#include <fmt/ranges.h>

#include <cmath>
#include <numeric>
#include <ranvier/checkpoint.hpp>

#include "support/harness.hpp"

using namespace test;

namespace {

constexpr int key_steps = 60;

struct Model {
  std::string name;
  std::string fixed_keys;
  int weight;
  std::vector<std::string> variables;
  // Each key with a value for each of three neurons. A '!' marks the live ones.
  std::map<std::string, std::vector<double>> keys;
};

const std::vector<Model>& models() {
  static const std::vector<Model> all{
      {"lif", "", 3, {"u", "v"}, {{"du", {900, 2000, 4095}}, {"dv", {0, 300, 999}}, {"vth", {5, 9, 20}}}},
      {"ternary_lif",
       "du = 4095, bias_mant = -60",
       3,
       {"v"},
       {{"vth_hi", {1, 2, 3}}, {"vth_lo", {-1, 0, -3}}}},
      {"lif_reset", "reset_interval = 5", 1, {"u", "v"}, {{"reset_offset", {0, 2, 8}}}},
      {"atrlif",
       "",
       3,
       {"i", "v", "r", "theta"},
       {{"delta_i", {0.1, 0.4, 0.9}},
        {"delta_v", {0.3, 0.2, 1}},
        {"delta_theta", {0.5, 0.2, 0.1}},
        {"delta_r", {0.2, 0, 0.6}},
        {"theta_0", {2, 5, 7.3}},
        {"!theta_step", {1, 3.75, 0.1}}}},
      {"sigma_delta",
       "state_exp = 2",
       3,
       {"residue", "act"},
       {{"!vth", {1, 4.3, 9}}, {"!bias", {-20, 0, 1.7}}}},
      {"graded_vec", "", 3, {}, {{"vth", {0, 3, 6}}}},
      {"rf",
       "decay_bits = 12",
       9,
       {"real", "imag"},
       {{"period", {5, 9, 12.5}}, {"alpha", {0.1, 0.01, 0.3}}, {"!vth", {1, 20.5, 9}}}},
      {"rf_iz", "decay_bits = 12, period = 9, alpha = 0.1", 9, {"real", "imag"}, {{"!vth", {3, 20.5, 9}}}},
      {"cuba_lif",
       "v_low = -55, v_high = -55",
       400'000,
       {"v", "ge", "wait"},
       {{"dt", {0.1, 1, 4}},
        {"tau_m", {20, 7, 3}},
        {"tau_e", {5, 1, 30}},
        {"tau_i", {1, 2, 3}},
        {"!rest", {-49, -60.1, -55}},
        {"!threshold", {-50, -54.3, -40}},
        {"reset", {-60, -70, -61}},
        {"refractory", {0, 2, 5}}}},
      {"exp_lif",
       "v_deviation = 0",
       900'000,
       {"v", "i", "wait"},
       {{"dt", {0.1, 1, 0.5}},
        {"tau_m", {10, 1, 3}},
        {"tau_s", {0.5, 2, 3}},
        {"!rest", {-65, -50, -60.7}},
        {"!threshold", {-50, -58.2, -45}},
        {"reset", {-65, -70, -60}},
        {"refractory", {0, 2, 5}},
        {"v_mean", {-58, -60, -70}}}},
      {"delta_lif",
       "",
       1000,
       {"v"},
       {{"leak", {0.125, 0.7, 0.03}}, {"!threshold", {2000, 1500, 9000}}, {"reset", {0, -500, 70}}}},
      {"nir_neuron",
       "reset = 'subtract', decay = 0.1",
       100,
       {"v"},
       {{"!threshold", {300, 900, 150}}, {"!bias", {0, 20, -30}}, {"!drift", {5, 0, -9}}}},
      {"poisson", "", 0, {}, {{"!probability", {0.1, 1.0 / 3, 1}}}},
      {"sp_column",
       "winners = 3",
       1,
       {"boost", "active_duty", "overlap_duty"},
       {{"!stimulus_threshold", {0, 2, 3}},
        {"boost_strength", {0, 1638, 9000}},
        {"duty_period", {5, 9, 1000}},
        {"learn_until", {0, 20, 7}},
        {"start", {1, 2, 9}}}},
      {"clp_allocator", "", 1, {"used", "overflow"}, {{"capacity", {1, 5, 9}}}}};
  return all;
}

std::string bare(const std::string& key) { return key.substr(key.starts_with('!') ? 1 : 0); }

// `value_of` gives a key's text from its name and its three values.
template <class ValueOf>
Session start_model(const Model& model, ValueOf value_of) {
  std::string text = fmt::format("[populations.x]\nmodel = 'poisson'\nshape = [4]\nprobability = 0.4\n");
  if (model.weight != 0)
    text +=
        fmt::format("[connections.c]\ntype = 'static'\nfrom = 'x'\nto = 'p'\nweights = {}\n", model.weight);
  text += fmt::format("[populations]\np = {{model = '{}', shape = [3]{}{}", model.name,
                      model.fixed_keys.empty() ? "" : ", ", model.fixed_keys);
  for (const auto& [key, values] : model.keys)
    text += fmt::format(", {} = {}", bare(key), value_of(key, values));
  return start(build(parse(text + "}")));
}

std::string listed(const std::vector<double>& values) { return fmt::format("[{}]", fmt::join(values, ", ")); }

// The spikes of each step, and then each variable at the end, as rows of three neurons.
std::vector<int> history(Session& session, const std::vector<std::string>& variables) {
  session.attach({"spikes", "p.spikes"});
  std::vector<int> rows = session.step(key_steps).at("spikes").data.values;
  for (const std::string& variable : variables)
    std::ranges::copy(session.get("p." + variable).values, std::back_inserter(rows));
  return rows;
}

Network driven(const std::string& connection,
               const std::string& target = "model = 'delta_lif', leak = 0.2, threshold = 300") {
  return parse(fmt::format(R"(populations.x = {{model = "poisson", shape = [6], probability = 0.3}}
    populations.p = {{shape = [3], {}}}
    connections.c = {{to = "p", {}}})",
                           target, connection));
}

std::vector<int> outcome(Session& session, const char* member) {
  std::vector<int> all = history(session, {});
  std::ranges::copy(session.get(member).values, std::back_inserter(all));
  return all;
}

Network drawing(const std::string& keys) {
  return parse("[populations.p]\nmodel = 'cuba_lif'\nshape = [50, 80]\n" + keys);
}

}  // namespace

TEST_SUITE_BEGIN("keys");

TEST_CASE("neurons with thresholds of their own fire at their own rates") {
  Session session =
      start(build(parse("populations.p = {model = 'lif', shape = [3], bias_mant = 64, vth = [1, 2, 3]}")));
  const std::vector<int> spikes = history(session, {});
  for (int i = 0; i < 3 * key_steps; ++i) CHECK(spikes[i] == ((i / 3 + 1) % (i % 3 + 2) == 0 ? 1 : 0));
  session.set("p.vth", {{3}, {3, 3, 1}});
  CHECK(session.get("p.vth").values == std::vector{3, 3, 1});
}

TEST_CASE("a neuron with keys of its own has the bits of a population with those keys") {
  for (const Model& model : models()) {
    CAPTURE(model.name);
    Session mixed = start_model(model, [](const auto&, const auto& values) { return listed(values); });
    const std::vector<int> found = history(mixed, model.variables);
    CHECK(std::count(found.begin(), found.begin() + std::ptrdiff_t{3} * key_steps, 0) < 3 * key_steps);
    for (std::size_t neuron = 0; neuron < 3; ++neuron) {
      Session alike = start_model(model, [&](const auto&, const auto& values) { return values[neuron]; });
      const std::vector<int> expected = history(alike, model.variables);
      std::size_t differences = 0;
      for (std::size_t i = neuron; i < found.size(); i += 3) differences += found[i] != expected[i] ? 1 : 0;
      CHECK(differences == 0);
    }
  }
}

TEST_CASE("a neuron's key that is set gives the bits of a network with that value") {
  for (const Model& model : models()) {
    for (const auto& entry : model.keys) {
      const std::string& key = entry.first;
      if (!key.starts_with('!')) continue;
      CAPTURE(model.name + key);
      const auto with = [&](const std::string& value) {
        return start_model(model, [&](const std::string& each, const auto& values) {
          return each == key ? value : fmt::format("{}", values[0]);
        });
      };
      const std::vector<double>& values = entry.second;
      Session set = with(fmt::format("{}", values[0]));
      set.set_key("p." + bare(key), {{}, {values[1]}});
      Session compiled = with(fmt::format("{}", values[1]));
      CHECK(set.get("p." + bare(key)) == compiled.get("p." + bare(key)));
      CHECK(history(set, model.variables) == history(compiled, model.variables));

      set = with(listed({values[2], values[0], values[1]}));
      set.set_key("p." + bare(key), {{3}, values});
      compiled = with(listed(values));
      CHECK(history(set, model.variables) == history(compiled, model.variables));
    }
  }
}

TEST_CASE("a connection's key that is set gives the bits of a network with that value") {
  struct Case {
    std::string connection;
    const char* key;
    double first;
    double second;
    const char* member = "c.weights";
    std::string target = "model = 'delta_lif', leak = 0.2, threshold = 300";
  };
  const std::string stdp = "type = 'stdp', from = 'x', weights = 200";
  const std::string loihi =
      "type = 'learning_dense', from = 'x', weights = 90, dw = '2^-2*y0*x1 - 2^-2*x0*y1', y1_tau = 5";
  const std::string pools = "type = 'permanence', from = 'x', pool_size = 4";
  const std::string columns = "model = 'sp_column', winners = 1";
  for (const Case& each :
       std::vector<Case>{{stdp, "potentiation", 128, 12.3},
                         {stdp, "depression", 0.7, 64},
                         {stdp, "x_decay", 0.125, 0.03},
                         {stdp, "y_decay", 0.5, 0.9},
                         {loihi + ", x1_tau = 9", "x1_impulse", 0, 20},
                         {loihi + ", x1_tau = 9, t_epoch = 3", "y1_impulse", 30, 0},
                         {loihi + ", x1_impulse = 16", "x1_tau", 10, 2.5},
                         {loihi + ", x1_impulse = 16, x1_tau = 9", "learning_rate", 1, 0.125},
                         {"type = 'poisson_drive', weight = 40", "mean", 2.3, 0.4, "p.v"},
                         {"type = 'poisson_drive', weight = 2, max_mean = 90", "mean", 1, 60.5, "p.v"},
                         {pools, "inc", 1638, 99, "c.permanences", columns},
                         {pools, "dec", 262, 0, "c.permanences", columns}}) {
    CAPTURE(each.connection + each.key);
    const auto with = [&](double value) {
      return start(build(driven(fmt::format("{}, {} = {}", each.connection, each.key, value), each.target)));
    };
    Session unchanged = with(each.first);
    Session set = with(each.first);
    Session compiled = with(each.second);
    set.set_key(std::string("c.") + each.key, {{}, {each.second}});
    const std::vector<int> expected = outcome(compiled, each.member);
    CHECK(outcome(set, each.member) == expected);
    CHECK(outcome(unchanged, each.member) != expected);
  }
}

TEST_CASE("room for a larger mean changes no count, and a learning rate is an exponent of the rule") {
  const auto run = [](const std::string& connection, const char* member) {
    Session session = start(build(driven(connection)));
    return outcome(session, member);
  };
  const std::string drive = "type = 'poisson_drive', weight = 40, mean = 2.3";
  CHECK(run(drive, "p.v") == run(drive + ", max_mean = 200", "p.v"));
  const std::string rule = "type = 'learning_dense', from = 'x', weights = 90, x1_impulse = 16, x1_tau = 9, ";
  CHECK(run(rule + "dw = 'y0*x1 - 2*u0', learning_rate = 0.25", "c.weights") ==
        run(rule + "dw = '2^-2*y0*x1 - 2^-1*u0'", "c.weights"));
}

TEST_CASE("a key that was set outlasts a reset and a checkpoint") {
  const Image image = build(driven("type = 'stdp', from = 'x', weights = 200"));
  Session session = start(image);
  const Checkpoint untouched = session.checkpoint();
  session.set("x.probability", {{}, {}, {0.7F}});
  session.set("c.potentiation", {{}, {64}});
  session.reset();
  Session resumed = start(image);
  resumed.restore(session.checkpoint());
  CHECK(resumed.get("x.probability").reals == std::vector{0.7F});

  Network edited = driven("type = 'stdp', from = 'x', weights = 200, potentiation = 64");
  edited.populations["x"].settings["probability"] = 0.7;
  Session compiled = start(build(edited));
  check_mentions(refusal([&] { compiled.restore(untouched); }), {"another network"});
  CHECK(outcome(resumed, "c.weights") == outcome(compiled, "c.weights"));
  resumed.restore(untouched);
  CHECK(resumed.get("c.potentiation").reals == std::vector{128.0F});
}

TEST_CASE("a value that a network cannot hold is refused, and changes nothing") {
  const auto setting = [](const std::string& connection, const char* name, const RealTensor& values) {
    Session session = start(build(driven(connection)));
    const Tensor before = session.get(name);
    const std::string message = refusal([&] { session.set_key(name, values); });
    CHECK(session.get(name) == before);
    return message;
  };
  const std::string stdp = "type = 'stdp', from = 'x', weights = 200";
  const std::string loihi = "type = 'learning_dense', from = 'x', weights = 9, dw = 'y0*x1'";
  check_mentions(setting(stdp, "x.probability", {{}, {1.5}}), {"x.probability", "1.5", "0..1"});
  check_mentions(setting(stdp, "x.probability", {{}, {NAN}}), {"finite"});
  check_mentions(setting(stdp, "p.threshold", {{3}, {1, 2, 3}}), {"an array in the network"});
  check_mentions(setting(stdp, "p.threshold", {{}, {0.5}}), {"not an integer"});
  check_mentions(setting(stdp, "c.x_decay", {{}, {0.6}}), {"0.49"});
  check_mentions(setting(stdp, "c.x_decay", {{}, {1e-5}}), {"potentiation / x_decay", "1048576"});
  check_mentions(setting(stdp + ", y_decay = 0.001", "c.depression", {{}, {2000}}), {"depression / y_decay"});
  check_mentions(setting(loihi, "c.x1_tau", {{}, {5}}), {"can only be 0", "decays"});
  check_mentions(setting(loihi, "c.y3_impulse", {{}, {5}}), {"no rule reads"});
  check_mentions(setting(loihi, "c.learning_rate", {{}, {0.3}}), {"power of two"});
  check_mentions(setting("type = 'poisson_drive', weight = 1, mean = 1", "c.mean", {{}, {30}}), {"max_mean"});
}

TEST_CASE("a key's draws have their distribution, and depend only on the seed and the names") {
  const auto drawn = [](const Network& network, const char* name) {
    return start(build(network)).get(name).reals;
  };
  const std::string threshold = "threshold = '-50 + 2 * normal(0, 1)'\n";
  const std::vector<float> values = drawn(drawing(threshold), "p.threshold");
  REQUIRE(values.size() == 4000);
  double variance = 0;
  for (const float value : values) variance += std::pow(value + 50, 2) / 4000;
  CHECK(std::abs(std::accumulate(values.begin(), values.end(), 0.0) / 4000 + 50) < 0.12);
  CHECK(variance == doctest::Approx(4).epsilon(0.08));

  Network both = drawing(threshold + "rest = '-50 + 2 * normal(0, 1)'\nrefractory = 'uniform_int(2, 9)'");
  CHECK(drawn(both, "p.threshold") == values);
  CHECK(drawn(both, "p.rest") != values);
  both.seed = 7;
  CHECK(drawn(both, "p.threshold") != values);

  check_mentions(refusal([] { build(drawing("tau_m = 'normal(5, 5)'")); }),
                 {"net.toml:5", "populations.p.tau_m", "normal_clipped"});
  check_mentions(refusal([] { build(drawing("tau_m = 'norml(5, 1)'")); }), {"tau_m", "no distribution"});
  check_mentions(refusal([] { build(drawing("v_low = 'uniform(-60, -40)'")); }),
                 {"v_low", "above v_high", "for neuron"});
}

TEST_CASE("live keys keep an image that wraps at version 1") {
  Network network = driven("type = 'stdp', from = 'x', weights = 200");
  network.overflow = Overflow::wrap;
  CHECK(build(network).bytes()[8] == std::byte{1});
}

TEST_SUITE_END();
