// A board profile: the number of cores on a board, and the limits of each core.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace ranvier {

// Amounts for one core: neurons, state_words, accumulators, synmem_words, axons, delay and microcode.
using Resources = std::map<std::string, std::uint64_t>;

struct BoardProfile {
  // A shipped profile by its name, or a file by its path.
  static BoardProfile load(const std::string& name_or_path);

  std::string name;
  std::uint32_t chips = 0;
  std::uint32_t cores_per_chip = 0;
  Resources core;
  std::uint64_t memory_bytes = 0;  // of the whole board; 0 for no limit

  friend bool operator==(const BoardProfile&, const BoardProfile&) = default;
};

}  // namespace ranvier
