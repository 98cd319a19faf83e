#include "ir/checker.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "ir/hazards.hpp"
#include "ir/printer.hpp"

namespace ranvier::kernels {
namespace {

class Checker {
 public:
  explicit Checker(const Program& program) : program_(program), grid_buffers_(find_grid_buffers(program)) {}

  std::string run() {
    WorkerHazards after_prologue(program_);
    walk(program_.prologue, after_prologue, "worker");
    if (!after_prologue.is_clear()) fault_ = "the prologue does not end with a barrier";
    for (const EntryPoint& entry : program_.entries) {
      WorkerHazards within(program_), apart(program_, false);
      GridHazards between(program_, grid_buffers_);
      // The main entry point repeats, so its second round meets what the first left.
      for (int round = entry.number == RANVIER_MAIN_ENTRY ? 2 : 1; round != 0; --round) {
        walk(entry.stages, within, "worker");
        if (program_.exchange_period > 1) walk(entry.stages, apart, "worker");
        walk(entry.stages, between, "grid");
      }
      check_exchanges(entry.stages);
      check_conditional_barriers(entry.stages);
    }
    return fault_;
  }

 private:
  void report(const Stage& stage, std::string_view cause) {
    if (fault_.empty()) fault_ = fmt::format("'{}' {}", stage_title(program_, stage), cause);
  }

  template <class Hazards>
  void walk(const std::vector<Stage>& stages, Hazards& hazards, const char* scope) {
    for (const Stage& stage : stages) {
      if (const std::uint32_t buffer = hazards.conflict(stage); buffer != none)
        report(stage,
               fmt::format("needs a {} barrier before it touches {}", scope, program_.buffers[buffer].name));
      hazards.pass(stage);
    }
  }

  // A body runs between two barriers of its worker, and its reads of other workers' words count as the
  // sender's.
  void check_exchanges(const std::vector<Stage>& stages) {
    const Stage* sender = nullptr;
    int open = 0;
    for (const Stage& stage : stages) {
      if (stage.takes_spikes) report(stage, "has no list of spikes");
      const bool is_grid_barrier =
          stage.action == Action::sync_grid || stage.action == Action::sync_grid_if_hazard;
      if (open != 0 && (is_grid_barrier || !GridAccesses(program_, grid_buffers_, stage).empty()))
        report(stage, "meets other workers in the middle of an exchange");
      if (stage.releases_reads) sender = &stage;
      if (stage.action == Action::send_spikes || stage.action == Action::arrive_grid) ++open;
      if (stage.action == Action::receive_spikes || stage.action == Action::await_grid) --open;

      WorkerHazards within(program_);
      walk(stage.body, within, "worker");
      for (const Stage& inner : stage.body) {
        const GridAccesses own(program_, grid_buffers_, inner);
        const bool is_announced =
            own.reads.empty() || stage.action == Action::list_ghost_spikes ||
            (sender != nullptr &&
             std::ranges::includes(GridAccesses(program_, grid_buffers_, *sender).reads, own.reads));
        if (!own.writes.empty() || !is_announced)
          report(inner, "touches other workers' words with no barrier");
      }
    }
    if (open != 0) report(stages.back(), "leaves an exchange unfinished");
  }

  void check_conditional_barriers(const std::vector<Stage>& stages) {
    const Stage* previous = nullptr;
    for (const Stage& stage : stages) {
      const GridAccesses own(program_, grid_buffers_, stage);
      const unsigned reads = hazard_mask(program_, own.reads), writes = hazard_mask(program_, own.writes);
      const bool is_covered = previous != nullptr && previous->action == Action::sync_grid_if_hazard &&
                              previous->condition == stage.condition && previous->hazard_reads == reads &&
                              previous->hazard_writes == writes;
      if ((reads | writes) != 0 && !is_covered) report(stage, "needs a conditional grid barrier before it");
      if (stage.kind != StageKind::barrier || stage.action == Action::sync_grid_if_hazard) previous = &stage;
    }
  }

  const Program& program_;
  std::set<std::uint32_t> grid_buffers_;
  std::string fault_;
};

}  // namespace

std::string find_fault(const Program& program) { return Checker(program).run(); }

}  // namespace ranvier::kernels
