// Runs that may end in an overflow.
#pragma once

#include <ranvier/overflow.hpp>

#include "support/harness.hpp"

namespace test {

struct Ending {
  Recordings recordings;
  std::string message = {};  // empty if nothing overflowed
  std::string object = {};
  std::uint64_t neuron = 0;
  std::uint64_t step = 0;
};

inline Ending run(Session& session, std::uint64_t count, const Inputs& inputs = {}) {
  try {
    return {session.step(count, inputs)};
  } catch (const OverflowError& error) {
    CHECK(session.steps_done() == error.step - 1);
    return {error.recordings(), error.what(), error.object(), error.neuron, error.step};
  }
}

inline void check_same_records(const Ending& found, const Ending& expected) {
  REQUIRE(found.recordings.size() == expected.recordings.size());
  for (const auto& [name, recording] : expected.recordings)
    CHECK_MESSAGE((found.recordings.at(name).data == recording.data), name);
}

inline void check_same_ending(const Ending& found, const Ending& expected) {
  CHECK(found.message == expected.message);
  check_same_records(found, expected);
}

}  // namespace test
