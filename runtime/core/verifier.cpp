#include "core/verifier.hpp"

#include <algorithm>
#include <cstring>

#include "core/bindings.hpp"
#include "core/budget.hpp"
#include "core/philox.hpp"
#include "core/saved_state.hpp"

namespace ranvier::core {
namespace {

// These bound the time that verifying takes.
constexpr uint32_t max_collectives = 256;      // of one population
constexpr uint64_t max_shared_code = 1 << 24;  // instructions that a second program also runs

constexpr uint64_t max_synmem_words = uint64_t{1} << 53;  // as the header's limit on a section's bytes

// Owners take a table's records one after another, so no record has two owners and none is left over.
template <class Record>
class Claims {
 public:
  explicit Claims(std::span<const Record> table) : table_(table) {}

  bool take(Range range) {
    if (range.first != next_ || !lies_in(range, table_)) return false;
    next_ = range.end();
    return true;
  }
  [[nodiscard]] bool complete() const { return next_ == table_.size(); }

 private:
  std::span<const Record> table_;
  uint32_t next_ = 0;
};

class Verifier {
 public:
  Verifier(const ImageView& image, Executor executor, std::span<const uint32_t> whole_sizes,
           bool has_rows = true)
      : image_(image), executor_(executor), whole_sizes_(whole_sizes), has_rows_(has_rows) {}

  Fault run() {
    if (image_.profile.size() != 1 || !is_text(image_.profile[0].name)) return {"it has no board profile"};
    if (image_.groups.size() > max_groups || image_.connections.size() > max_connections) {
      return {"it has too many populations or connections"};
    }
    if (const char* cause = check_variables()) return {cause};
    for (uint32_t i = 0; i < image_.groups.size(); ++i) {
      if (const char* cause = check_group(i)) return {cause, Fault::In::group, i};
    }
    for (uint32_t i = 0; i < image_.connections.size(); ++i) {
      if (const char* cause = check_connection(image_.connections[i])) {
        return {cause, Fault::In::connection, i};
      }
    }
    if (!variables_.complete() || !phases_.complete() || !passes_.complete() || !cores_.complete() ||
        !segments_.complete() || (has_rows_ && next_word_ != image_.synmem.size())) {
      return {"it holds records that belong to nothing"};
    }
    if (work_ > max_step_work) {
      return numbered_fault("one step could take too much work", work_, max_step_work);
    }
    for (const Probe& probe : image_.probes) {
      if (!lies_in(probe.name, image_.probe_text) || !lies_in(probe.target, image_.probe_text) ||
          probe.every == 0) {
        return {"a probe is malformed"};
      }
    }
    if (const Fault fault = check_bindings(image_)) return fault;
    if (const Fault fault = check_saved_state(image_)) return fault;
    return check_placement();
  }

 private:
  [[nodiscard]] bool is_text(Range range) const { return lies_in(range, image_.text); }

  void add_work(uint64_t lanes, uint64_t instructions) {
    constexpr uint64_t ceiling = uint64_t{1} << 62;
    uint64_t work = 0;
    if (__builtin_mul_overflow(lanes, instructions, &work)) work = ceiling;
    work_ = std::min(ceiling, work_ + std::min(ceiling, work));
  }

  const char* check_program(Range code, const ProgramSite& site) {
    instructions_ += std::min(code.count, max_program_length);
    if (instructions_ > image_.code.size() + max_shared_code) return "its programs overlap too much";
    return verify_program(image_, code, site);
  }

  [[nodiscard]] const char* check_variables() const {
    uint64_t end = 0;
    for (const Variable& variable : image_.variables) {
      if (!is_text(variable.name) || (variable.role > RANVIER_SCRATCH && variable.role != role_spikes) ||
          variable.side > RANVIER_TAPS || variable.width < 1 || variable.width > max_width) {
        return "a variable is malformed";
      }
      if (variable.offset < end) return "variables overlap";
      end = variable.offset + variable.words();
      if (end > max_state_words) return "its state is too large";
      if (variable.initial != none && variable.initial + variable.words() > image_.initial.size()) {
        return "a variable's initial values lie outside their section";
      }
    }
    return nullptr;
  }

  const char* claim_variables(Range range, uint32_t sources, uint32_t targets, uint32_t taps = 0) {
    if (!variables_.take(range)) return "its variables are not its own";
    for (const Variable& variable : slice(image_.variables, range)) {
      const std::array<uint32_t, 4> lanes{1, sources, targets, taps};
      if (variable.lanes == 0 || variable.lanes != lanes[variable.side]) {
        return "a variable has the wrong number of lanes";
      }
      if (variable.role == RANVIER_ACCUMULATOR && variable.side != RANVIER_TARGETS) {
        return "an accumulator is not per neuron";
      }
    }
    return nullptr;
  }

  const char* check_group(uint32_t index) {
    const Group& group = image_.groups[index];
    if (!is_text(group.name) || !is_text(group.model)) return "its name lies outside the text section";
    if (group.rank < 1 || group.rank > max_rank || group.size < 1 || group.size > max_group_size ||
        group.every < 1 || group.every > max_period) {
      return "its size or period is out of range";
    }
    uint64_t size = 1;
    for (uint32_t axis = 0; axis < group.rank && size <= group.size; ++axis) size *= group.shape[axis];
    if (size != group.size) return "its shape does not give its size";

    if (const char* cause = claim_variables(group.variables, 0, group.size)) return cause;
    if (group.variables.count == 0) return "it has no spikes";
    const Variable& spikes = image_.variables[group.spikes()];
    if (spikes.role != role_spikes || spikes.side != RANVIER_TARGETS || spikes.width != 1) {
      return "it has no spikes";
    }

    if (!cores_.take(group.cores) || !phases_.take(group.phases)) {
      return "its cores or phases are not its own";
    }
    uint64_t placed = 0;
    for (const Core& core : slice(image_.cores, group.cores)) {
      if (core.group != index || core.neurons.first != placed || core.neurons.count == 0) {
        return "its cores overlap or leave a gap";
      }
      placed += core.neurons.count;
    }
    if (placed != (group.is_input() ? 0 : group.size)) return "its cores do not hold its neurons";
    return check_phases(group);
  }

  const char* check_phases(const Group& group) {
    uint64_t collectives = 0;
    for (const Phase& phase : slice(image_.phases, group.phases)) collectives += phase.collectives.count;
    if (collectives > max_collectives || group.phases.count > max_collectives + 1) {
      return "its update is past the limit of 256 collectives";
    }
    for (uint32_t i = group.phases.first; i < group.phases.end(); ++i) {
      const Phase& phase = image_.phases[i];
      const bool last = i + 1 == group.phases.end();
      if (const char* cause = check_program(phase.code, {RANVIER_UPDATE, group, nullptr, last})) {
        return cause;
      }
      if (!collectives_.take(phase.collectives) || (last && phase.collectives.count != 0)) {
        return "its collectives are out of place";
      }
      add_work(group.size, phase.code.count + uint64_t{64} * phase.collectives.count);
    }
    uint32_t next_free = 0;
    for (const Phase& phase : slice(image_.phases, group.phases)) {
      for (const Collective& collective : slice(image_.collectives, phase.collectives)) {
        if (const char* cause = check_collective(group, phase, collective, next_free)) return cause;
      }
    }
    return nullptr;
  }

  // Other cores read a key while its own core moves on, so each collective has variables of its own, which
  // rise in number, and no later phase writes them.
  const char* check_collective(const Group& group, const Phase& phase, const Collective& collective,
                               uint32_t& next_free) const {
    const int op = static_cast<int>(collective.op);
    if (!is_collective(op) || collective.block == 0 || group.size % collective.block != 0) {
      return "a collective's block does not divide the population";
    }
    if (is_top_k(op) && (collective.k < 1 || collective.k > collective.block)) {
      return "a top-k asks for no winners, or for more than its block has";
    }
    const auto claim = [&](uint32_t index) {
      if (index < next_free || !group.variables.contains(index)) return false;
      next_free = index + 1;
      const Variable& variable = image_.variables[index];
      for (const Phase& other : slice(image_.phases, group.phases)) {
        for (const Instruction& instruction : slice(image_.code, other.code)) {
          const bool stores = stores_variable(instruction.op);
          if (&other != &phase && stores && static_cast<uint32_t>(instruction.imm) == index) return false;
        }
      }
      return variable.role == RANVIER_SCRATCH && variable.side == RANVIER_TARGETS && variable.width == 1;
    };
    const bool own = claim(collective.key) &&
                     (is_top_k(op) ? claim(collective.mask) : collective.mask == none) &&
                     claim(collective.result);
    return own ? nullptr : "a collective does not have variables of its own";
  }

  const char* check_connection(const Connection& connection) {
    if (!is_text(connection.name) || !is_text(connection.model)) {
      return "its name lies outside the text section";
    }
    const bool has_synapses = connection.addressing != RANVIER_NO_SYNAPSES;
    const bool has_source = connection.source < image_.groups.size();
    if (connection.addressing > RANVIER_SLOTS || connection.target >= image_.groups.size() ||
        (!has_source && (has_synapses || connection.source != none))) {
      return "its source, target or addressing does not exist";
    }
    const Group& target = image_.groups[connection.target];
    if (target.is_input() || !target.variables.contains(connection.accumulator) ||
        image_.variables[connection.accumulator].role != RANVIER_ACCUMULATOR) {
      return "it does not end in an accumulator of its target";
    }
    if (const uint32_t carries = image_.carries_of(connection.accumulator);
        image_.variables[connection.accumulator].holds_carries() ||
        (carries != none &&
         (!target.variables.contains(carries) ||
          image_.variables[carries].width != image_.variables[connection.accumulator].width))) {
      return "the carries of its accumulator do not match it";
    }
    const uint32_t sources = has_source ? image_.groups[connection.source].size : 0;
    if (!fields_.take(connection.fields) || !passes_.take(connection.passes) ||
        !views_.take(connection.views) || !segments_.take(connection.segments) ||
        connection.first_word != next_word_ ||
        connection.words > (has_rows_ ? image_.synmem.size() : max_synmem_words) - next_word_) {
      return "its tables or its SynMem are not its own";
    }
    next_word_ += connection.words;
    const uint32_t targets =
        whole_sizes_.empty() ? image_.groups[connection.target].size : whole_sizes_[connection.target];
    if (const char* cause = verify_layout(image_, connection, targets)) return cause;
    if (const char* cause =
            claim_variables(connection.variables, sources, target.size, connection.kernel_size()))
      return cause;
    if (const char* cause = verify_segments(image_, connection, executor_, has_rows_)) return cause;
    return check_hooks(connection, sources);
  }

  const char* check_hooks(const Connection& connection, uint32_t sources) {
    const Group& target = image_.groups[connection.target];
    const auto check = [&](Range code, uint32_t hook) {
      return check_program(code, {hook, target, &connection});
    };
    const uint64_t synapses = image_.reachable_synapses(connection);

    // Engines look at a hook that is empty, too.
    if (!lies_in(connection.weight, image_.code) || !lies_in(connection.finish, image_.code)) {
      return "a program lies outside the code section";
    }
    if (connection.addressing != RANVIER_NO_SYNAPSES) {
      if (const char* cause = check(connection.weight, RANVIER_WEIGHT)) return cause;
      add_work(synapses, connection.weight.count);
    } else if (connection.weight.count != 0 || connection.finish.count != 0) {
      return "it weighs spikes but has no synapses";
    }
    if (connection.finish.count != 0) {
      if (const char* cause = check(connection.finish, RANVIER_FINISH)) return cause;
      add_work(uint64_t{target.size} * image_.delays(connection).count(), connection.finish.count);
    }
    for (const View& view : slice(image_.views, connection.views)) {
      if (!is_text(view.name)) return "a view's name lies outside the text section";
      if (const char* cause = check(view.code, RANVIER_VIEW)) return cause;
    }
    for (const Pass& pass : slice(image_.passes, connection.passes)) {
      if (const char* cause = check_schedule(connection, pass)) return cause;
      const ProgramSite site{pass.hook, target, &connection, true, pass.source_flag, pass.target_flag};
      if (const char* cause = check_program(pass.code, site)) return cause;
      const std::array<uint64_t, 5> lanes{sources, target.size, synapses, 0, connection.kernel_size()};
      add_work(lanes[pass.hook - RANVIER_SOURCE_PASS], uint64_t{pass.code.count} * pass.repeat);
    }
    return nullptr;
  }

  [[nodiscard]] const char* check_schedule(const Connection& connection, const Pass& pass) const {
    if (pass.hook != RANVIER_TARGET_PASS &&
        !(pass.hook == RANVIER_SOURCE_PASS && connection.source != none) &&
        !(pass.hook == RANVIER_SYNAPSE_PASS && connection.addressing != RANVIER_NO_SYNAPSES) &&
        !(pass.hook == RANVIER_KERNEL_PASS && connection.addressing == RANVIER_SHARED_KERNEL)) {
      return "a pass runs over sources or synapses that it does not have";
    }
    if (pass.period < 1 || pass.period > max_period || pass.repeat < 1 || pass.repeat > max_repeat) {
      return "a pass's period or repeat count is out of range";
    }
    const auto is_own = [&](uint32_t index, uint32_t side) {
      return index == none || (connection.variables.contains(index) && image_.variables[index].side == side);
    };
    const bool valid = is_own(pass.gate, RANVIER_UNIFORM) && is_own(pass.source_flag, RANVIER_SOURCES) &&
                       is_own(pass.target_flag, RANVIER_TARGETS);
    return valid ? nullptr : "a pass's gate or flag is not a suitable variable of its connection";
  }

  [[nodiscard]] Fault check_placement() const {
    const Profile& profile = image_.profile[0];
    uint64_t next_free = 0;
    for (uint32_t i = 0; i < image_.cores.size(); ++i) {
      const Core& core = image_.cores[i];
      const uint64_t place = uint64_t{core.chip} * profile.cores_per_chip + core.slot;
      if (core.chip >= profile.chips || core.slot >= profile.cores_per_chip || place < next_free) {
        return {"it is not on the board, or shares its place", Fault::In::core, i};
      }
      next_free = place + 1;
      const Budget use = core_use(image_, i);
      if (const Resource* resource = exceeded(use, profile.core)) {
        return {resource->noun, Fault::In::core,       i,
                true,           use.*resource->amount, profile.core.*resource->amount};
      }
    }
    return {};
  }

  const ImageView& image_;
  Executor executor_;
  std::span<const uint32_t> whole_sizes_;
  bool has_rows_;
  Claims<Variable> variables_{image_.variables};
  Claims<Phase> phases_{image_.phases};
  Claims<Collective> collectives_{image_.collectives};
  Claims<Field> fields_{image_.fields};
  Claims<Pass> passes_{image_.passes};
  Claims<View> views_{image_.views};
  Claims<Core> cores_{image_.cores};
  Claims<Segment> segments_{image_.segments};
  uint64_t next_word_ = 0;
  uint64_t work_ = 0;
  uint64_t instructions_ = 0;
};

}  // namespace

Fault verify(std::span<const std::byte> bytes, ImageView& view, Executor executor,
             std::span<const uint32_t> whole_sizes) {
  if (const Fault fault = locate_sections(bytes, view)) return fault;
  const Header expected = sealed_header(bytes);
  if (std::memcmp(&expected, bytes.data(), sizeof expected) != 0) {
    return {expected.map_hash != view.map_hash ? "the checksum of its core map and SynMem does not match"
                                               : "the checksum of its header and probes does not match"};
  }
  return Verifier(view, executor, whole_sizes).run();
}

Fault verify_metadata(std::span<const std::byte> bytes, ImageView& view) {
  if (const Fault fault = locate_sections(bytes, view)) return fault;
  if (!view.axons.empty() || !view.synmem.empty() || view.saved_state.size() > 8)
    return {"it holds more than metadata"};
  return Verifier(view, nullptr, {}, false).run();
}

}  // namespace ranvier::core
