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

// The reference engine's working memory: sums on their way to a finish hook, and one value an instruction.
uint64_t finish_words(const ImageView& image);
uint32_t longest_program(const ImageView& image);
constexpr uint32_t embedded_lanes = 8;

// The least room for messages with which a host can feed, read and write everything.
uint64_t least_message_room(const ImageView& image);

// The bytes that a microcontroller needs for an image, a working copy of its SynMem, its state and messages.
uint64_t footprint(const ImageView& image, uint64_t image_bytes);

}  // namespace ranvier::core
