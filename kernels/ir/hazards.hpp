// Tracks which accesses conflict since the last barrier. `schedule` places barriers with it, and the checker
// verifies them.
#pragma once

#include <set>

#include "ir/program.hpp"

namespace ranvier::kernels {

// The widest set of threads that may touch the same words as an access does.
enum class Scope : std::uint8_t { thread, worker, grid };

Scope scope_of(const Program& program, const Access& access);

constexpr bool commute(Mode a, Mode b) { return a == b && a != Mode::write; }

// Whether the order of two stages matters.
bool conflict(const Stage& a, const Stage& b);

// Hazards among the threads of one worker.
class WorkerHazards {
 public:
  // Between two meetings, the stages that await one do not run.
  explicit WorkerHazards(const Program& program, bool is_meeting = true)
      : program_(&program), is_meeting_(is_meeting), pending_(program.class_starts.size()) {}

  // A buffer on which the stage conflicts with an earlier one, or none.
  [[nodiscard]] std::uint32_t conflict(const Stage& stage) const;
  // Moves past a stage, which may be a barrier.
  void pass(const Stage& stage);
  // Adds the other's pending accesses, and says whether any was new.
  bool merge(const WorkerHazards& other);
  [[nodiscard]] bool is_clear() const;

 private:
  [[nodiscard]] core::Range classes_of(const Stage& stage) const;

  const Program* program_;
  bool is_meeting_;
  // For each block class, by buffer: a bit for each mode, within a thread's own lanes and beyond them.
  std::vector<std::map<std::uint32_t, unsigned>> pending_;
};

// The buffers that one worker writes and another reads.
std::set<std::uint32_t> find_grid_buffers(const Program& program);

// A stage's reads of other workers' words and its writes that others will read, without those of its body.
struct GridAccesses {
  GridAccesses(const Program& program, const std::set<std::uint32_t>& grid_buffers, const Stage& stage);

  [[nodiscard]] bool empty() const { return reads.empty() && writes.empty(); }

  std::set<std::uint32_t> reads;
  std::set<std::uint32_t> writes;
};

// Hazards between workers, on the buffers that have no bit in Program::hazard_bits.
class GridHazards {
 public:
  GridHazards(const Program& program, const std::set<std::uint32_t>& grid_buffers)
      : program_(&program), grid_buffers_(&grid_buffers) {}

  [[nodiscard]] std::uint32_t conflict(const Stage& stage) const;
  void pass(const Stage& stage);
  bool merge(const GridHazards& other);

 private:
  const Program* program_;
  const std::set<std::uint32_t>* grid_buffers_;
  std::set<std::uint32_t> read_;
  std::set<std::uint32_t> written_;
};

// The bits that some buffers have in Program::hazard_bits.
unsigned hazard_mask(const Program& program, const std::set<std::uint32_t>& buffers);

}  // namespace ranvier::kernels
