// The whole session interface, on a board that is already running. tests/boards/*.py start one and call this.
#include "support/partial_access.hpp"
#include "support/random_networks.hpp"

using namespace test;

namespace {

// Records, fields and words, through writes, a new session and a resume.
void check_session_interface(const RandomNetwork& drawn) {
  const Image image = build(drawn.network, Device(device_name()).profile());
  Session reference(Device("ref"), image);
  const auto compare = [&](Session& subject) {
    const Recordings expected = reference.step(8, drawn.inputs);
    for (const auto& found : subject.step(8, drawn.inputs)) {
      CHECK_MESSAGE(found.second.data == expected.at(found.first).data, found.first);
    }
    CHECK(subject.synmem("c0") == reference.synmem("c0"));
  };
  {
    Session subject = start(image);
    compare(subject);
    for (Session* session : {&subject, &reference}) {
      session->set("c0.weights", {{}, {0}});
      session->reset();
    }
  }
  Session resumed{Device(device_name())};
  CHECK(resumed.steps_done() == 8);
  compare(resumed);
  CHECK(resumed.get("c0.weights") == reference.get("c0.weights"));

  const Checkpoint board_state = resumed.checkpoint();
  reference.step(3);
  resumed.restore(reference.checkpoint());
  compare(resumed);
  reference.restore(board_state);
  resumed.restore(board_state);
  const std::vector<Request> parts{{"c0.weights", RowRange{0, 1}, true}, {"p2.spikes"}};
  const Snapshot found = resumed.read(parts);
  CHECK(found.step == 16);
  CHECK(found.values == reference.read(parts).values);
}

}  // namespace

TEST_SUITE_BEGIN("remote");

TEST_CASE("a board gives the reference's results through the whole session interface") {
  check_session_interface(random_builtin_network(3, 8));
  check_session_interface(random_chaos_network(6, 8));
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("remote_small");

TEST_CASE("the same on networks that a simulated FPGA runs in minutes") {
  for (const std::uint64_t seed : {3, 7}) check_session_interface(small_random_network(seed, 8));
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("remote_random");

TEST_CASE("random networks of each kind end in the reference's state") {
  constexpr std::uint64_t steps = 6;
  const BoardProfile board = Device(device_name()).profile();
  for (const std::uint64_t seed : seeds_from(0, seed_count(6))) {
    CAPTURE(seed);
    const RandomNetwork drawn = small_random_network(seed, steps);
    const Image image = build(drawn.network, board);
    Session reference(Device("ref"), image);
    Session subject = start(image);
    const Recordings expected = reference.step(steps, drawn.inputs);
    for (const auto& found : subject.step(steps, drawn.inputs))
      CHECK_MESSAGE(found.second.data == expected.at(found.first).data, found.first);
    CHECK(std::ranges::equal(subject.checkpoint().stored_in(image).bytes(),
                             reference.checkpoint().stored_in(image).bytes()));
  }
}

TEST_SUITE_END();

TEST_SUITE_BEGIN("remote_rows");

TEST_CASE("random rows and lists of a board that a session has attached to") {
  const Image image = build(network_of_each_kind(), Device(device_name()).profile());
  start(image);
  Session attached{Device(device_name())};
  check_partial_access(attached, 9);
  CHECK(std::ranges::equal(attached.image().bytes(), image.bytes()));
}

TEST_SUITE_END();
