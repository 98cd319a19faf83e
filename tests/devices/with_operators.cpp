// Operators beside the cores: their timing, and their state under checkpoints, resets and writes.
#include "support/operators.hpp"

using namespace test;

namespace {

// `drive` feeds the cores, and `sum` only hears them. With `heard` among its operands, `mixed` closes a loop.
Network beside_cores(bool has_loop) {
  Network network = parse(R"(
    inputs.x = {shape = [4], real = true, every = 2}
    populations.p = {model = "graded_vec", shape = [4], vth = 0}
    connections.c = {type = "dense", from = "drive", to = "p", weights = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]], num_message_bits = 16}
    [operators]
    heard = {op = "polynomial", from = ["p"], a1 = 0.005}
    mixed = {op = "combine", from = ["x", "x"]}
    drive = {op = "quantize", from = ["mixed"], scale = 100}
    rate = {op = "quantize", from = ["mixed"], mode = "rate"}
    places = {op = "constant", values = [0, 1, 2, 3]}
    late = {op = "combine", from = ["heard", "rate"]}
    sum = {op = "hash_memory", from = ["late", "places"], size = 4, symbol_size = 4, gain = 1}
    [probes]
    x = {target = "x.out"}
    p = {target = "p.spikes"}
    heard = {target = "heard.out"}
    drive = {target = "drive.out"}
    sum = {target = "sum.out", every = 3}
  )");
  if (has_loop) network.operators["mixed"]["from"] = {"x", "heard"};
  return network;
}

}  // namespace

TEST_SUITE_BEGIN("with_operators");

TEST_CASE("an operator hears the last step's spikes, and its own arrive in the next") {
  for (const bool has_loop : {false, true}) {
    Dice dice(1);
    const Tensor rows = random_reals(dice, {10, 4});
    const Recordings found = start(build(beside_cores(has_loop))).step(30, {{"x", rows}});
    const Floats &x = found.at("x").data.reals, &heard = found.at("heard").data.reals,
                 &drive = found.at("drive").data.reals;
    const std::vector<int>& spikes = found.at("p").data.values;
    for (int i = 0; i < 30 * 4; ++i) {
      REQUIRE(x[i] == (i / 4 % 2 == 0 && i < 80 ? rows.reals[i / 8 * 4 + i % 4] : 0));
      REQUIRE(heard[i] == (i < 4 ? 0 : 0.005F * static_cast<float>(spikes[i - 4])));
      REQUIRE(drive[i] == std::rint(100 * (x[i] + (has_loop ? heard[i] : x[i]))));
      REQUIRE(static_cast<float>(spikes[i]) == (i < 4 ? 0 : drive[i - 4]));
    }
  }
}

TEST_CASE("a run with operators that moves to another session at any step equals the unbroken run") {
  for (const bool has_loop : {false, true}) {
    Dice dice(2);
    const Tensor rows = random_reals(dice, {6, 4});
    const Image image = build(beside_cores(has_loop));
    const Floats whole = start(image).step(12, {{"x", rows}}).at("sum").data.reals;
    for (unsigned cut = 0; cut < 12; ++cut) {
      CAPTURE(cut);
      Session first(Device("ref"), build(beside_cores(has_loop), small_cores(3)));
      first.step(cut, {{"x", rows}});
      Session second = start(cut % 2 == 0 ? image : first.checkpoint().stored_in(image));
      if (cut % 2 == 0) second.restore(first.checkpoint());
      const unsigned used = (cut + 1) / 2;
      const Tensor rest{{6 - used, 4}, {}, {rows.reals.begin() + 4L * used, rows.reals.end()}};
      CHECK(second.step(12 - cut, {{"x", rest}}).at("sum").data.reals ==
            Floats(whole.begin() + cut / 3 * 4L, whole.end()));
    }
    Network other = beside_cores(has_loop);
    other.operators["sum"]["gain"] = 2;
    check_mentions(refusal([&] { start(build(other)).restore(start(image).checkpoint()); }),
                   {"'sum'", "gain"});
  }
}

TEST_CASE("an operator's state can be written, and a reset keeps what it learnt") {
  Session session = start(build(beside_cores(false)));
  const Inputs charge{{"x", {{4}, {}, {0.3F, 0.3F, 0.3F, 0.3F}}}};
  session.set("sum.out", {{2}, {}, {0.5F, 1.5F}}, RowRange{1, 2});
  session.step(2, charge);
  session.reset();
  session.step(1, charge);  // which would be the spike of `rate`, had it kept its charge
  CHECK(session.get("sum.out").reals == Floats{0, 0.5F, 1.5F, 0});
  check_mentions(refusal([&] { session.set("mixed.out", {{}, {1}}); }),
                 {"mixed.out", "computed in each step"});
  check_mentions(refusal([&] { session.set("sum.out", {{3}, {1, 2, 3}}); }), {"[3]", "[4]"});
  check_mentions(refusal([&] { session.set("c.weights", {{}, {}, {0.5F}}); }), {"reals"});
}
