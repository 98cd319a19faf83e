// The JSON that passes between the inspector and its page.
#pragma once

#include "inspector/inspector.hpp"
#include "inspector/sampler.hpp"

namespace ranvier::inspector {

struct Status {
  std::uint64_t generation = 0;  // rises with each session
  const char* state = "paused";  // or running, controlled (by another host), lost or ended
  Period period{0};
  std::string trouble = {};
  std::size_t member = 0;
  InputEnds inputs = {};
  bool loops = false;
};

// What never changes in a session.
std::string describe_network(const Subject& subject, const Caption& caption, std::uint64_t generation);

// With no frame, the status alone.
std::string render_frame(const Status& status, const Frame* frame);

struct Command {
  enum class Verb : std::uint8_t { pause, run, step, pace, learn, set, loop, member };

  static Command parse(const std::string& json);
  // Of `learn` and `set`.
  void edit(const Subject& subject) const;

  Verb verb = Verb::pause;
  std::int64_t value = 0;  // steps, microseconds, a member or a flag
  double written = 0;      // NaN if it is no number
  std::string name = {};
  std::vector<std::uint32_t> place = {};  // nothing for all, an element, or post and pre

 private:
  void write(Session& session) const;
};

}  // namespace ranvier::inspector
