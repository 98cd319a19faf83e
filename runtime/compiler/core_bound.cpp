// Bounds a population's cores from below, by counting SynMem words and axons for each block of neurons.
#include "compiler/core_bound.hpp"

#include <mutex>

#include "core/codec.hpp"

namespace ranvier::compiler {
namespace {

using std::uint32_t;
using std::uint64_t;

struct Use {
  uint64_t words = 0;
  uint64_t axons = 0;
};

void add_row(const WiredRow& row, core::Packing packing, uint32_t block, std::vector<Use>& blocks) {
  uint32_t previous = core::none;
  uint32_t room = 0;  // free places for synapses in the last word
  for (const uint32_t target : std::span(row.targets, row.count)) {
    const uint32_t index = target / block;
    const bool starts_row = index != previous;
    const bool starts_word = starts_row || room == 0;
    blocks[index].axons += starts_row ? 1 : 0;
    blocks[index].words += starts_word ? packing.words_each() : 0;
    room = (starts_word ? packing.per_word() : room) - 1;
    previous = index;
  }
}

// The fewest cuts that leave no part of `size` above `limit`.
uint64_t cuts(uint64_t size, uint64_t limit) { return size == 0 || limit == 0 ? 0 : (size - 1) / limit; }

}  // namespace

// Splitting a block of neurons never saves words or axons, so the cuts that the blocks need add up.
uint64_t least_cores(uint32_t neurons, std::span<const Wiring* const> incoming, const core::Budget& limit,
                     uint32_t block) {
  std::vector<Use> blocks((neurons - 1) / block + 1);
  std::mutex adding;
  for_each_chunk(incoming, "sizing", [&](std::size_t index, uint32_t chunk) {
    const Wiring& wiring = *incoming[index];
    if (!wiring.is_indexed()) return;
    const core::Packing packing(wiring.connection().synapse_bits);
    std::vector<Use> own(blocks.size());
    wiring.read_chunk(chunk, Detail::targets,
                      [&](const WiredRow& row) { add_row(row, packing, block, own); });
    const std::lock_guard lock(adding);
    for (std::size_t i = 0; i < own.size(); ++i) {
      blocks[i] = {blocks[i].words + own[i].words, blocks[i].axons + own[i].axons};
    }
  });
  uint64_t cores = 1;
  for (const Use& use : blocks) {
    cores += std::max(cuts(use.words, limit.synmem_words), cuts(use.axons, limit.axons));
  }
  return cores;
}

}  // namespace ranvier::compiler
