// Builds the C++ function of one stage. Only verified numbers reach the text, and never an image's strings.
#pragma once

#include "ir/program.hpp"

namespace ranvier::kernels {

// Each member returns an expression for use in the body. A number that a seed, a weight or a size can change
// must come from here and not be printed: it then becomes a parameter, so that a new value compiles nothing
// again.
//
// The body has `w`, `state` and `step`. With a group it also has `tiling` and `tile`, and it runs only on
// workers whose tile is not empty.
class FunctionWriter {
 public:
  FunctionWriter(const Program& program, std::uint32_t group);

  [[nodiscard]] const Program& program() const { return program_; }

  std::string integer(const char* name, std::int64_t value) { return parameter(name, "int", value); }
  std::string wide(const char* name, std::uint64_t value) {
    return parameter(name, "I64", static_cast<std::int64_t>(value));
  }
  std::string parameter(const char* name, const char* type, std::int64_t value);
  std::string tiling_of(std::uint32_t group);

  // These three give pointers, or nullptr for none. For a lane buffer, they point at element 0 of the first
  // lane of `tile`, and of the whole group.
  std::string array(std::uint32_t buffer);
  std::string tile_start(std::uint32_t buffer);
  std::string group_start(std::uint32_t buffer);
  // From one element of a lane buffer to the next.
  std::string stride(std::uint32_t buffer);
  // The element of an accumulator that this step takes, or with 1 that the next step does.
  std::string slot_of(std::uint32_t accumulator, int steps_ahead);
  // The tile's sums in an accumulator that are due `delay` steps after the next step.
  std::string due(std::uint32_t accumulator, const std::string& delay);

  // The size of the group's tile, for loops that unroll; 0 if the function may serve other groups too.
  [[nodiscard]] int constant_lanes() const;
  // A loop over the tile. The body has its lane `i`, its `round` and the lanes' numbers under the given name.
  std::string each_lane(const char* numbers, const std::string& body);

  [[nodiscard]] Function finish(const std::string& body, bool takes_spikes = false);

 private:
  // Declares a local the first time that a buffer is asked for in this role.
  template <class Make>
  std::string local(const char* role, std::uint32_t buffer, Make make);

  const Program& program_;
  std::uint32_t group_;
  Function function_{.uses = {{}}};
  std::string declarations_;
  std::map<std::pair<std::string_view, std::uint32_t>, std::string> locals_;
};

// The C++ type of elements of so many bytes.
const char* element_type(std::uint32_t bytes, bool is_signed = false);

}  // namespace ranvier::kernels
