// What the CPU's and the GPU's engines share: an image in the memory of a plan, and the way back.
#pragma once

#include <memory>

#include "codegen/fabric_rows.hpp"
#include "codegen/planes.hpp"
#include "codegen/shard_view.hpp"
#include "engine.hpp"

namespace ranvier::kernels {

// A slice's feeds and taps, as generated code reads them. Their pointers must be the device's.
struct SliceTables {
  // Rasters suit a long run. Without them a tap writes every word itself.
  SliceTables(const ShardView& image, const Plan& plan, const Slice& slice, const ranvier_stage_range* leg_,
              bool uses_rasters);

  std::vector<device::Port> ports;
  std::vector<device::Tap> taps;
  device::Leg leg{};                             // its spikes are still the host's
  std::vector<std::span<std::int32_t>> rasters;  // those that must be zeroed
};

class CompiledEngine : public Engine {
 public:
  core::Outcome run(const Slice& slice, const ranvier_stage_range* stages) final;
  void seek(std::uint64_t steps_done) final;
  void read_variable(std::uint32_t variable, std::int32_t* values) final;
  void write_variable(std::uint32_t variable, const std::int32_t* values) final;
  void read_synmem(std::uint32_t connection, std::span<const WordRange> ranges, std::uint64_t* words) final;
  void write_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                    const std::uint64_t* words) final;

 protected:
  CompiledEngine(const ShardView& image, Plan plan) : image_(image), plan_(std::move(plan)) {}

  // Gives the memory, which must last, the image as it is before step 1.
  void fill(Memory& memory);
  // Takes all the steps, even past an overflow, and returns their seconds.
  virtual double run_steps(const Slice& slice) = 0;
  // What a launch's `alerts` points to.
  virtual device::Alerts& alerts() = 0;
  // Gives a launch what the last one found.
  void pass_on_alerts(device::Launch& launch);

  const ranvier_stage_range* leg_ = nullptr;
  const ShardView image_;
  const Plan plan_;

 private:
  void clear_tags();
  ranvier_overflow take_overflow(std::uint64_t origin);
  void write_home(const HomePlan& home, const std::int32_t* values);
  [[nodiscard]] std::vector<std::int32_t> read_home(const HomePlan& home) const;

  Memory* memory_ = nullptr;
  std::unique_ptr<FabricRows> fabric_;
  std::map<std::uint32_t, Planes> planes_;
  std::uint64_t steps_done_ = 0;
};

}  // namespace ranvier::kernels
