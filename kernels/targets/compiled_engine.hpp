// What the engines of all compiled targets share: a program, its memory, and the host's reads and writes.
#pragma once

#include "passes/compilation.hpp"
#include "targets/engine.hpp"

namespace ranvier::kernels {

// A slice's feeds and probes, as generated code reads them. Their pointers must be the device's.
struct SliceTables {
  // Rasters suit a long run. Without them a probe writes every word itself.
  SliceTables(const Program& program, const Slice& slice, const ranvier_stage_range* range,
              bool uses_rasters);

  std::vector<device::Port> ports;
  std::vector<device::Probe> probes;
  device::StageRange stages{};                   // its spikes are still the host's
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
  std::vector<StageTime> take_stage_times() final;

 protected:
  CompiledEngine(const Load& load, const Target& target);

  // The program's global memory, and after it the table of arguments.
  [[nodiscard]] std::uint64_t memory_bytes() const {
    return program_.global_bytes + 8 * code_.arguments.size();
  }
  // Fills the memory, which must last, with the image as it is before step 1. Meanwhile another thread
  // compiles.
  void start(Memory& memory, const std::function<void(const std::string& source)>& compile);
  // Runs all the steps, even past an overflow, and returns their seconds.
  virtual double run_steps(const Slice& slice, const ranvier_stage_range* stages) = 0;
  // What a launch's `alerts` points to.
  virtual device::Alerts& alerts() = 0;
  // Gives a launch its memory, and what the last launch found.
  void prepare(device::Launch& launch, void* memory);

  const std::unique_ptr<Compilation> compilation_;
  const Program& program_ = compilation_->program;
  const core::ImageView& image_ = program_.image;

 private:
  void fill();
  void clear(const Buffer& buffer);
  void clear_tags();
  void untranspose_probes(const Slice& slice) const;
  ranvier_overflow take_overflow(std::uint64_t origin);

  GeneratedCode code_ = generate(*compilation_);
  Memory* memory_ = nullptr;
  std::uint64_t steps_done_ = 0;
};

}  // namespace ranvier::kernels
