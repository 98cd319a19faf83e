// What a storage format must provide. docs/contributing/adding-a-format.md walks through an example.
#pragma once

#include <memory>
#include <optional>

#include "core/requests.hpp"
#include "emitter/function_writer.hpp"
#include "formats/memory.hpp"

namespace ranvier::kernels {

using core::WordRange;

// What the passes must know of a storage before they divide the work.
struct Traits {
  // One stage delivers the spikes of all its sources, so those always travel and are never replicated.
  bool serves_all_sources = false;
  bool reads_all_sources = false;   // it publishes them itself, so they are never replicated either
  bool can_deliver_late = false;    // by as many steps as its shortest delay: see passes/space_exchanges.cpp
  bool can_pass_over_list = false;  // of spikes, in place of flags: see passes/fuse_row_passes.cpp
  bool keeps_row_threads = false;   // that pass gives each synapse to the thread that delivered it
  bool reads_few_sources = false;   // in each of its rows and columns: see passes/publish_source_state.cpp
  bool can_fuse = false;  // it can add spikes straight to a variable: see passes/fuse_accumulators.cpp
  bool takes_transposed_target = false;
  bool takes_narrow_tiles = false;  // of the target, in multiples of 8 lanes and not 32
  bool wants_narrow_tiles = false;  // so that a small target still fills the device
  int wanted_channels = 1;          // if not 1, it is faster with its target transposed: see Tiling::channels
  int wanted_slabs = 1;
  // Both sides fall into so many equal blocks, and no synapse leaves its block.
  std::uint32_t diagonal_blocks = 1;
  std::uint32_t tile_grain = 32;  // it is fastest if the target's tiles divide this, or are multiples of it
  std::uint64_t step_cost = 0;    // in instructions, if its synapses' number says little about that
};

// Each run of `sharers` tiles of the target has all its synapses from one run of `sources`; 0 if that is not
// so.
struct SourceSpan {
  std::uint32_t sources = 0;
  std::uint32_t sharers = 0;
};

// Reasons, by connection.
using Refusals = std::map<std::uint32_t, std::string>;

// The synapses of a connection, or of several, in one format. The members are in the order of their calls.
class Storage {
 public:
  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  // A format that keeps several connections together takes over a later storage of its own kind.
  virtual bool absorb(Storage& /*later*/) { return false; }
  [[nodiscard]] virtual Traits traits() const { return {}; }
  [[nodiscard]] virtual SourceSpan source_span(const Tiling& /*targets*/) const { return {}; }

  // Adds its buffers to the program, whose groups now have their tiles. If a connection turns out not to fit,
  // the passes start again without this format for it.
  virtual Refusals lay_out() = 0;
  [[nodiscard]] virtual bool adds_for_other_workers() const { return false; }
  // Whether the target's update can compute its sums, and the source's update publish its sources. Then they
  // get what emit_fused_update takes: see passes/fuse_products.cpp.
  [[nodiscard]] virtual bool can_multiply_in_update() const { return false; }
  [[nodiscard]] virtual bool can_publish_in_update() const { return false; }
  // The stages that take the place of a connection's deliver_spikes or pass_over_synapses, in an entry point.
  virtual std::vector<Stage> expand(const Stage& stage, std::uint32_t entry) = 0;

  // The name of its device code, which is embedded from the format's folder.
  [[nodiscard]] virtual std::string device_file() const = 0;
  // The body of the function of one of those stages.
  virtual std::string emit(FunctionWriter& out, const Stage& stage) const = 0;
  // What the firing worker does with the rows of a group's spikes (NoRows in device/cuda_spikes.cuh), or with
  // none, of all its spikes. Empty for nothing. At most one storage of a program may do anything.
  virtual std::string emit_sender(FunctionWriter& /*out*/, std::uint32_t /*group*/) const { return {}; }
  virtual std::string emit_last_product(FunctionWriter& /*out*/) const { return {}; }
  virtual std::string emit_publication(FunctionWriter& /*out*/) const { return {}; }

  // Fills its buffers from the image. The program is final, and another thread may be compiling it.
  virtual void load(Memory& memory) = 0;
  // As Engine::read_synmem and write_synmem: they convert through the codec, and cost what they touch.
  virtual void read(const Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
                    std::uint64_t* words) const = 0;
  virtual void write(Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
                     const std::uint64_t* words) = 0;
};

// A storage, or else the reason why the format cannot hold the connection.
struct Offer {
  std::unique_ptr<Storage> storage;
  std::string refusal = {};
};

struct Format {
  std::string_view name;
  std::string_view suits;                   // completes "chosen because ...", for `ranvier explain`
  std::optional<std::uint32_t> addressing;  // of the connections that it is offered; with none, of all
  // Estimated instructions to deliver one step's spikes, from counts alone.
  double (*cost)(const Program& program, const core::Connection& connection);
  // It may look at every synapse, since it is asked only if all cheaper formats have refused.
  Offer (*accept)(Program& program, std::uint32_t connection);
};

// The terms of the cost model.
constexpr double assumed_activity = 1.0 / 64;  // the fraction of sources that fire in a step
constexpr double stage_cost = 112;             // of a stage of a connection's own

// Feature maps are more active than other populations, and payloads often stand for dense values.
constexpr double expected_activity(const core::Group& group) {
  return group.graded != 0 ? 1.0 / 4 : group.rank == 3 ? 1.0 / 16 : assumed_activity;
}

}  // namespace ranvier::kernels
