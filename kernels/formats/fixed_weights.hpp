// The weights of a connection that does not learn, which the host can compute before a run.
#pragma once

#include <optional>
#include <vector>

#include "core/codec.hpp"
#include "core/image_view.hpp"

namespace ranvier::kernels {

class FixedWeights {
 public:
  // Empty unless each weight is a function of one field alone.
  static std::optional<FixedWeights> of(const core::ImageView& image, const core::Connection& connection);

  // The caller holds a DefaultFloatMode.
  [[nodiscard]] int at(const std::uint64_t* words, core::Slot slot) const {
    if (!hook_.empty()) return computed(core::read_field(field_, words, slot));
    if (by_code_.empty()) return core::read_field(field_, words, slot);
    if (field_.width == 0) return by_code_[0];
    return by_code_[words[slot.word] >> (slot.bit + field_.offset) & core::low_bits(field_.width)];
  }

  // These three stay true whatever the host writes to the field.
  std::optional<int> constant;
  int bits = 1;        // with the sign
  int zero_bits = 31;  // at the low end

 private:
  void admit(int weight);
  [[nodiscard]] int computed(int field) const;

  core::Field field_;
  // Both are empty if the weight is the field.
  std::vector<int> by_code_;
  std::vector<core::Instruction> hook_;  // for a real field, which has too many codes for a table
};

}  // namespace ranvier::kernels
