// What users and plugin authors get wrong, and the messages that they get for it.
#include "support/harness.hpp"

using namespace test;

namespace {

// Its text begins on line 4.
std::string refusing(const std::string& text) {
  return refusal([&] {
    build(parse("inputs.x = {shape = [3]}\npopulations.p = {model = 'lif', shape = [2]}\n" + text));
  });
}

std::string connecting(const std::string& keys) {
  return refusing("[connections.c]\nfrom = 'x'\nto = 'p'\n" + keys);
}

}  // namespace

TEST_SUITE_BEGIN("declarations");

TEST_CASE("the file itself") {
  check_mentions(refusal([] { Network::parse("seed = 1", "n.toml"); }), {"n.toml:1", "'format' is missing"});
  check_mentions(refusal([] { Network::parse("format = 3", "n.toml"); }), {"format 3", "format 1 to 2"});
  check_mentions(refusing("[populations.q\n"), {"net.toml:4:"});
  check_mentions(refusing("[population.q]"), {"net.toml:4", "did you mean 'populations'"});
  check_mentions(refusing("seed = -1"), {"seed", "-1"});
  check_mentions(refusing("[[probes]]\ntarget = 'p.v'"), {"[probes.NAME]"});
  CHECK(Network::parse("\xef\xbb\xbf"
                       "format = 1\r\nseed = 4\r\n",
                       "n.toml")
            .seed == 4);
}

TEST_CASE("populations and inputs") {
  const auto declaring = [](const std::string& keys) { return refusing("[populations.q]\n" + keys); };
  const std::string lif = "model = 'lif'\nshape = [2, 2]\n";
  check_mentions(declaring(lif + "vht = 1"), {"net.toml:7", "populations.q.vht", "not known", "'vth'"});
  check_mentions(declaring(lif + "du = 4096"), {"net.toml:7", "populations.q.du", "4096", "0..4095"});
  check_mentions(declaring(lif + "du = 1.5"), {"1.5", "not an integer"});
  check_mentions(declaring(lif + "du = true"), {"must be a number"});
  check_mentions(declaring(lif + "du = '5'"), {"must be a number", "'5'"});
  check_mentions(declaring(lif + "du = [1, 2]"), {"one number", "[2]"});
  check_mentions(declaring(lif + "du = 99999999999"), {"99999999999", "32 bits"});
  check_mentions(declaring(lif + "v = [1, 2, 3]"), {"[3]", "[2, 2]"});
  check_mentions(declaring(lif + "v = [[1, 2], [3]]"), {"row [1] has 1 values"});
  check_mentions(declaring(lif + "v = [[1, 2], [3, nan]]"), {"[1, 1]", "nan"});
  check_mentions(declaring(lif + "v = 'absent.npy'"), {"populations.q.v", "absent.npy", "No such file"});
  check_mentions(declaring("model = 'LIF'\nshape = [1]"),
                 {"net.toml:5", "no neuron plugin", "did you mean 'lif'"});
  check_mentions(declaring("modle = 'lif'\nshape = [1]"), {"net.toml:5", "modle", "'model' is missing"});
  check_mentions(declaring("model = 'lif'\nshpae = [1]"), {"shpae", "'shape' is missing"});
  check_mentions(declaring("model = 'lif'\nshape = [0]"), {"shape", "is 0"});
  check_mentions(declaring("model = 'lif'\nshape = [100000, 100000]"), {"10000000000", "134217728"});
  check_mentions(declaring("model = 'rf'\nshape = [1]"), {"'period' is missing"});
  check_mentions(declaring("model = 'sigma_delta'\nshape = [1]\nvth = 1\nact_mode = 'ReLU'"),
                 {"did you mean 'relu'"});
  check_mentions(refusing("populations.x = {model = 'lif', shape = [1]}"), {"an input has the same name"});
  check_mentions(refusing("inputs.y = {shape = [1], every = 0}"), {"inputs.y.every", "is 0"});
  check_mentions(refusing("inputs.y = {shape = [1], graded = 1}"), {"true or false"});
}

TEST_CASE("connections and probes") {
  check_mentions(connecting("type = 'dense'\nweights = [[1, 2], [3, 4], [5, 6]]"),
                 {"net.toml:8", "connections.c.weights", "[3, 2]", "[2, 3]"});
  check_mentions(connecting("type = 'dense'\nweights = 1\ndelays = 64"), {"64", "0..63"});
  check_mentions(connecting("type = 'sparse'\nweights = 1\npre = [0, 0]\npost = [1, 1]"), {"repeated"});
  check_mentions(connecting("type = 'sparse'\nweights = 1\npre = [3]\npost = [1]"), {"is 3", "3 neurons"});
  check_mentions(connecting("type = 'conv'\nweights = [[[[1]]]]"), {"[x, y, channels]"});
  check_mentions(refusing("connections.c = {type = 'dense', from = 'x', to = 'p.b_in', weights = 1}"),
                 {"no DA 'b_in'", "a_in"});
  check_mentions(refusing("connections.c = {type = 'dense', from = 'p', to = 'x', weights = 1}"),
                 {"'x' is an input"});
  check_mentions(refusing("connections.c = {type = 'dense', from = 'y', to = 'p', weights = 1}"),
                 {"connections.c.from", "'y'"});
  check_mentions(refusing("connections.c = {type = 'dense', to = 'p', weights = 1}"), {"'from' is missing"});
  check_mentions(refusing("probes.a = {target = 'p.w'}"),
                 {"probes.a.target", "no variable or field 'w'", "spikes"});
  check_mentions(refusing("probes.a = {target = 'p.v', format = 'events'}"), {"only spikes"});
  check_mentions(refusing("probes.'../a' = {target = 'p.v'}"), {"may not hold '/'"});
}

TEST_CASE("a plugin's mistakes") {
  const auto making = [](const std::string& mistake) {
    return connecting("type = 'clumsy'\nmistake = '" + mistake + "'");
  };
  check_mentions(making("throws"), {"net.toml:4", "connections.c", "no luck"});
  check_mentions(making("throws in row"), {"plugin 'clumsy'", "row 0", "no row"});
  check_mentions(making("far target"), {"row 2", "target 2", "2 neurons"});
  check_mentions(making("large weight"), {"has 8", "'weights'", "-8..7"});
  check_mentions(making("short row"), {"0 synapses", "must have 2"});
  check_mentions(making("impure"), {"rows change"});
  check_mentions(making("too many fields"), {"more than 32 fields"});
  check_mentions(making("wrong domain"),
                 {"connections.c", "instruments.cpp:", "its target pass sets 'trace'"});
  check_mentions(refusing("populations.q = {model = 'ranker', shape = [10], block = 4, k = 1, key = 0}"),
                 {"blocks of 4", "10 neurons"});
}

TEST_CASE("the synapses of one pair add up when read, and are written only all alike") {
  Session session = start(build(parse(R"(
    populations.p = {model = "meter", shape = [1]}
    connections.c = {type = "clumsy", from = "p", to = "p", mistake = "repeats"})")));
  CHECK(session.get("c.weights").values == std::vector{3});
  check_mentions(refusal([&] { session.set("c.weights", {{1, 1}, {3}}); }), {"several synapses"});
  session.set("c.weights", {{}, {-2}});
  CHECK(session.get("c.weights").values == std::vector{-4});
}

TEST_SUITE_END();
