// What a core's contents cost, against the limits of its profile.
#pragma once

#include <array>

#include "core/image_view.hpp"

namespace ranvier::core {

struct Resource {
  const char* key;  // in a profile and in a printed map
  const char* noun;
  uint64_t Budget::* amount;
};

inline constexpr std::array<Resource, 7> resources{{
    {"neurons", "neurons", &Budget::neurons},
    {"state_words", "state words", &Budget::state_words},
    {"accumulators", "dendritic accumulators", &Budget::accumulators},
    {"synmem_words", "SynMem words", &Budget::synmem_words},
    {"axons", "axon entries", &Budget::axons},
    {"delay", "steps of delay", &Budget::delay},
    {"microcode", "instructions in one program", &Budget::microcode},
}};

// The first resource of which `use` takes too much, or null.
const Resource* exceeded(const Budget& use, const Budget& limit);

// A population's cost on one core, without its synapses. Per-source variables count at their source.
class NeuronCost {
 public:
  NeuronCost(const ImageView& image, uint32_t group);

  [[nodiscard]] Budget of(uint64_t neurons) const;

 private:
  Budget fixed_;
  uint64_t words_each_ = 0;
  uint64_t accumulators_each_ = 0;
};

Budget core_use(const ImageView& image, uint32_t core);

}  // namespace ranvier::core
