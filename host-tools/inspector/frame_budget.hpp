// Keeps the cost of frames to a share of the run's time.
#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "inspector/sampler.hpp"

namespace ranvier::inspector {

using Seconds = std::chrono::duration<double>;

constexpr Seconds frame_time{0.1};

// The fractions of the time that reading may take before a frame has fewer columns, and before frames are
// fewer.
struct TimeLimits {
  double for_columns;
  double for_frames;
};
// Decoding what was read costs about as much again, and may have no processor to itself.
constexpr TimeLimits when_flat_out{0.015, 0.03};
constexpr TimeLimits when_idle{0.4, 0.4};
// Much of an observer's time goes on the link and on waiting its turn, which do not slow the board.
constexpr TimeLimits when_board_is_busy{0.015, 0.4};

class FrameBudget {
 public:
  [[nodiscard]] std::uint32_t columns() const { return columns_; }

  // Returns the time from this frame to the next.
  Seconds spend(Seconds cost, TimeLimits limits) {
    constexpr std::uint32_t least_columns = 32;
    const double load = cost / (frame_time * limits.for_columns);
    // One slow frame may be chance, and the picture should not flicker between two sizes.
    const double usual = std::min(load, std::exchange(last_load_, load));
    if (usual > 1 && columns_ > least_columns) {
      columns_ /= 2;
      last_load_ = 0;
      return frame_time;
    }
    cheap_frames_ = load < 0.35 ? cheap_frames_ + 1 : 0;
    if (cheap_frames_ == 5) {
      columns_ = std::min(2 * columns_, most_cells);
      cheap_frames_ = 0;
    }
    return frame_time * std::clamp(usual * limits.for_columns / limits.for_frames, 1.0, 30.0);
  }

 private:
  std::uint32_t columns_ = most_cells;
  double last_load_ = 0;
  int cheap_frames_ = 0;
};

}  // namespace ranvier::inspector
