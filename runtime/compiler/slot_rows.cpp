#include "compiler/slot_rows.hpp"

#include <algorithm>

#include "core/codec.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {

SlotRows::SlotRows(std::uint32_t capacity, std::uint32_t targets, std::span<const core::Field> fields)
    : capacity_(capacity), used_(targets) {
  std::vector<std::int32_t> free_slot;
  for (const core::Field& field : fields) {
    if (field.width != 0) free_slot.push_back(core::holds(field, 0) ? 0 : field.min);
  }
  free_slot[core::source_field] = -1;
  columns_ = free_slot.size();
  values_.reserve(std::size_t{capacity} * targets * columns_);
  for (std::size_t left = std::size_t{capacity} * targets; left != 0; --left)
    values_.insert(values_.end(), free_slot.begin(), free_slot.end());
}

void SlotRows::add(std::uint32_t source, std::uint64_t count, const std::uint32_t* targets,
                   const std::int32_t* values) {
  if (targets == nullptr && count != 0 && count != used_.size())
    refuse("it has {} synapses, and must have {}", count, used_.size());
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t target = targets != nullptr ? targets[i] : i;
    if (target >= used_.size())
      refuse("it names target {}, but 'to' has {} neurons, numbered from 0", target, used_.size());
    if (used_[target] == capacity_)
      refuse("target {} starts with more synapses than its capacity of {}", target, capacity_);
    std::int32_t* slot = &values_[(used_[target]++ * used_.size() + target) * columns_];
    slot[core::source_field] = static_cast<std::int32_t>(source);
    std::copy_n(values + i * (columns_ - 1), columns_ - 1, slot + 1);
  }
}

}  // namespace ranvier::compiler
