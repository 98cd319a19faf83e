// Runs microcode one instruction at a time over a block of lanes, so that decoding costs little for each
// lane.
#pragma once

#include "core/memory_plan.hpp"
#include "engine/workspace.hpp"

namespace ranvier::board {

// All programs share the workspace's registers, so only the one that was made last may run.
class BlockProgram {
 public:
  struct Site {
    core::Range code;
    std::uint32_t hook = RANVIER_UPDATE;
    std::uint64_t stream = 0;
    const core::Connection* connection = nullptr;
    std::int32_t iter = 0;
  };

  // Computes the values that are the same in every lane, for blocks of up to `most_lanes`.
  BlockProgram(Workspace& workspace, const Site& site, std::uint32_t most_lanes = core::wide_embedded_lanes);

  // Returns what the lanes emit, or null if the program emits nothing.
  const std::int32_t* run(Block& block);

  // Runs on consecutive neurons, and calls consume(their range, what they emit) for each block that emits.
  template <class Consume>
  void run_neurons(Block& block, std::uint32_t neurons, Consume consume) {
    for (block.first = 0; block.first < neurons; block.first += block.count) {
      block.count = std::min(workspace_.lanes, neurons - block.first);
      if (const std::int32_t* emitted = run(block)) consume(core::Range{block.first, block.count}, emitted);
    }
  }

 private:
  [[nodiscard]] std::int32_t* value(std::uint32_t instruction) const {
    return workspace_.registers + instruction * workspace_.lanes;
  }
  bool compute_uniform(const core::Instruction& instruction, std::int32_t* out) const;
  void list_lanes(Block& block) const;
  void run_listed(const core::Instruction& instruction, const Block& block, std::int32_t* out) const;
  void access_variable(const core::Instruction& instruction, const Block& block, std::int32_t* out) const;
  void check_range(const core::Instruction& instruction, const Block& block) const;
  void check_exact(const core::Instruction& instruction, const Block& block) const;
  void fail(const core::Instruction& check, const Block& block, std::uint32_t lane) const;

  Workspace& workspace_;
  Site site_;
  std::span<const core::Instruction> code_;
};

}  // namespace ranvier::board
