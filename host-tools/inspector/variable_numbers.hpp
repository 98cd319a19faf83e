// The numbers by which the inspector's routes name variables. Those of live keys come after the image's
// others, so a variable has the same number whichever keys its model makes live.
#pragma once

#include <algorithm>
#include <numeric>

#include "image/live_keys.hpp"

namespace ranvier::inspector {

// The operators' fields follow the image's variables, and keep their numbers.
class VariableNumbers {
 public:
  explicit VariableNumbers(const core::ImageView& image)
      : live_(LiveKeys::of(image)), indices_(image.variables.size()), numbers_(indices_.size()) {
    std::iota(indices_.begin(), indices_.end(), 0);
    std::ranges::sort(indices_, {}, [&](std::uint32_t index) {
      return std::pair(live_.forms.contains(index) && live_.forms.at(index).role == RANVIER_PARAMETER, index);
    });
    for (std::uint32_t number = 0; number < indices_.size(); ++number) numbers_[indices_[number]] = number;
  }

  [[nodiscard]] std::uint32_t of(std::uint32_t index) const {
    return index < numbers_.size() ? numbers_[index] : index;
  }
  [[nodiscard]] std::uint32_t index_of(std::uint32_t number) const {
    return number < indices_.size() ? indices_[number] : number;
  }
  [[nodiscard]] bool is_key(std::uint32_t index) const { return live_.keys.contains(index); }

 private:
  LiveKeys live_;
  std::vector<std::uint32_t> indices_;
  std::vector<std::uint32_t> numbers_;
};

}  // namespace ranvier::inspector
