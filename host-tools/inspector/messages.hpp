// The JSON that passes between the inspector and its page.
#pragma once

#include "inspector/sampler.hpp"

namespace ranvier::inspector {

struct Status {
  std::uint64_t generation = 0;  // rises with each session
  const char* state = "paused";  // or running, controlled (by another host), lost or ended
  Period period{0};
  std::string trouble = {};
};

// What never changes in a session.
std::string describe_network(const Image& image, const DeviceInfo& device, const std::string& title,
                             std::uint64_t generation);

// With no frame, the status alone.
std::string render_frame(const Status& status, const Frame* frame);

struct Command {
  enum class Verb : std::uint8_t { pause, run, step, pace, learn, set };

  static Command parse(const std::string& json);
  // Of `learn` and `set`.
  void edit(Session& session) const;

  Verb verb = Verb::pause;
  std::int64_t value = 0;  // steps, microseconds or a flag
  double written = 0;      // NaN if it is no number
  std::string name = {};
  std::vector<std::uint32_t> place = {};  // nothing for all, an element, or post and pre
};

}  // namespace ranvier::inspector
