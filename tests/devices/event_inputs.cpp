// A list of events does what the same spikes do as rows, however the run is cut.
#include <algorithm>
#include <ranvier/overflow.hpp>

#include "support/harness.hpp"

namespace test::event_inputs {
namespace {

using List = std::vector<InputEvent>;
constexpr int wide = 20000, steps = 150;

// x is so wide that its slices end at gaps and where its buffer is full. p adds up what y sends.
Image receiver(const char* format) {
  Network network = parse(R"(
    inputs.x = {shape = [200, 100]}
    inputs.y = {shape = [6], graded = true, every = 3}
    populations.p = {model = "delta_lif", shape = [4], leak = 0, threshold = 1000000}
    connections.a = {type = "random", from = "x", to = "p", probability = 0.9, weights = [1, 99]}
    connections.b = {type = "linear", from = "y", to = "p", weights = 3}
    operators.o = {op = "polynomial", from = ["y"], a1 = 2}
    [probes]
    v = {target = "p.v"}
    o = {target = "o.out"}
    y_rows = {target = "y.spikes"}
    x = {target = "x.spikes", format = "events"}
    y = {target = "y.spikes", format = "events"}
    part = {target = "x.spikes", format = "events", every = 2, start = 20, stop = 91, rows = [50, 150]})");
  for (auto& [name, input] : network.inputs) input["format"] = format;
  return build(network);
}

struct Stimulus {
  void add(const std::string& input, int step, int neuron, int payload) {
    Tensor& own = rows.at(input);
    int& cell = own.values[(step - 1) / (input == "y" ? 3 : 1) * own.shape[1] + neuron];
    if (cell != 0) return;
    cell = payload;
    lists[input].push_back({static_cast<std::uint64_t>(step), static_cast<std::uint32_t>(neuron), payload});
  }

  // The events of steps first..last, as a call takes them.
  [[nodiscard]] Inputs tables(int first, int last) const {
    Inputs inputs;
    for (const auto& [input, list] : lists) {
      Tensor& table = inputs[input] = {{0, 3}, {}};
      for (const InputEvent& event : list) {
        const int step = static_cast<int>(event.step);
        if (step < first || step > last) continue;
        table.values.insert(table.values.end(), {step, static_cast<int>(event.neuron), event.payload});
        ++table.shape[0];
      }
    }
    return inputs;
  }

  void schedule(Session& session) const {
    for (const auto& [input, list] : lists) session.schedule(input, list);
  }

  Inputs rows{{"x", {{steps, wide}, std::vector<int>(std::size_t{steps} * wide)}},
              {"y", {{steps / 3, 6}, std::vector<int>(std::size_t{steps} / 3 * 6)}}};
  std::map<std::string, List> lists;
};

// Every step of a burst has events, and the others few.
Stimulus drawn() {
  Dice dice(1);
  Stimulus stimulus;
  for (int i = 0; i < 600; ++i)
    stimulus.add("x", i < 12 ? dice.between(2, steps) : dice.between(30, 100), dice.between(0, wide - 1), 1);
  stimulus.add("x", 1, 0, 1);
  stimulus.add("x", steps, wide - 1, 1);
  for (int i = 0; i < 40; ++i)
    stimulus.add("y", 1 + 3 * dice.between(0, 39), dice.between(0, 5), dice.pick({-7, 1, 300}));
  return stimulus;
}

void check_same(const Recordings& found, const Recordings& expected) {
  for (const auto& [name, recording] : expected) {
    CHECK_MESSAGE((found.at(name).data == recording.data), name);
    CHECK_MESSAGE(found.at(name).first_step == recording.first_step, name);
  }
}

}  // namespace

TEST_SUITE_BEGIN("event_inputs");

TEST_CASE("a list equals its rows, in one call or in several") {
  const Stimulus stimulus = drawn();
  const Image image = receiver("events");
  Session rows = start(receiver("array"));
  const Checkpoint at_start = rows.checkpoint();
  const Recordings expected = rows.step(steps, stimulus.rows);
  REQUIRE(expected.at("part").data.shape[0] > 50);

  Session listed = start(image);
  check_same(listed.step(steps, stimulus.tables(1, steps)), expected);

  // The probes' lists are fed back, from a checkpoint of the other format.
  listed.restore(at_start);
  for (const char* input : {"x", "y"}) listed.schedule(input, events_of(expected.at(input)));
  check_same(listed.step(steps), expected);

  listed.restore(at_start);
  Session by_call = start(image);
  int done = 0;
  for (const int count : {1, 0, 1, 33, 7, 80, 28}) {
    check_same(listed.step(count), by_call.step(count, stimulus.tables(done + 1, done + count)));
    done += count;
  }
  CHECK(listed.get("p.v") == rows.get("p.v"));
  CHECK(by_call.get("p.v") == rows.get("p.v"));
}

TEST_CASE("an overflow is replayed with the events that led to it") {
  Stimulus stimulus = drawn();
  stimulus.add("y", 130, 2, 2'000'000'000);
  const auto ending = [&](Session& session, const Inputs& inputs) {
    try {
      session.step(steps - session.steps_done(), inputs);
    } catch (const OverflowError& error) {
      return error.step;
    }
    return std::uint64_t{0};
  };
  Session rows = start(receiver("array"));
  REQUIRE(ending(rows, stimulus.rows) == 131);

  // The first call's list is gone when the second overflows.
  Session listed = start(receiver("events"));
  listed.step(50, stimulus.tables(1, 50));
  CHECK(ending(listed, stimulus.tables(51, steps)) == 131);
  CHECK(listed.get("p.v") == rows.get("p.v"));

  Session scheduled = start(receiver("events"));
  stimulus.schedule(scheduled);
  CHECK(ending(scheduled, {}) == 131);
  CHECK(scheduled.get("p.v") == rows.get("p.v"));
}

TEST_CASE("a call's list hides the schedule, and one that is refused changes nothing") {
  Session session = start(receiver("events"));
  session.schedule("y", {{4, 1, 5}, {1, 0, 9}, {4, 1, -2}, {4, 2, 0}, {7, 3}});
  CHECK(events_of(session.step(2, {{"y", {{1, 2}, {1, 5}}}}).at("y")) == List{{1, 5, 1}});
  check_mentions(refusal([&] { session.step(5, {{"y", {{2, 2}, {4, 0, 1, 0}}}}); }),
                 {"input 'y'", "step 1", "begins with step 3"});
  check_mentions(refusal([&] { session.schedule("y", {{4, 0}, {5, 0}}); }), {"event 1", "every = 3"});
  check_mentions(refusal([&] { session.schedule("y", {{4, 0, INT32_MAX}, {4, 0, 1}}); }),
                 {"event 0 and event 1", "32 bits"});
  check_mentions(refusal([&] { session.schedule("p", {}); }), {"no input 'p'"});
  check_mentions(refusal([&] { start(receiver("array")).schedule("x", {}); }), {"format = \"events\""});
  CHECK(events_of(session.step(5).at("y")) == List{{4, 1, 3}, {7, 3, 1}});
}

TEST_SUITE_END();

}  // namespace test::event_inputs
