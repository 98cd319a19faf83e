// The merged_csr format, for sparse connections that do not learn. matrix.hpp describes it.
#include <fmt/format.h>

#include <set>

#include "formats/formats.hpp"
#include "formats/merged_csr/entries.hpp"

namespace ranvier::kernels {
namespace {

class MergedStorage final : public Storage {
 public:
  MergedStorage(Program& program, std::uint32_t connection, FixedWeights weights) : program_(program) {
    matrix_.weights.emplace(connection, std::move(weights));
  }

  bool absorb(Storage& later) override {
    matrix_.weights.merge(static_cast<MergedStorage&>(later).matrix_.weights);
    return true;
  }

  // Entries that point at a fused variable cannot turn with a ring of delays.
  [[nodiscard]] Traits traits() const override {
    const bool has_delays = std::ranges::any_of(matrix_.weights, [&](const auto& own) {
      return program_.image.variables[program_.image.connections[own.first].accumulator].width != 1;
    });
    return {.serves_all_sources = true,
            .can_deliver_late = true,
            .can_fuse = !has_delays && !program_.target.has_threads(),
            .takes_transposed_target = true,
            .takes_narrow_tiles = true};
  }

  Refusals lay_out() override { return matrix_.lay_out(program_); }

  [[nodiscard]] bool adds_for_other_workers() const override {
    return matrix_.is_pushed && program_.workers > 1;
  }

  // The first delivery of an entry point becomes one stage for all connections.
  std::vector<Stage> expand(const Stage& stage, std::uint32_t entry) override {
    if (!expanded_.insert(entry).second) return {};
    const bool pushes = matrix_.is_pushed && entry != RANVIER_GHOST_ENTRY;
    Stage all{.kind = pushes ? StageKind::exchange : StageKind::deliver,
              .action = Action::format_specific,
              .part = pushes ? "push the rows of" : "pull the rows of",
              .connection = stage.connection,
              .accesses = {{matrix_.entries, Mode::read, Reach::tile}},
              .takes_spikes = !pushes};
    // Pushes reach other workers' sums too. The ring's spare slot and the grid barrier below keep those
    // apart.
    for (std::uint32_t i = 0; i < program_.image.variables.size(); ++i) {
      if (program_.buffers[i].ring_place) all.accesses.push_back({i, Mode::add, Reach::tile});
    }
    if (!pushes) return {all};
    all.accesses.push_back({program_.spike_queue, Mode::read, Reach::tile});
    return {all, {.kind = StageKind::barrier, .action = Action::arrive_grid}};
  }

  [[nodiscard]] std::string device_file() const override {
    return fmt::format("merged_csr_{}", program_.target.name);
  }

  std::string emit(FunctionWriter& out, const Stage& stage) const override {
    if (!stage.takes_spikes) return fmt::format("push_rows(w, {});\n", rows(out));
    if (program_.target.has_threads()) return fmt::format("pull_rows(w, {}, spikes);\n", rows(out));
    return fmt::format(
        "pull_rows<Fused::{}>(w, {}, {}, spikes, {}, {});\n",
        matrix_.fused_words == 0 ? "no"
        : matrix_.is_all_fused   ? "all"
                                 : "some",
        rows(out), out.array(matrix_.peaks), out.wide("worker_stride", program_.ring.worker_stride),
        out.parameter("fused_words", "unsigned", static_cast<std::int64_t>(matrix_.fused_words)));
  }

  std::string emit_sender(FunctionWriter& out, std::uint32_t group) const override {
    if (!program_.target.has_threads()) return {};
    const auto bounds = matrix_.bounds.find(group);
    const bool has_rows = bounds != matrix_.bounds.end();
    return fmt::format("SenderRows<{}, {}>{{{}, W::workers, {}, {}}}", has_rows, template_arguments(),
                       rows(out), has_rows ? out.tile_start(bounds->second) : "nullptr",
                       has_rows ? fmt::format("U64({})", out.stride(bounds->second)) : "0");
  }

  void load(Memory& memory) override {
    entries_ = std::make_unique<MergedEntries>(program_, matrix_, memory);
  }

  void read(const Memory& /*memory*/, std::uint32_t connection, std::span<const WordRange> ranges,
            std::uint64_t* words) const override {
    entries_->read(connection, ranges, words);
  }

  void write(Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
             const std::uint64_t* words) override {
    entries_->write(memory, connection, ranges, words);
  }

 private:
  [[nodiscard]] std::string template_arguments() const {
    return fmt::format("{}, MergedShape{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}}",
                       element_type(program_.buffers[matrix_.entries].bytes), matrix_.is_pushed,
                       matrix_.is_worker_major, matrix_.has_weights, matrix_.carry_distance != 0,
                       matrix_.has_payloads(program_),
                       matrix_.is_pushed && program_.buffers[program_.ring.buffer].elements() > 8 << 20,
                       !program_.target.has_threads() && matrix_.least_delay == matrix_.longest_delay,
                       matrix_.weight_bits <= 31, matrix_.team, matrix_.depth, matrix_.sure_depth);
  }

  // A MergedRows of merged_rows.hpp.
  std::string rows(FunctionWriter& out) const {
    std::string factors;
    for (std::size_t i = 0; i < MergedMatrix::most_factors; ++i) {
      const auto [end_id, value] = matrix_.factors[std::min(i, matrix_.factors.size() - 1)];
      factors += "{" + out.integer("end_id", end_id);
      factors += ", " + out.integer("factor", value) + "}, ";
    }
    std::string surplus;
    if (matrix_.is_pushed) {
      surplus = out.array(matrix_.surplus);
      surplus += fmt::format(", {}", program_.buffers[matrix_.surplus].axes[1].size);
    }
    return fmt::format(
        "MergedRows<{}>{{{}, {}, {}, {}, {}, {}, {}, {{{}}}, {}}}", template_arguments(),
        out.array(matrix_.row_ptr), out.array(matrix_.entries), out.array(program_.ring.buffer),
        out.integer("sources", matrix_.sources), out.integer("place_bits", matrix_.place_bits),
        out.parameter("least_place", "unsigned",
                      static_cast<std::int64_t>(matrix_.least_delay * program_.ring.stride)),
        out.parameter("carry_distance", "unsigned", static_cast<std::int64_t>(matrix_.carry_distance)),
        factors, surplus);
  }

  Program& program_;
  MergedMatrix matrix_;
  std::set<std::uint32_t> expanded_;  // entry points
  std::unique_ptr<MergedEntries> entries_;
};

Offer accept_merged(Program& program, std::uint32_t index) {
  const core::ImageView& image = program.image;
  const core::Connection& connection = image.connections[index];
  if (connection.addressing == RANVIER_SHARED_KERNEL) return {nullptr, "it has a shared kernel"};
  if (connection.synapse_bits > 64 || connection.has_slots() ||
      image.delay_field(connection).is_learnt_delay != 0)
    return {nullptr, "its synapses are wide, or their delays or sources change"};
  if (std::ranges::count(core::slice(image.passes, connection.passes), RANVIER_SYNAPSE_PASS,
                         &core::Pass::hook) != 0)
    return {nullptr, "it learns"};
  if (connection.finish.count != 0) return {nullptr, "it has a finish hook"};
  if (connection.graded == 0 && image.groups[connection.source].graded != 0)
    return {nullptr, "it ignores its source's payloads"};
  std::optional<FixedWeights> weights = FixedWeights::of(image, connection);
  if (!weights) return {nullptr, "its weights do not follow from one narrow field alone"};
  return {std::make_unique<MergedStorage>(program, index, std::move(*weights))};
}

}  // namespace

const Format merged_csr_format{
    "merged_csr", "it does not learn, and its rows are sparse or short", std::nullopt,
    [](const Program& program, const core::Connection& connection) {
      return assumed_activity * static_cast<double>(program.image.reachable_synapses(connection)) * 2;
    },
    &accept_merged};

}  // namespace ranvier::kernels
