// A program on its way through the passes, with the storages of its connections.
#pragma once

#include <functional>

#include "emitter/step_emitter.hpp"
#include "formats/format.hpp"

namespace ranvier::kernels {

struct Compilation {
  [[nodiscard]] Storage* storage_of(std::uint32_t connection) const {
    return storage_numbers[connection] == none ? nullptr : storages[storage_numbers[connection]].get();
  }
  // A connection without synapses has no storage, and asks for nothing.
  [[nodiscard]] Traits traits_of(std::uint32_t connection) const {
    return storage_numbers[connection] == none
               ? Traits{.takes_transposed_target = true, .takes_narrow_tiles = true}
               : traits[storage_numbers[connection]];
  }

  Program program;
  std::vector<std::unique_ptr<Storage>> storages = {};
  std::vector<Traits> traits = {};                  // of each storage
  std::vector<std::uint32_t> storage_numbers = {};  // by connection
  // Why a format did not fit a connection once the work was divided. These outlast an attempt.
  std::map<std::pair<std::uint32_t, std::string_view>, std::string> refusals = {};
};

struct Pass {
  std::string_view name;
  void (*run)(Compilation&);
};

// In the order in which they run. A pass that is named in `optimisations` can be switched off.
std::span<const Pass> all_passes();

// Is shown the program after each pass. If the passes start again, it is shown that attempt too.
using PassObserver = std::function<void(std::string_view pass, const Program&)>;

// Runs all passes and the checker. The image and the shard's ranges must outlive the result.
std::unique_ptr<Compilation> compile_step(const core::ImageView& image, Shard shard, const Target& target,
                                          const Options& options, const PassObserver& observe = {});

GeneratedCode generate(const Compilation& compilation);

// The stages in the interpreter's order, divided among a shard's entry points, with no choice made.
Program interpreter_program(const core::ImageView& image, Shard shard);

// About how many instructions a step takes, from which a target decides how many workers to use.
std::uint64_t step_cost(const core::ImageView& image, Shard shard);

}  // namespace ranvier::kernels
