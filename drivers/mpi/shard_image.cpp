#include "mpi/shard_image.hpp"

#include <utility>

#include "mpi/tables.hpp"
#include "support/image_bytes.hpp"

namespace ranvier::mpi {
namespace {

class ShardWriter {
 public:
  ShardWriter(const core::ImageView& whole, const Partition& partition, uint32_t rank, ShardImage& shard)
      : whole_(whole), partition_(partition), rank_(rank), shard_(shard) {}

  std::vector<uint64_t> run(std::vector<LocalRows>& local_rows) {
    Tables::add(out_.text, whole_.text);
    out_.set_profile(1, core::max_groups);
    for (uint32_t group = 0; group < whole_.groups.size(); ++group) {
      if (holds(group)) add_own(group);
    }
    for (uint32_t i = 0; i < whole_.connections.size(); ++i) {
      if (holds(whole_.connections[i].target)) add_source(i);
    }
    for (uint32_t i = 0; i < whole_.connections.size(); ++i) {
      if (holds(whole_.connections[i].target)) add_connection(i, local_rows[i]);
    }
    return image_bytes(out_.view(), blocks_);
  }

 private:
  static constexpr uint32_t none = core::none;

  template <class T>
  static uint32_t count(const Table<T>& table) {
    return static_cast<uint32_t>(table.size());
  }

  [[nodiscard]] bool holds(uint32_t group) const { return partition_.neurons(group, rank_).count != 0; }
  [[nodiscard]] uint32_t own_variable(uint32_t index) const {
    return index == none ? none : shard_.variables[index];
  }

  uint32_t add_variable(uint32_t index, core::Range lanes) {
    core::Variable variable = whole_.variables[index];
    if (variable.initial != none) {
      const auto values = whole_.initial.subspan(std::exchange(variable.initial, count(out_.initial)));
      for (uint64_t element = 0; element < variable.width; ++element)
        Tables::add(out_.initial, values.subspan(element * variable.lanes + lanes.first, lanes.count));
    }
    variable.lanes = lanes.count;
    variable.offset = static_cast<uint32_t>(std::exchange(state_words_, state_words_ + variable.words()));
    out_.variables.push_back(variable);
    return count(out_.variables) - 1;
  }

  core::Range add_variables(core::Range range) {
    const uint32_t first = count(out_.variables);
    for (uint32_t i = range.first; i < range.end(); ++i)
      shard_.variables[i] = add_variable(i, partition_.held_lanes(i, rank_));
    return {first, range.count};
  }

  // Copies a program and renumbers its variables. With `reads_copies` it takes those of a ghost, even
  // where the population is local too, as in a recurrent connection.
  core::Range add_code(core::Range code, uint32_t hook, bool reads_copies = false) {
    const core::Range added = Tables::add(out_.code, core::slice(whole_.code, code));
    for (core::Instruction& instruction : core::slice(std::span(out_.code), added)) {
      if (!core::names_variable(instruction.op, hook)) continue;
      const uint32_t copy = reads_copies ? shard_.ghost_variables[instruction.imm] : none;
      instruction.imm = static_cast<int32_t>(copy != none ? copy : shard_.variables[instruction.imm]);
    }
    return added;
  }

  uint32_t add_group(core::Group group, core::Range neurons, uint32_t kind) {
    shard_.ranges.push_back({kind, neurons.first, group.size});
    group.cores = {count(out_.cores), group.is_input() ? 0U : 1U};
    if (!group.is_input())
      out_.cores.push_back({count(out_.groups), 0, count(out_.cores), {0, neurons.count}});
    group.size = neurons.count;
    group.rank = 1;
    group.shape = {neurons.count};
    out_.groups.push_back(group);
    return count(out_.groups) - 1;
  }

  void add_own(uint32_t index) {
    core::Group group = whole_.groups[index];
    group.variables = add_variables(group.variables);
    const auto phases = core::slice(whole_.phases, group.phases);
    group.phases.first = count(out_.phases);
    for (const core::Phase& phase : phases) {
      const core::Range added =
          Tables::add(out_.collectives, core::slice(whole_.collectives, phase.collectives));
      for (core::Collective& collective : core::slice(std::span(out_.collectives), added)) {
        for (uint32_t* variable : {&collective.key, &collective.mask, &collective.result})
          *variable = own_variable(*variable);
        if (partition_.is_split[index]) collective.block = collective.k = 1;
      }
      out_.phases.push_back({add_code(phase.code, RANVIER_UPDATE), added});
    }
    shard_.groups[index] = add_group(group, partition_.neurons(index, rank_),
                                     partition_.is_split[index] ? RANVIER_SPLIT_RANGE : RANVIER_LOCAL_RANGE);
  }

  uint32_t& source_of(uint32_t connection) {
    return (partition_.reads_ghost[connection] ? shard_.ghosts
                                               : shard_.groups)[whole_.connections[connection].source];
  }

  // Adds a connection's source, as a ghost or as a copy of an input, unless the shard has it already.
  void add_source(uint32_t connection) {
    const uint32_t index = whole_.connections[connection].source;
    if (index == none || source_of(connection) != none) return;
    core::Group group = whole_.groups[index];
    const uint32_t kind = group.is_input() ? uint32_t{RANVIER_LOCAL_RANGE} : partition_.ghosts[index];
    if (!group.is_input()) group.every = 1;
    group.variables = {add_variable(group.spikes(), {0, group.size}), 1};
    out_.variables.back().initial = none;
    out_.variables.back().fill = 0;
    shard_.ghost_variables[whole_.groups[index].spikes()] = group.spikes();
    for (const uint32_t variable : partition_.ghost_variables[index]) {
      shard_.ghost_variables[variable] = add_variable(variable, {0, whole_.variables[variable].lanes});
      out_.variables.back().role = RANVIER_SCRATCH;  // so that no engine takes it for a constant
      ++group.variables.count;
    }
    group.phases = {count(out_.phases), 0};
    source_of(connection) = add_group(group, {0, group.size}, kind);
  }

  void add_connection(uint32_t index, LocalRows& local_rows) {
    core::Connection connection = whole_.connections[index];
    const uint32_t index_bits = partition_.index_bits(connection);
    const bool has_copied_source = partition_.reads_ghost[index] ||
                                   (connection.source != none && whole_.groups[connection.source].is_input());
    if (connection.source != none) connection.source = source_of(index);
    connection.target = shard_.groups[connection.target];
    connection.accumulator = shard_.variables[connection.accumulator];
    connection.variables = add_variables(connection.variables);
    connection.fields = Tables::add(out_.fields, core::slice(whole_.fields, connection.fields));
    out_.set_index_bits(connection, index_bits);
    connection.weight = add_code(connection.weight, RANVIER_WEIGHT);
    connection.finish = add_code(connection.finish, RANVIER_FINISH);
    connection.views = {};
    connection.passes = Tables::add(out_.passes, core::slice(whole_.passes, connection.passes));
    for (core::Pass& pass : core::slice(std::span(out_.passes), connection.passes)) {
      pass.code = add_code(pass.code, pass.hook, has_copied_source && pass.hook == RANVIER_SOURCE_PASS);
      for (uint32_t* variable : {&pass.gate, &pass.source_flag, &pass.target_flag})
        *variable = own_variable(*variable);
    }

    connection.segments = {count(out_.segments), connection.addressing == RANVIER_NO_SYNAPSES ? 0U : 1U};
    local_rows.segment.core = out_.groups[connection.target].cores.first;
    local_rows.segment.first_axon = out_.axons.size();
    if (connection.segments.count != 0) out_.segments.push_back(local_rows.segment);
    out_.axons.insert(out_.axons.end(), local_rows.axons.begin(), local_rows.axons.end());
    local_rows.axons = std::vector<core::Axon>();
    std::ranges::move(local_rows.blocks, std::back_inserter(blocks_));
    connection.words = local_rows.segment.words;
    connection.first_word = std::exchange(synmem_words_, synmem_words_ + connection.words);
    shard_.connections[index] = count(out_.connections);
    out_.connections.push_back(connection);
  }

  const core::ImageView& whole_;
  const Partition& partition_;
  uint32_t rank_;
  ShardImage& shard_;
  Tables out_;
  std::vector<std::vector<uint64_t>> blocks_;
  uint64_t state_words_ = 0;
  uint64_t synmem_words_ = 0;
};

}  // namespace

ShardImage::ShardImage(const core::ImageView& tables, const Partition& partition, uint32_t rank,
                       std::vector<LocalRows>& local_rows)
    : groups(tables.groups.size(), core::none),
      ghosts(groups),
      variables(tables.variables.size(), core::none),
      ghost_variables(variables),
      connections(tables.connections.size(), core::none) {
  bytes = ShardWriter(tables, partition, rank, *this).run(local_rows);
  core::locate_sections(std::as_bytes(std::span(bytes)), image);
}

}  // namespace ranvier::mpi
