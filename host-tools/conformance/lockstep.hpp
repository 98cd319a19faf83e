// Makes the same calls of the driver ABI on a device and on ref, and refuses the first difference.
#pragma once

#include "conformance/subject.hpp"
#include "core/requests.hpp"

namespace ranvier::conformance {

// The words that a read gives, and the step that it names.
struct Reading {
  std::vector<std::uint64_t> words;
  std::uint64_t steps_done = 0;
};

// Also refuses a driver that writes past the end of its answer.
Reading read_regions(const Driver& driver, std::span<const ranvier_piece> regions);

class Lockstep {
 public:
  // Loads the image on both.
  Lockstep(const Subject& subject, Image image);

  void reload();
  // Feeds seeded rows to every input, though `missing_rows` fewer than are due, and compares a tap of every
  // variable that users can record. Returns the overflow that both report, whose step is 0 if there is none.
  ranvier_overflow run(std::uint32_t steps, std::uint32_t missing_rows = 0);
  // Compares the step, SynMem and all variables but scratch, which an engine need not keep in memory.
  void compare_state() const;
  // Reads ref's whole state, and writes it back to both after a seek.
  [[nodiscard]] std::vector<Reading> save_state() const;
  void restore_state(const std::vector<Reading>& state, std::uint64_t steps_done);

  template <class Function, class... Arguments>
  void call_both(Function function, Arguments... arguments) const {
    tested_.call(function, arguments...);
    reference_.call(function, arguments...);
  }

  [[nodiscard]] const Image& image() const { return image_; }
  [[nodiscard]] const core::ImageView& view() const { return image_.view(); }
  [[nodiscard]] const Driver& tested() const { return tested_; }
  [[nodiscard]] const Driver& reference() const { return reference_; }
  // Every variable, and then every connection.
  [[nodiscard]] std::vector<ranvier_piece> whole_regions() const;

  // Adds to a message about a variable's lane, such as what its operands were.
  std::function<std::string(std::uint32_t variable, std::uint32_t lane)> explain_lane = [](auto, auto) {
    return "";
  };

 private:
  [[nodiscard]] std::string variable_name(std::uint32_t variable) const;
  [[nodiscard]] std::vector<ranvier_tap> choose_taps() const;
  void compare_region(const ranvier_piece& region, const std::uint64_t* found,
                      const std::uint64_t* expected) const;
  void compare_tap(const ranvier_tap& tap, std::span<const std::int32_t> found,
                   std::span<const std::int32_t> expected) const;

  Image image_;  // outlives the drivers, which read it
  Driver tested_;
  Driver reference_;
  std::uint64_t steps_done_ = 0;
};

}  // namespace ranvier::conformance
