#include "core/budget.hpp"

#include <algorithm>

#include "core/memory_plan.hpp"

namespace ranvier::core {

const Resource* exceeded(const Budget& use, const Budget& limit) {
  for (const Resource& resource : resources) {
    if (use.*resource.amount > limit.*resource.amount) return &resource;
  }
  return nullptr;
}

NeuronCost::NeuronCost(const ImageView& image, uint32_t group) {
  const auto count_program = [&](Range code) {
    fixed_.microcode = std::max<uint64_t>(fixed_.microcode, code.count);
  };
  const auto count_variables = [&](Range variables, bool as_source, bool as_target) {
    for (const Variable& variable : slice(image.variables, variables)) {
      if (!(variable.side == RANVIER_SOURCES ? as_source : as_target)) continue;
      if (variable.side == RANVIER_UNIFORM || variable.side == RANVIER_TAPS) {
        fixed_.state_words += variable.words();
      } else {
        words_each_ += variable.width;
      }
      if (variable.role == RANVIER_ACCUMULATOR) ++accumulators_each_;
    }
  };

  count_variables(image.groups[group].variables, false, true);
  for (const Phase& phase : slice(image.phases, image.groups[group].phases)) count_program(phase.code);
  for (const Connection& connection : image.connections) {
    const bool incoming = connection.target == group;
    if (!incoming && connection.source != group) continue;
    count_variables(connection.variables, connection.source == group, incoming);
    if (!incoming) continue;
    count_program(connection.weight);
    count_program(connection.finish);
    for (const Pass& pass : slice(image.passes, connection.passes)) count_program(pass.code);
    fixed_.delay = std::max<uint64_t>(fixed_.delay, image.delays(connection).max);
  }
}

Budget NeuronCost::of(uint64_t neurons) const {
  Budget use = fixed_;
  use.neurons = neurons;
  use.state_words += neurons * words_each_;
  use.accumulators = neurons * accumulators_each_;
  return use;
}

Budget core_use(const ImageView& image, uint32_t core) {
  const uint32_t group = image.cores[core].group;
  Budget use = NeuronCost(image, group).of(image.cores[core].neurons.count);
  for (const Connection& connection : image.connections) {
    if (connection.target != group || connection.segments.count == 0) continue;
    const Segment& segment =
        image.segments[connection.segments.first + core - image.groups[group].cores.first];
    use.synmem_words += segment.words;
    use.axons += segment.rows;
  }
  return use;
}

uint64_t finish_words(const ImageView& image) {
  uint64_t words = 0;
  for (const Connection& connection : image.connections) {
    if (connection.finish.count == 0) continue;
    for (const Core& core : slice(image.cores, image.groups[connection.target].cores)) {
      words = std::max(words, uint64_t{core.neurons.count} * image.delays(connection).count());
    }
  }
  return words;
}

uint32_t longest_program(const ImageView& image) {
  uint32_t longest = 0;
  for (const Phase& phase : image.phases) longest = std::max(longest, phase.code.count);
  for (const Pass& pass : image.passes) longest = std::max(longest, pass.code.count);
  for (const Connection& connection : image.connections) {
    longest = std::max({longest, connection.weight.count, connection.finish.count});
  }
  return longest;
}

uint64_t least_message_room(const ImageView& image) {
  uint64_t largest = 0;
  for (const Group& group : image.groups) largest += group.is_input() ? uint64_t{9} * group.size + 40 : 0;
  for (const Variable& variable : image.variables) largest = std::max(largest, 4 * variable.words());
  return largest + 1024;
}

uint64_t footprint(const ImageView& image, uint64_t image_bytes) {
  return image_bytes + plan_memory(image, UINT64_MAX).total_bytes();
}

}  // namespace ranvier::core
