// What the engines of all compiled targets share: a program, its memory, and the host's reads and writes.
#pragma once

#include "passes/compilation.hpp"
#include "targets/engine.hpp"
#include "targets/member_memory.hpp"

namespace ranvier::kernels {

// The feeds and probes of each member's slice, as generated code reads them. Their pointers must be the
// device's.
struct SliceTables {
  // Rasters suit a long run. Without them a probe writes every word itself.
  SliceTables(const Program& program, std::span<const Slice> slices, const ranvier_stage_range* range,
              bool uses_rasters);

  std::vector<device::Port> ports;
  std::vector<device::Probe> probes;
  device::StageRange stages{};                   // its spikes are still the host's
  std::vector<std::span<std::int32_t>> rasters;  // those that must be zeroed
  std::vector<std::size_t> in_lane_order;        // the taps that record a transposed group by its lanes

 private:
  void add(const Program& program, const Slice& slice, bool uses_rasters);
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
  std::vector<StageTime> take_stage_times() final;
  [[nodiscard]] std::uint32_t members() const final { return members_; }
  void select(std::uint32_t member) final { memory_->member = member; }
  std::vector<core::Outcome> run_members(std::span<const Slice> slices) final;

 protected:
  CompiledEngine(const Load& load, const Target& target);

  // The global memory of all members, and after it the table of arguments.
  [[nodiscard]] std::uint64_t memory_bytes() const { return arguments_offset() + 8 * code_.arguments.size(); }
  // Fills the memory, which must last, with the image as it is before step 1. Meanwhile another thread
  // compiles.
  void start(Memory& memory, const std::function<void(const std::string& source)>& compile);
  // Runs all the steps of each member's slice, even past an overflow, and returns their seconds.
  virtual double run_steps(std::span<const Slice> slices, const ranvier_stage_range* stages) = 0;
  // Puts the host's records into the network's order.
  void untranspose_probes(std::span<const Slice> slices, const SliceTables& tables) const;
  // What a launch's `alerts` points to.
  virtual device::Alerts& alerts() = 0;
  // Gives a launch its memory, and what the last launch found.
  void prepare(device::Launch& launch, void* memory);

  const std::unique_ptr<Compilation> compilation_;
  const Program& program_ = compilation_->program;
  const core::ImageView& image_ = program_.image;

 private:
  [[nodiscard]] std::uint64_t member_bytes() const { return program_.global_bytes - program_.constant_bytes; }
  [[nodiscard]] std::uint64_t arguments_offset() const {
    return program_.constant_bytes + members_ * member_bytes();
  }
  void fill(Memory& whole);
  void fill_streams();
  void finish(const Slice& slice);
  void clear(const Buffer& buffer);
  void clear_tags();
  std::vector<ranvier_overflow> take_overflows(std::uint64_t origin);

  GeneratedCode code_ = generate(*compilation_);
  std::uint32_t members_;
  std::span<const std::uint64_t> streams_;  // until the memory is filled
  std::optional<MemberMemory> memory_;
  std::uint64_t steps_done_ = 0;
};

}  // namespace ranvier::kernels
