// The reference interpreter as an engine on a host, where memory comes from the heap.
#pragma once

#include <vector>

#include "ir/program.hpp"
#include "reference/machine.hpp"
#include "targets/engine.hpp"
#include "targets/interpreter/padded_vector.hpp"

namespace ranvier::kernels {

class InterpreterEngine : public Engine {
 public:
  explicit InterpreterEngine(const Load& load);

  core::Outcome run(const Slice& slice, const ranvier_stage_range* stages) override;
  void seek(std::uint64_t steps_done) override { machine_.seek(steps_done); }
  void read_variable(std::uint32_t variable, std::int32_t* values) override;
  void write_variable(std::uint32_t variable, const std::int32_t* values) override;
  void read_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                   std::uint64_t* words) override;
  void write_synmem(std::uint32_t connection, std::span<const WordRange> ranges,
                    const std::uint64_t* words) override;

 protected:
  const core::ImageView& image_;
  std::vector<std::uint32_t> firsts_;
  PaddedVector<std::int32_t> memory_;  // which starts with the image's state
  std::vector<std::uint64_t> synmem_;
  reference::Machine machine_;
  bool has_floats_ = image_.has_floats();

  virtual void run_stage(const Stage& stage);

 private:
  void run_stages(const Slice& slice, const ranvier_stage_range& range);

  std::vector<EntryPoint> entries_;  // of a shard. A whole image runs in the machine's own order
};

}  // namespace ranvier::kernels
