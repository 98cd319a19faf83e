// An image's state and synapses as plain arrays, which no longer depend on cores or on SynMem's packing.
#pragma once

#include <vector>

#include "core/intervals.hpp"
#include "ir/program.hpp"

namespace ranvier::kernels::c {

using core::Interval;
using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// The elements of an array, or a single one if all are equal.
using Values = std::vector<int32_t>;
Interval interval_of(const Values& values);

// A variable as [width][lanes], or a field with a lane for each synapse. A field's values lack its shift.
struct Array {
  [[nodiscard]] const Values& start() const { return saved.empty() ? initial : saved; }
  [[nodiscard]] int32_t at(uint64_t index) const { return initial[initial.size() == 1 ? 0 : index]; }
  [[nodiscard]] bool is_number() const { return !changes && initial.size() == 1; }

  uint32_t side = RANVIER_TAPS;
  uint32_t lanes = 1;
  uint32_t width = 1;
  uint32_t input = none;  // the group, if the caller's inputs hold it
  bool is_kept = false;   // by a reset
  bool is_sum = false;    // a DA, its carries or a collective's operand, which helpers take as int32_t
  Interval declared = {};
  Values initial = {};  // after a reset, or at the start if it is kept
  Values saved = {};    // at the start, if a checkpoint makes that differ

  // What `find_ranges` proves: every value that it has up to an overflow, and whether it needs RAM.
  Interval range = {};
  bool changes = false;
};

// A connection's synapses are numbered by source and then by target. Slots go by their own number in place of
// the source, and a shared kernel by its rows.
struct Synapses {
  uint32_t count = 0;
  uint32_t first_field = 0;  // among the arrays
  Values row_starts = {};    // of indexed rows, for each source and then for the end
  Values targets = {};
  bool has_repeats = false;  // of a pair of neurons
  uint32_t fan_in = 0;       // the most synapses that end in one neuron

  // Empty unless the weight hook could be evaluated ahead. A synapse's weight is its entry times the factor.
  Values weights = {};
  int32_t weight_factor = 1;
  Interval sums = {};  // the exact sum of its terms for one target and step
};

struct Network {
  // The program must outlive it.
  explicit Network(const Program& of);

  [[nodiscard]] const Array& spikes(uint32_t group) const { return arrays[image.groups[group].spikes()]; }
  // The least and the greatest delay that a synapse can have.
  [[nodiscard]] core::DelayRange delays(uint32_t connection) const;
  // The target of each synapse, in their order. In a shared kernel, it is the column.
  [[nodiscard]] uint32_t column_of(uint32_t connection, uint32_t synapse) const;

  const Program& program;
  const core::ImageView& image;
  std::vector<Array> arrays;  // the image's variables under their own numbers, and then its fields
  std::vector<Synapses> connections;
};

}  // namespace ranvier::kernels::c
