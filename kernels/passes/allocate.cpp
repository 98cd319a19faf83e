// allocate: gives every buffer its strides and its place. What only one thread touches goes to registers, and
// what only one worker touches to shared memory, while there is room. Every buffer also has a place in global
// memory.
#include <algorithm>

#include "ir/hazards.hpp"
#include "ir/microcode.hpp"
#include "passes/passes.hpp"

namespace ranvier::kernels::passes {
namespace {

class Allocator {
 public:
  explicit Allocator(Program& program)
      : program_(program), scopes_(program.buffers.size()), registers_(program.class_starts.size()) {}

  void run() {
    find_scopes();
    for (Buffer& buffer : program_.buffers) {
      if (!buffer.has_lanes()) continue;
      buffer.axes[1].size = program_.groups[buffer.group].tiling.tiles;
      buffer.axes[2].size = program_.groups[buffer.group].tiling.tile;
    }
    if (program_.inlines_stages) choose_registers();
    const auto is_common = [&](const Buffer& buffer) {
      return program_.options.is_batched && buffer.is_constant;
    };
    for (Buffer& buffer : program_.buffers) {
      if (is_common(buffer)) place(buffer);
    }
    program_.constant_bytes = program_.global_bytes;
    choose_shared();
    // The ring comes first, since its accumulators are placed within it.
    if (program_.ring.buffer != none) place(program_.buffers[program_.ring.buffer]);
    for (std::uint32_t i = 0; i < program_.buffers.size(); ++i) {
      if (i != program_.ring.buffer && !is_common(program_.buffers[i])) place(program_.buffers[i]);
    }
  }

 private:
  // The widest scope of each lane buffer's accesses. Only microcode can name a register, and never for spikes
  // or sums; anything else needs an address, and so counts as the worker's.
  void find_scopes() {
    const std::size_t variables = program_.image.variables.size();
    for (std::size_t i = variables; i < scopes_.size(); ++i) scopes_[i] = Scope::worker;
    for_all_stages(program_, [&](const Stage& stage) {
      for (const Access& access : stage.accesses) {
        if (access.buffer >= variables) continue;
        const std::uint32_t role = program_.image.variables[access.buffer].role;
        if (role == core::role_spikes && !program_.groups[program_.buffers[access.buffer].group].is_stored)
          continue;
        const bool needs_address =
            stage.code.count == 0 || role == core::role_spikes || role == RANVIER_ACCUMULATOR;
        scopes_[access.buffer] =
            std::max({scopes_[access.buffer].value_or(Scope::thread), scope_of(program_, access),
                      needs_address ? Scope::worker : Scope::thread});
      }
    });
  }

  // Returns the first of so many registers in each thread of a group's workers, or -1.
  int take_thread_registers(std::uint32_t group, int count) {
    const std::uint32_t own = program_.groups[group].block_class;
    const auto classes = own == none ? std::span(registers_) : std::span(registers_).subspan(own, 1);
    const int first = std::ranges::max(classes);
    if (std::cmp_greater((first + count) * static_cast<int>(program_.threads),
                         program_.target.register_words))
      return -1;
    std::ranges::fill(classes, first + count);
    return first;
  }

  // The same for so many words for each lane of the group.
  int take_registers(std::uint32_t group, int words) {
    const int tile = program_.groups[group].tiling.tile, threads = static_cast<int>(program_.threads);
    return tile > device::most_register_lanes
               ? -1
               : take_thread_registers(group, words * ((tile + threads - 1) / threads));
  }

  // Live parameters change only between launches. So a launch computes once what follows from them alone,
  // such as a decay from its time constant, and a step then costs what it would with constants.
  void keep_invariants(Stage& stage, std::vector<Stage>& computations) {
    const Code code = core::slice(program_.image.code, stage.code);
    const std::vector<bool> is_invariant = find_uniform(program_.image, code, false);
    for (std::size_t i = 0; i < code.size(); ++i) {
      if (is_invariant[i] || code[i].op == RANVIER_OP_ASSUME_RANGE) continue;
      for (const std::uint32_t operand : operands_of(code[i])) {
        if (!is_invariant[operand] || code[operand].op == RANVIER_OP_CONST ||
            stage.invariant_registers.contains(operand))
          continue;
        if (const int place = take_thread_registers(stage.group, 1); place >= 0)
          stage.invariant_registers[operand] = place;
      }
    }
    if (stage.invariant_registers.empty()) return;
    computations.push_back({.kind = StageKind::update,
                            .action = Action::compute_invariants,
                            .group = stage.group,
                            .code = stage.code,
                            .invariant_registers = stage.invariant_registers});
  }

  void choose_registers() {
    std::map<std::uint32_t, std::vector<Access>> by_group;
    for (std::uint32_t i = 0; i < scopes_.size(); ++i) {
      Buffer& buffer = program_.buffers[i];
      if (!buffer.has_lanes() || scopes_[i] != Scope::thread || buffer.width() != 1) continue;
      if (buffer.local = take_registers(buffer.group, 1); buffer.local < 0) continue;
      buffer.space = Space::registers;
      by_group[buffer.group].push_back({i, Mode::read, Reach::own_lanes});
    }
    for (auto& [group, accesses] : by_group) {
      program_.register_loads.push_back({.kind = StageKind::update,
                                         .action = Action::load_registers,
                                         .group = group,
                                         .accesses = accesses});
      for (Access& access : accesses) access.mode = Mode::write;
      program_.epilogue[0].body.push_back({.kind = StageKind::record,
                                           .action = Action::store_registers,
                                           .group = group,
                                           .accesses = accesses});
    }
    // One Philox block serves four steps, if the draw is made once in every step.
    for_all_stages(program_, [&](Stage& stage) {
      for (std::uint32_t i = 0; program_.runs_once_in_each_step(stage) && i < stage.code.count; ++i) {
        if (program_.image.code[stage.code.first + i].op != RANVIER_OP_RANDOM) continue;
        const int first = take_registers(stage.group, 4);
        if (first < 0) continue;
        stage.draw_registers[i] = first;
        if (const auto spared = stage.draw_buffers.extract(i))
          program_.buffers[spared.mapped()].axes[0].size = 0;
      }
    });
    std::vector<Stage> computations;
    for_all_stages(program_, [&](Stage& stage) {
      if (stage.group != none && program_.options.is_on("invariants")) keep_invariants(stage, computations);
    });
    std::ranges::move(computations, std::back_inserter(program_.register_loads));
    program_.register_words = std::ranges::max(registers_);
  }

  // Puts a buffer into the shared memory of a group's workers, if all have room.
  void share(Buffer& buffer, std::uint32_t group, std::uint64_t words,
             std::vector<std::uint64_t>& used) const {
    const Tiling& tiling = program_.groups[group].tiling;
    const auto owners = std::span(used).subspan(tiling.first_worker, tiling.tiles);
    const std::uint64_t start = std::ranges::max(owners);
    if (start + words > program_.target.shared_words) return;
    buffer.space = Space::shared;
    buffer.local = static_cast<int>(start);
    std::ranges::fill(owners, start + words);
  }

  // Less than a quarter of a cache is not worth what it takes from the GPU's own.
  void cut_to_fit(Buffer& cache, const std::vector<std::uint64_t>& used) const {
    const Tiling& tiling = program_.groups[cache.cache_of].tiling;
    const std::uint64_t taken = std::ranges::max(std::span(used).subspan(tiling.first_worker, tiling.tiles));
    std::uint64_t& rows = cache.axes[0].size;
    const std::uint64_t fitting = (program_.target.shared_words - taken) / (cache.elements() / rows);
    if (4 * fitting >= rows) rows = std::min(rows, fitting);
  }

  // What spikes add to comes first, because atomic adds gain most from shared memory.
  void choose_shared() {
    std::vector<std::uint64_t> used(program_.workers);
    for (Buffer& buffer : program_.buffers) {
      if (buffer.space != Space::shared) continue;  // its format has made sure of the room
      buffer.local = static_cast<int>(used[0]);
      std::ranges::fill(used, used[0] + buffer.elements());
    }
    for (const bool wants_sums : {true, false}) {
      for (std::uint32_t i = 0; i < scopes_.size(); ++i) {
        Buffer& buffer = program_.buffers[i];
        const bool is_sum = i >= program_.image.variables.size() || program_.is_accumulator(i);
        const bool is_private = scopes_[i] == Scope::thread || scopes_[i] == Scope::worker;
        if (!buffer.has_lanes() || !is_private || is_sum != wants_sums || buffer.space != Space::global ||
            buffer.ring_place || buffer.is_seldom_used)
          continue;
        share(buffer, buffer.group, buffer.width() * program_.groups[buffer.group].tiling.tile, used);
      }
    }
    program_.shared_words = std::ranges::max(used);
    for (Buffer& buffer : program_.buffers) {
      // A table of calls gives a stage to some warps only, and copying a cache back takes a barrier.
      if (buffer.cache_of == none || (buffer.may_be_cut && !program_.inlines_stages)) continue;
      if (buffer.may_be_cut) cut_to_fit(buffer, used);
      share(buffer, buffer.cache_of, buffer.elements(), used);
    }
    program_.cached_words = std::ranges::max(used);
    program_.shared_offset = take_global(std::uint64_t{4} * program_.workers * program_.shared_words);
  }

  // Every buffer starts on a cache line of its own, which also leaves room for loads that round up.
  std::uint64_t take_global(std::uint64_t bytes) {
    return std::exchange(program_.global_bytes, program_.global_bytes + round_up(bytes, 128));
  }

  void place(Buffer& buffer) {
    std::uint64_t stride = 1;
    for (auto axis = buffer.axes.rbegin(); axis != buffer.axes.rend(); ++axis)
      axis->stride = std::exchange(stride, stride * axis->size);
    const std::uint64_t first_worker =
        buffer.has_lanes() ? program_.groups[buffer.group].tiling.first_worker : 0;
    if (buffer.ring_place) {
      const Buffer& ring = program_.buffers[program_.ring.buffer];
      buffer.space = ring.space;
      buffer.local = ring.space == Space::shared ? ring.local + static_cast<int>(*buffer.ring_place) : -1;
      buffer.axes[0].stride = program_.ring.stride;
      buffer.axes[1].stride = program_.ring.worker_stride;
      buffer.offset = ring.offset + 4 * (first_worker * program_.ring.worker_stride + *buffer.ring_place);
    } else if (buffer.has_lanes() && (buffer.space == Space::shared || buffer.is_tile_major)) {
      buffer.axes[0].stride = buffer.axes[2].size;
      buffer.axes[1].stride = buffer.width() * buffer.axes[2].size;
    }
    if (buffer.space == Space::shared) {
      if (buffer.has_lanes()) buffer.axes[1].stride = program_.shared_words;
      buffer.offset = program_.shared_offset + 4 * (first_worker * program_.shared_words + buffer.local);
    } else if (!buffer.ring_place && buffer.cache_of == none) {
      buffer.offset = take_global(buffer.elements() * buffer.bytes);
    }
  }

  Program& program_;
  std::vector<std::optional<Scope>> scopes_;  // by buffer; empty if no stage needs it
  std::vector<int> registers_;                // in use, by block class
};

}  // namespace

void allocate(Compilation& c) { Allocator(c.program).run(); }

}  // namespace ranvier::kernels::passes
