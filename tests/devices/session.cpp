#include <algorithm>

#include "support/harness.hpp"

using namespace test;

namespace {

// p integrates 64 times what arrives, and the weight from source 0 grows by 1 with each of its spikes.
Image integrator() {
  return build(parse(R"(
    inputs.x = {shape = [2], every = 2}
    populations.p = {model = "lif", shape = [3], du = 4095, vth = 1000, v = [0, 0, 7]}
    connections.c = {type = "learning_dense", from = "x", to = "p", weights = [[1, 2], [3, 4], [5, 6]], sign_mode = "excitatory", dw = "x0"}
    connections.s = {type = "sparse", from = "x", to = "p", weights = [[0, 0], [0, 0], [0, 8]], delays = [[0, 0], [0, 0], [0, 2]], num_weight_bits = 6}
    probes.v = {target = "p.v"})"),
               small_cores(2));
}

const Inputs first_source{{"x", {{2, 2}, {1, 0, 1, 0}}}};

}  // namespace

TEST_SUITE_BEGIN("session");

TEST_CASE("an input's rows start in the first step of the call in which it is due") {
  Session session = start(integrator());
  session.step(1);
  session.attach({"x", "x.spikes"});
  const Recording found = session.step(7, first_source).at("x");
  CHECK(found.first_step == 2);
  CHECK(found.data == Tensor{{7, 2}, {0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}});
}

TEST_CASE("probes attach and detach in mid-run, and count from step 1") {
  Session session = start(integrator());
  session.step(2, first_source);
  session.detach("v");
  session.attach({"w", "c.weights", 3});
  session.attach({"vth", "p.vth", 4});
  session.attach({"never", "p.u", 100});
  session.attach({"events", "x.spikes", 1, Probe::Form::events});
  session.attach({"twin", "x.spikes"});
  const Recordings found = session.step(5, first_source);
  CHECK_FALSE(found.contains("v"));
  CHECK(found.at("w").first_step == 3);
  CHECK(found.at("w").data == Tensor{{2, 3, 2}, {3, 2, 5, 4, 7, 6, 4, 2, 6, 4, 8, 6}});
  CHECK(found.at("vth").data == Tensor{{1}, {1000}});
  CHECK(found.at("never").data.shape == Extents{0, 3});
  CHECK(found.at("events").data == Tensor{{2, 2}, {0, 0, 2, 0}});
  CHECK(found.at("twin").data.values == std::vector{1, 0, 0, 0, 1, 0, 0, 0, 0, 0});
  CHECK(session.step(0).at("w").data.shape == Extents{0, 3, 2});
}

TEST_CASE("writes by name take effect in the next step") {
  Session session = start(integrator());
  session.set("c.weights", {{1, 2}, {50, 0}}, RowRange{1, 1});
  session.set("p.v", {{2}, {10, 20}}, RowRange{0, 2});
  session.set("p.bias_mant", {{}, {1}});
  session.set("c.learning", {{}, {0}});
  session.step(2, first_source);
  CHECK(session.get("p.v").values == std::vector{10 + 64 + 2, 20 + 50 * 64 + 2, 7 + 5 * 64 + 2});
  CHECK(session.get("c.weights").values == std::vector{1, 2, 50, 0, 5, 6});
  session.set("p.vth", {{}, {3}});
  session.step(1);
  CHECK(session.get("p.spikes").values == std::vector{0, 1, 1});
}

TEST_CASE("a reset clears state and queued spikes, and keeps what was learnt") {
  Session session = start(integrator());
  session.set("p.vth", {{}, {999}});
  session.step(1, {{"x", {{1, 2}, {1, 1}}}});
  session.reset();
  session.step(5);
  CHECK(session.steps_done() == 6);
  CHECK(session.get("p.v").values == std::vector{0, 0, 7});
  CHECK(session.get("p.vth").values == std::vector{999});
  CHECK(session.get("c.weights").values == std::vector{2, 3, 4, 5, 6, 7});
}

TEST_CASE("a refused write changes nothing") {
  Session session = start(integrator());
  const auto writing = [&](const char* name, const Tensor& values) {
    return refusal([&] { session.set(name, values); });
  };
  check_mentions(writing("c.weights", {{3, 2}, {9, 9, 9, 9, 9, 256}}),
                 {"c.weights", "[2, 1]", "256", "0..255"});
  check_mentions(writing("c.weights", {{2, 3}, {9, 9, 9, 9, 9, 9}}), {"[2, 3]", "[3, 2]"});
  check_mentions(writing("s.weights", {{3, 2}, {4, 0, 0, 0, 0, 4}}), {"[0, 0]", "no synapse"});
  check_mentions(writing("s.weights", {{}, {6}}), {"multiples of 4"});
  check_mentions(writing("s.delays", {{}, {2}}), {"never change"});
  check_mentions(writing("p.du", {{}, {4096}}), {"4096", "0..4095"});
  check_mentions(writing("p.spikes", {{}, {1}}), {"only be read"});
  check_mentions(writing("p.vht", {{}, {1}}), {"no variable or field 'vht'"});
  check_mentions(refusal([&] { (void)session.get("p.v", RowRange{2, 2}); }), {"2 rows from row 2", "has 3"});
  check_mentions(refusal([&] { session.step(1, {{"x", {{1, 2}, {0, 2}}}}); }), {"[0, 1]", "only 0 and 1"});
  CHECK(session.steps_done() == 0);
  CHECK(session.get("c.weights").values == std::vector{1, 2, 3, 4, 5, 6});
  CHECK(session.get("s.weights").values == std::vector{0, 0, 0, 0, 0, 8});
}

TEST_CASE("a kernel is read as a matrix, and a write reaches every core's copy") {
  Session session = start(build(parse(R"(
    inputs.x = {shape = [3, 1, 1]}
    populations.p = {model = "meter", shape = [2, 1, 1]}
    connections.c = {type = "conv", from = "x", to = "p", weights = [[[[1]], [[2]]]]})"),
                                small_cores(1)));
  CHECK(session.get("c.weights").values == std::vector{2, 1, 0, 0, 2, 1});
  check_mentions(refusal([&] { session.set("c.weights", {{2, 3}, {2, 1, 0, 0, 3, 1}}); }), {"share one tap"});
  session.set("c.weights", {{1, 3}, {-5, 7, 0}}, RowRange{0, 1});
  session.step(2, {{"x", {{1, 3}, {0, 1, 0}}}});
  CHECK(session.get("p.seen0").values == std::vector{7, -5});
}

TEST_CASE("a stream can stop early, and the run goes on from there") {
  Session session = start(integrator());
  std::uint64_t rows = 0;
  session.stream(std::uint64_t{1} << 40, {},
                 [&](const Recordings& slice) { return (rows += slice.at("v").records) < 1000; });
  CHECK(session.steps_done() == rows);
  CHECK(session.step(1).at("v").first_step == rows + 1);
}

TEST_CASE("networks with nothing to do still run") {
  for (const char* text : {"", "inputs.x = {shape = [1]}", "populations.p = {model = 'lif', shape = [1]}"}) {
    Session session = start(build(parse(text)));
    CHECK(session.step(3).empty());
    CHECK(session.steps_done() == 3);
  }
}

TEST_SUITE_END();
