// What the host needs to know of an image's code, which devices ignore. It ends the text section.
#pragma once

#include <ranvier/abi/driver.h>

#include <string>
#include <vector>

#include "core/image_view.hpp"

namespace ranvier {

struct Notes {
  // Empty if the image has none.
  static Notes of(const core::ImageView& image);
  [[nodiscard]] std::string encode() const;

  // For each group and then each connection, the hash that its programs have without dither and with sums
  // that wrap. Checkpoints identify a network by these hashes.
  std::vector<std::uint64_t> meanings;
  std::vector<std::string> findings;  // for each check, what has happened if it fails
  std::string live_keys = {};         // see live_keys.hpp
};

// How the finding of a check on a float ends.
inline constexpr std::string_view not_finite_finding = "is a NaN or infinite";
// And of one on the sum of a real DA.
inline constexpr std::string_view real_sum_finding = "the most at which its smallest weights stay precise";

// The name of the population or the connection that overflowed, and the message for users.
struct OverflowReport {
  std::string object;
  std::string message;
};
OverflowReport report_overflow(const core::ImageView& image, const ranvier_overflow& overflow);

}  // namespace ranvier
