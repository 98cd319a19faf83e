// Runs a program of microcode on blocks of lanes.
#pragma once

#include "support/shard.hpp"
#include "targets/interpreter/padded_vector.hpp"
#include "targets/interpreter/vector/lane_plan.hpp"
#include "targets/interpreter/vector/simd_loops.hpp"

namespace ranvier::kernels {

static_assert(most_chunk_lanes * sizeof(int) <= padding_bytes);

// The most lanes of a block that needs a buffer, for its lists or for what it emits.
constexpr int most_buffered_lanes = 1024;
constexpr std::size_t list_pitch = most_buffered_lanes + strip_lanes;

// What the parts of one engine share. They run one at a time.
struct LaneContext {
  LaneContext(const core::ImageView& own_image, Shard own_shard, int* own_state);

  [[nodiscard]] std::span<int> values(std::uint32_t variable) const {
    return {state + image.variables[variable].offset, image.variables[variable].words()};
  }

  const core::ImageView& image;
  Shard shard;
  int* state;
  const SimdLoops& simd;
  std::uint64_t step = 0;
  ranvier_overflow overflow{};  // the first since this was cleared
  bool has_carried = false;     // ever. Most runs never do, and need not bring the carries into the cache
  PaddedVector<int> scratch;
  PaddedVector<int> emitted = PaddedVector<int>(most_buffered_lanes);
  PaddedVector<std::uint32_t> lists = PaddedVector<std::uint32_t>(4 * list_pitch);  // one for each axis
  std::array<PaddedVector<std::uint32_t>, 2> flagged;  // a pass's sources and targets
  std::vector<core::U64> ranks;                        // of a top-k
};

// Where a program runs.
struct LaneSite {
  std::uint32_t hook;
  std::uint32_t group;  // the one that it updates, or its connection's target
  std::uint64_t stream;
  std::uint32_t all_lanes = 0;  // if not 0, it covers all of so many whenever it runs, and so keeps its draws
  std::span<const core::Field> fields = {};
  const Plane* planes = nullptr;
};

class LaneProgram {
 public:
  LaneProgram(LaneContext& context, Code code, const LaneSite& site);
  LaneProgram(LaneProgram&&) = default;

  [[nodiscard]] bool emits() const { return emits_; }
  // Computes what all lanes have in common.
  void begin(int iter = 0, bool checks = true);
  // The block has at least one lane. Returns the end of its list of spikes.
  std::uint32_t* run(const LaneBlock& block);

 private:
  void evaluate(std::uint32_t i);
  void renew_draws();

  LaneContext& context_;
  PlannedCode program_;
  std::uint32_t all_lanes_;
  bool emits_ = false;
  bool has_tap_variables_ = false;
  bool checks_ = true;
  std::vector<int> uniforms_;
  std::vector<std::uint32_t> changing_uniforms_;
  std::vector<LanePlan> plans_;
  PaddedVector<int> draws_;                                 // [step of four][draw][lane]
  std::pair<std::uint64_t, int> drawn_for_{UINT64_MAX, 0};  // the steps' quarter, and the iteration
  Frame frame_;
};

}  // namespace ranvier::kernels
