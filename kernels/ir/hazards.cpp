#include "ir/hazards.hpp"

#include <algorithm>

namespace ranvier::kernels {

using std::uint32_t;

namespace {

constexpr unsigned pending_bit(Mode mode, bool is_own) {
  return 1U << (2 * static_cast<int>(mode) + (is_own ? 1 : 0));
}

// The pending accesses that a new one conflicts with.
constexpr unsigned conflicting_bits(Mode mode, bool is_own) {
  unsigned bits = 0;
  for (const Mode earlier : {Mode::read, Mode::write, Mode::add}) {
    if (!commute(earlier, mode))
      bits |= pending_bit(earlier, false) | (is_own ? 0 : pending_bit(earlier, true));
  }
  return bits;
}

}  // namespace

Scope scope_of(const Program& program, const Access& access) {
  const Buffer& buffer = program.buffers[access.buffer];
  if (buffer.is_shared_by_workers && program.workers > 1) return Scope::grid;
  if (access.reach == Reach::own_lanes) return Scope::thread;
  const bool is_remote = access.reach == Reach::all_lanes && program.workers > 1 && buffer.has_lanes() &&
                         !program.groups[buffer.group].is_local;
  return is_remote ? Scope::grid : Scope::worker;
}

bool conflict(const Stage& a, const Stage& b) {
  return std::ranges::any_of(a.accesses, [&](const Access& one) {
    return std::ranges::any_of(b.accesses, [&](const Access& other) {
      return one.buffer == other.buffer && !commute(one.mode, other.mode);
    });
  });
}

core::Range WorkerHazards::classes_of(const Stage& stage) const {
  if (stage.awaits_meeting && !is_meeting_) return {};
  const uint32_t own = program_->class_of(stage);
  return own == none ? core::Range{0, static_cast<uint32_t>(pending_.size())} : core::Range{own, 1};
}

uint32_t WorkerHazards::conflict(const Stage& stage) const {
  if (!program_->target.has_threads()) return none;
  for (const auto& pending : core::slice(std::span(pending_), classes_of(stage))) {
    for (const Access& access : stage.accesses) {
      const auto found = pending.find(access.buffer);
      if (found != pending.end() &&
          (found->second & conflicting_bits(access.mode, access.reach == Reach::own_lanes)) != 0)
        return access.buffer;
    }
  }
  return none;
}

void WorkerHazards::pass(const Stage& stage) {
  for (auto& pending : core::slice(std::span(pending_), classes_of(stage))) {
    if (stage.ends_with_barrier) {
      if (!stage.is_conditional()) pending.clear();
      continue;
    }
    for (const Access& access : stage.accesses) {
      pending[access.buffer] |= pending_bit(access.mode, access.reach == Reach::own_lanes);
      // One thread sends a worker's spikes, which tells the others that all its threads have read their
      // words.
      if (scope_of(*program_, access) == Scope::grid && !stage.releases_reads)
        pending[program_->spike_queue] |= pending_bit(Mode::add, false);
    }
  }
}

bool WorkerHazards::merge(const WorkerHazards& other) {
  bool has_grown = false;
  for (std::size_t i = 0; i < pending_.size(); ++i) {
    for (const auto& [buffer, bits] : other.pending_[i]) {
      has_grown = has_grown || (bits & ~pending_[i][buffer]) != 0;
      pending_[i][buffer] |= bits;
    }
  }
  return has_grown;
}

bool WorkerHazards::is_clear() const {
  return !program_->target.has_threads() ||
         std::ranges::all_of(pending_, [](const auto& own) { return own.empty(); });
}

std::set<uint32_t> find_grid_buffers(const Program& program) {
  std::set<uint32_t> read, written;
  for_all_stages(program, [&](const Stage& stage) {
    for (const Access& access : stage.accesses) {
      if (access.mode != Mode::read) written.insert(access.buffer);
      if (scope_of(program, access) == Scope::grid) read.insert(access.buffer);
    }
  });
  std::erase_if(read, [&](uint32_t buffer) { return !written.contains(buffer); });
  return read;
}

GridAccesses::GridAccesses(const Program& program, const std::set<uint32_t>& grid_buffers,
                           const Stage& stage) {
  for (const Access& access : stage.accesses) {
    if (!grid_buffers.contains(access.buffer)) continue;
    if (access.mode != Mode::read) writes.insert(access.buffer);
    if (scope_of(program, access) == Scope::grid) reads.insert(access.buffer);
  }
}

uint32_t GridHazards::conflict(const Stage& stage) const {
  const GridAccesses own(*program_, *grid_buffers_, stage);
  for (const uint32_t buffer : own.reads) {
    if (written_.contains(buffer)) return buffer;
  }
  for (const uint32_t buffer : own.writes) {
    if (read_.contains(buffer)) return buffer;
  }
  return none;
}

void GridHazards::pass(const Stage& stage) {
  if (stage.action == Action::sync_grid) written_.clear();
  if (stage.action == Action::sync_grid || stage.releases_reads) read_.clear();
  const GridAccesses own(*program_, *grid_buffers_, stage);
  for (const uint32_t buffer : own.reads) {
    if (!program_->hazard_bits.contains(buffer)) read_.insert(buffer);
  }
  for (const uint32_t buffer : own.writes) {
    if (!program_->hazard_bits.contains(buffer)) written_.insert(buffer);
  }
}

bool GridHazards::merge(const GridHazards& other) {
  const std::size_t before = read_.size() + written_.size();
  read_.insert(other.read_.begin(), other.read_.end());
  written_.insert(other.written_.begin(), other.written_.end());
  return read_.size() + written_.size() != before;
}

unsigned hazard_mask(const Program& program, const std::set<uint32_t>& buffers) {
  unsigned mask = 0;
  for (const uint32_t buffer : buffers) {
    if (const auto found = program.hazard_bits.find(buffer); found != program.hazard_bits.end())
      mask |= found->second;
  }
  return mask;
}

}  // namespace ranvier::kernels
