// Puts the synapses of an indexed row in order of target.
#pragma once

#include <cstdint>
#include <vector>

namespace ranvier::compiler {

struct WiredRow {
  std::uint32_t source;
  std::uint64_t count;
  const std::uint32_t* targets;  // indexed rows only
  const std::uint64_t* fields;   // each synapse's bits, apart from its index; null if no field takes any
  std::uint32_t words_each = 1;  // of `fields`
};

class RowSorter {
 public:
  // Every target lies below `targets`.
  explicit RowSorter(std::uint32_t targets);

  // The sort is stable, because repeated synapses of one pair are told apart by their order. The row may then
  // point into the sorter, until the next call.
  void sort(WiredRow& row);

 private:
  void sort_by_digits(std::uint64_t count);

  int digits_;
  int digit_bits_;
  std::vector<std::uint64_t> order_;  // sort keys: target << 32 | position in the given row
  std::vector<std::uint64_t> spare_;
  std::vector<std::uint32_t> targets_;
};

}  // namespace ranvier::compiler
