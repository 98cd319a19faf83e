#include "image/profile.hpp"

#include "core/budget.hpp"
#include "support/text.hpp"

namespace ranvier {

Resources to_resources(const core::Budget& budget) {
  Resources amounts;
  for (const core::Resource& resource : core::resources) amounts[resource.key] = budget.*resource.amount;
  return amounts;
}

BoardProfile to_profile(std::string_view name, const core::Profile& record) {
  return {std::string(name), record.chips, record.cores_per_chip, to_resources(record.core),
          record.memory_bytes};
}

core::Profile to_record(const BoardProfile& board) {
  core::Profile record{{}, board.chips, board.cores_per_chip, {}, board.memory_bytes};
  for (const core::Resource& resource : core::resources) {
    if (!board.core.contains(resource.key)) {
      refuse("the board {} does not limit {}", quote(board.name), resource.key);
    }
    record.core.*resource.amount = board.core.at(resource.key);
  }
  if (record.core.neurons == 0) refuse("the cores of the board {} hold no neurons", quote(board.name));
  return record;
}

}  // namespace ranvier
