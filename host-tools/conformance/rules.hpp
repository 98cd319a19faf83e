// The rules of a step, each with a small image that depends on little else, so that a failure names its
// cause.
#pragma once

#include "conformance/image_writer.hpp"

namespace ranvier::conformance {

constexpr std::uint32_t rule_neurons = 10;

struct Rule {
  // What follows the first run of the image.
  enum class Sequel : std::uint8_t {
    nothing,
    late_steps,     // a run across step 2^32
    flipped_gates,  // a run after each uniform variable has turned from 0 to 1, or to 0
    each_overflow,  // a run from the step after each overflow, until none is left
    access,         // reads and writes of SynMem
  };

  std::string_view name;
  std::string_view statement;
  void (*write)(ImageWriter& out);  // into a population of `rule_neurons`
  Sequel sequel = Sequel::nothing;
};

// A rule comes after those that its image depends on.
std::span<const Rule> step_rules();

}  // namespace ranvier::conformance
