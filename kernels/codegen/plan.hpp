// How a compiled engine divides an image among its workers and arranges it in memory. It ignores the image's
// cores, and follows from shapes alone.
#pragma once

#include <vector>

#include "core/image_view.hpp"
#include "device/launch.hpp"

namespace ranvier::kernels {

struct Hardware {
  std::uint32_t workers = 1;
  // Gives a large group workers of its own, so that each reads fewer, longer pieces of rows. Otherwise it is
  // spread over all, which balances few workers better.
  bool separates_groups = false;
  std::uint32_t resident_words = 0;  // that each worker can keep in memory of its own
};

// One number for each synapse, at a byte offset in the synapse memory.
struct Plane {
  std::uint64_t offset = 0;
  std::uint32_t bytes = 0;  // of each; 0 if there is no such plane
};

// Synapses are in order of source, then target, then ordinal. A field's plane holds value / 2^shift.
struct RowsPlan {
  std::uint64_t synapses = 0;
  Plane pieces;  // these two are for indexed rows
  Plane targets;
  std::vector<Plane> fields;
  std::uint64_t fields_offset = 0;  // the fields' planes lie together
  std::uint64_t fields_bytes = 0;
  std::uint32_t sums = core::none;  // the home of [delay][target] sums that wait for a finish hook
  bool delivery_reads_sources = false;
  bool shares_sources = false;  // workers read variables of sources that other workers write
};

struct Plan {
  Plan(const core::ImageView& image, const Hardware& hardware);

  std::uint32_t workers = 1;
  std::vector<device::Tiling> groups;
  std::vector<int> slots_before;    // for each group: the neurons of earlier groups on its first worker
  std::vector<device::Home> homes;  // the image's variables, and then the connections' sums
  std::vector<RowsPlan> connections;
  std::uint64_t state_words = 0;
  std::uint64_t synapse_bytes = 0;
  std::uint32_t resident_words = 0;
  std::uint32_t mailbox_words = 0;
  bool has_payloads = false;

  [[nodiscard]] std::uint64_t mail_words() const { return std::uint64_t{2} * workers * mailbox_words; }
};

// About how many instructions a step takes, if neurons fire in one step of a few hundred.
std::uint64_t step_cost(const core::ImageView& image);

// Whether a pass uses variables of sources at the synapses.
bool reads_sources(const core::ImageView& image, const core::Pass& pass);

// Whether every run of a collective lies in one tile.
inline bool is_local(const core::Collective& collective, const device::Tiling& tiling) {
  return tiling.tiles == 1 || tiling.tile % collective.block == 0;
}

}  // namespace ranvier::kernels
