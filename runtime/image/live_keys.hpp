// What an image's notes say of its live keys. <ranvier/abi/live_keys.h> explains keys and words.
#pragma once

#include <ranvier/abi/live_keys.h>

#include <map>
#include <string>
#include <vector>

#include "core/image_view.hpp"

namespace ranvier {

struct KeyWord {
  std::uint32_t variable = 0;
  std::vector<ranvier_conversion_step> conversion;
};

struct LiveKey {
  double least = 0;
  double greatest = 0;
  std::string reason;
  std::uint32_t divisor = core::none;  // another key's variable
  double greatest_ratio = 0;
  std::vector<KeyWord> words = {};
};

// What a key's or a word's variable is in the network with its keys fixed.
struct FixedForm {
  std::uint32_t role = RANVIER_PARAMETER;  // which stands for a constant
  core::Range name;
};

struct LiveKeys {
  // Refuses notes that do not suit the image.
  static LiveKeys of(const core::ImageView& image);
  [[nodiscard]] std::string encode() const;

  // A variable as the network with its keys fixed has it. A constant has no name.
  [[nodiscard]] core::Variable fixed(const core::ImageView& image, std::uint32_t variable) const;
  // Whether only a live key makes it a variable that can change.
  [[nodiscard]] bool adds(std::uint32_t variable) const {
    return forms.contains(variable) && forms.at(variable).role != RANVIER_SCRATCH;
  }

  // Both by variable.
  std::map<std::uint32_t, LiveKey> keys;
  std::map<std::uint32_t, FixedForm> forms;
};

}  // namespace ranvier
