// Deals the synapses of a connection that rewires into the slots of their targets.
#pragma once

#include <span>
#include <vector>

#include "core/format.hpp"

namespace ranvier::compiler {

class SlotRows {
 public:
  // `fields` are the connection's, of which the first holds a slot's source. All slots start free.
  SlotRows(std::uint32_t capacity, std::uint32_t targets, std::span<const core::Field> fields);

  // Takes a row as the plugin gives it. Without `targets`, it is dense.
  void add(std::uint32_t source, std::uint64_t count, const std::uint32_t* targets,
           const std::int32_t* values);
  // One slot of every target, as [target][fields that take bits].
  [[nodiscard]] const std::int32_t* row(std::uint32_t slot) const {
    return &values_[std::size_t{slot} * used_.size() * columns_];
  }

 private:
  std::uint32_t capacity_;
  std::size_t columns_ = 0;
  std::vector<std::uint32_t> used_;  // slots, by target
  std::vector<std::int32_t> values_;
};

}  // namespace ranvier::compiler
