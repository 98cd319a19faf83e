// Carries values between a running image and the pins and the stream that it is bound to.
#pragma once

#include "engine/engine.hpp"
#include "firmware/text_rows.hpp"

namespace ranvier::board {

class BoundIo {
 public:
  // Null for a port that offers nothing.
  explicit BoundIo(Peripherals* peripherals) : peripherals_(peripherals) {}

  Result check(const core::ImageView& image) const;

  // The image has passed `check`. The next two need the same one.
  void open(const core::ImageView& image);
  // Fills the rows of the bound inputs that are due in a step.
  void sense(const core::ImageView& image, Engine& engine, uint64_t step);
  void act(const core::ImageView& image, Engine& engine, uint64_t step);
  // Turns off every output. The image need not be there any more.
  void close();

 private:
  struct Pin {
    Peripherals::Handle handle = 0;
    std::uint16_t steps_left = 0;  // for which an output is on
  };

  Peripherals* peripherals_;
  std::array<Pin, core::max_bindings> pins_;  // by binding
  RowReader rows_;
};

}  // namespace ranvier::board
