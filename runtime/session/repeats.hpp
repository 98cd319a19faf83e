// What a matrix holds for a pair of neurons that several synapses join.
#pragma once

#include <utility>

#include "image/symbols.hpp"
#include "session/excerpt.hpp"
#include "support/float_mode.hpp"

namespace ranvier {

// An excerpt visits the synapses of a pair one after another.
class RepeatFinder {
 public:
  bool is_repeat(const Synapse& synapse) {
    const std::pair pair(synapse.source, synapse.target);
    return std::exchange(last_, pair) == pair;
  }

 private:
  std::pair<std::uint32_t, std::uint32_t> last_{core::none, core::none};
};

// Whether one synapse with the sum of the values would do the work of several. That holds for the field or
// view `weights`, and for a field that a spike delivers as it is. It fails for a delay or a tag.
bool is_additive(const core::ImageView& image, const Symbol& symbol);

// Joins the values of a pair's synapses, which are words as SynMem holds them.
class RepeatJoiner {
 public:
  RepeatJoiner(const core::ImageView& image, const Symbol& symbol)
      : adds_(is_additive(image, symbol)), is_real_(symbol.is_real()), float_mode_(is_real_) {}

  // Adds a further synapse to a pair's value. Refuses values that differ and do not add up, and a sum that
  // does not fit.
  std::int32_t operator()(std::int32_t so_far, std::int32_t next, std::uint32_t post,
                          std::uint32_t pre) const;

 private:
  bool adds_;
  bool is_real_;
  DefaultFloatMode float_mode_;
};

// Refuses a field whose matrix a run could fail to record, so that the run fails before its first step.
void require_recordable_matrix(const Image& whole, const Symbol& symbol, core::Range rows);

}  // namespace ranvier
