// The bit_columns format, for sparse weights of 0 or 1 that learn only by column, as in a spatial pooler.
// Fields lie by target, beside one bit for each source in the target's span, so that a sum is a population
// count.
#include <fmt/format.h>

#include <numeric>

#include "emitter/stage_emitter.hpp"
#include "formats/bit_columns/column_shape.hpp"
#include "formats/bit_columns/device/padding.hpp"
#include "formats/formats.hpp"
#include "formats/row_storage.hpp"

namespace ranvier::kernels {
namespace {

constexpr std::string_view refresh_bits = "refresh the bits of";
constexpr std::string_view mark_local_spikes = "mark the local spikes of";
constexpr std::string_view count_bits = "count";
constexpr std::string_view clear_spike_mask = "clear the spike mask of";

// What the variants for one thread and for a thread block share.
class BitColumnStorage : public PlaneStorage {
 public:
  BitColumnStorage(Program& program, std::uint32_t connection, const ColumnShape& shape)
      : PlaneStorage(program, connection), shape_(shape) {}

  std::vector<Stage> expand(const Stage& stage, std::uint32_t /*entry*/) final {
    if (stage.action == Action::pass_over_synapses) {
      Stage learn = stage;
      add_plane_accesses(learn, stage.code);
      add_plane_accesses(learn, connection_.weight);
      learn.accesses.push_back({bits_, Mode::write, Reach::tile});
      learn.ends_with_barrier = true;
      return {learn};
    }
    Stage refresh = own_stage(refresh_bits, {{bits_, Mode::write, Reach::tile}});
    add_plane_accesses(refresh, connection_.weight);
    program_.prologue.push_back(refresh);

    std::vector<Stage> stages{stage,
                              own_stage(count_bits, {{bits_, Mode::read, Reach::tile},
                                                     {spike_mask_, Mode::read, Reach::tile},
                                                     {connection_.accumulator, Mode::add, Reach::tile}})};
    stages[0].accesses = {{spike_mask_, Mode::add, Reach::tile}};
    const GroupPlan& from = program_.groups[connection_.source];
    if (!program_.target.has_threads()) return stages;
    if (from.is_local && !from.tiling.is_transposed()) {
      const Reach reach = from.follows != none ? Reach::own_lanes : Reach::all_lanes;
      stages[0] =
          own_stage(mark_local_spikes, {{image_.groups[connection_.source].spikes(), Mode::read, reach},
                                        {spike_mask_, Mode::write, Reach::tile}});
      if (from.follows != none) stages[0].kind = StageKind::exchange;
    } else {
      stages.push_back(own_stage(clear_spike_mask, {{spike_mask_, Mode::write, Reach::tile}}));
    }
    return stages;
  }

  [[nodiscard]] std::string device_file() const final {
    return fmt::format("bit_columns_{}", program_.target.name);
  }

  std::string emit(FunctionWriter& out, const Stage& stage) const final {
    const GroupPlan& from = program_.groups[connection_.source];
    const std::string rows = declare_rows(out);
    const auto weight = [&] {
      const PrintedProgram code = print_microcode(out, stage, connection_.weight, RANVIER_WEIGHT);
      return synapse_lambda(fmt::format("{}{}return {};\n", code.before, code.body, code.result));
    };
    if (stage.action == Action::pass_over_synapses) {
      const core::Pass& pass = image_.passes[stage.index];
      const PrintedProgram code = print_microcode(out, stage, pass.code, pass.hook);
      return emit_rounds(pass,
                         fmt::format("{}{}rows.for_columns(w, tile, {}, {}, {});\n", code.before, rows,
                                     out.tile_start(pass.target_flag), weight(), synapse_lambda(code.body)));
    }
    if (stage.action == Action::deliver_spikes)
      return fmt::format("{}rows.mark_spikes(tile, spikes, {});\n", rows,
                         out.integer("first_id", from.is_local ? 0 : from.tiling.first_id));
    if (stage.part == refresh_bits) return fmt::format("{}rows.refresh(tile, {});\n", rows, weight());
    if (stage.part == mark_local_spikes) {
      return fmt::format("{}rows.mark_all_spikes(tile, {}, {});\n", rows,
                         out.integer("first_thread", from.first_thread),
                         out.group_start(image_.groups[connection_.source].spikes()));
    }
    if (stage.part == clear_spike_mask) return rows + "rows.clear_mask();\n";
    return fmt::format("{}rows.count(tile, {});\n", rows,
                       out.due(connection_.accumulator, std::to_string(image_.delays(connection_).min)));
  }

  // The bits follow from the fields, so a write makes the tiles that it touches refresh theirs.
  void write(Memory& memory, std::uint32_t connection, std::span<const WordRange> ranges,
             const std::uint64_t* words) final {
    PlaneStorage::write(memory, connection, ranges, words);
    const std::uint32_t tile = target_tiling().tile;
    std::vector<bool> is_stale(target_tiling().tiles);
    for (const WordRange range : ranges) {
      for_each_row_part(image_, connection_, range, [&](const RowPart& part) {
        const core::Segment& segment = image_.segments[connection_.segments.first + part.segment];
        core::SegmentView(image_, connection_, segment)
            .for_each_stored({part.slot.word, part.axon.source, part.count},
                             [&](std::uint32_t target, core::Slot) { is_stale[target / tile] = true; });
      });
    }
    std::vector<std::uint64_t> tiles;
    for (std::size_t i = 0; i < is_stale.size(); ++i) {
      if (is_stale[i]) tiles.push_back(i);
    }
    memory.scatter(program_.buffers[is_fresh_], tiles, std::vector<int>(tiles.size()).data());
  }

 protected:
  virtual std::string declare_rows(FunctionWriter& out) const = 0;

  // Each synapse's target, in the order of sources. Returns how many each target has.
  std::vector<std::uint32_t> list_targets() {
    order_ = SourceOrder(image_, connection_);
    indices_.resize(shape_.synapses);
    order_.for_each_synapse(image_, connection_, [&](std::uint32_t, std::uint32_t target, std::uint32_t at) {
      indices_[at] = target;
    });
    std::vector<std::uint32_t> lengths(shape_.targets + 1);
    for (const std::uint32_t target : indices_) ++lengths[target];
    return lengths;
  }

  // Gives each synapse the next index of its column, and fills the planes and the places of the sources.
  template <class Place>
  void fill_columns(Memory& memory, std::vector<std::uint32_t> next, Place place_of) {
    std::vector<std::uint16_t> places(program_.buffers[places_].elements(), device::unused_place);
    for (std::uint32_t source = 0; source < shape_.sources; ++source) {
      for (std::uint32_t at = order_.start_of(source); at != order_.start_of(source + 1); ++at) {
        const std::uint32_t target = indices_[at];
        places[indices_[at] = next[target]++] = static_cast<std::uint16_t>(place_of(source, target));
      }
    }
    memory.fill(program_.buffers[places_], places);
    load_planes(memory);
  }

  void add_columns(const std::vector<Axis>& synapses) {
    places_ = add_array("places", 2, synapses);
    is_fresh_ = add_array("is_fresh", 4, {{"tile", static_cast<std::uint64_t>(target_tiling().tiles)}});
    program_.buffers[is_fresh_].is_signed = true;
    add_planes(synapses);
  }

  ColumnShape shape_;
  std::uint32_t places_ = none;  // these four are buffers: see bit_columns_cpu.hpp
  std::uint32_t bits_ = none;
  std::uint32_t spike_mask_ = none;
  std::uint32_t is_fresh_ = none;

 private:
  void locate(const RowPart& part, std::span<std::uint64_t> indices) const final {
    std::copy_n(&indices_[order_.start_of(part)], part.count, indices.begin());
  }

  [[nodiscard]] Stage own_stage(std::string_view part, std::vector<Access> accesses) const {
    return {.kind = StageKind::deliver,
            .action = Action::format_specific,
            .part = part,
            .group = connection_.target,
            .connection = index_,
            .source = connection_.source,
            .accesses = std::move(accesses)};
  }

  SourceOrder order_;
  std::vector<std::uint32_t> indices_;  // in the planes, in the order of sources
};

// For a worker of one thread: each target has a span of its own, and columns are not padded.
class ColumnSpans final : public BitColumnStorage {
 public:
  using BitColumnStorage::BitColumnStorage;

  Refusals lay_out() override {
    // Every word is counted in every step, so a word must stand for a few synapses. Their places have 16
    // bits.
    const std::uint64_t words = shape_.widest_words, targets = shape_.targets;
    if (words > 1024 || 4 * words * targets > shape_.synapses)
      return {{index_, "too few of the sources in a target's span have a synapse"}};
    starts_ = add_array("column_ptr", 4, {{"target", targets + 1}});
    first_words_ = add_array("first_words", 4, {{"target", targets}});
    bits_ = add_array("bits", 8, {{"target", targets}, {"word", words}});
    spike_mask_ =
        add_array("spike_mask", 8,
                  {{"worker", program_.workers}, {"word", round_up(shape_.sources / 64 + 1 + words, 16)}});
    add_columns({{"synapse", shape_.synapses}});
    return {};
  }

  void load(Memory& memory) override {
    std::vector<std::uint32_t> starts = list_targets(), first_words(shape_.targets, none);
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    fill_columns(memory, starts, [&](std::uint32_t source, std::uint32_t target) {
      if (first_words[target] == none) first_words[target] = source / 64;
      return source - first_words[target] * 64;
    });
    std::ranges::replace(first_words, none, 0U);
    memory.fill(program_.buffers[starts_], starts);
    memory.fill(program_.buffers[first_words_], first_words);
  }

 private:
  std::string declare_rows(FunctionWriter& out) const override {
    return fmt::format("const BitColumns<{}> rows{{{}, {}, {}, {}, {}, {} + w.id * {}, {}}};\n",
                       shape_.widest_words, out.integer("sources", shape_.sources), out.array(starts_),
                       out.array(first_words_), out.array(places_), out.array(bits_), out.array(spike_mask_),
                       out.wide("stride", program_.buffers[spike_mask_].axes[1].size), out.array(is_fresh_));
  }

  std::uint32_t starts_ = none;
  std::uint32_t first_words_ = none;
};

// For a thread block: the targets of a tile share one span, and every column is as long as the longest.
class TileSpans final : public BitColumnStorage {
 public:
  using BitColumnStorage::BitColumnStorage;

  [[nodiscard]] Traits traits() const override { return {.diagonal_blocks = shape_.blocks}; }

  [[nodiscard]] SourceSpan source_span(const Tiling& tiling) const override {
    const auto [sources, targets, synapses, words, longest, blocks, repeats] = shape_;
    const std::uint32_t run = targets / blocks, tile = tiling.tile;
    SourceSpan span{sources, static_cast<std::uint32_t>(tiling.tiles)};
    if (tile % run == 0) span = {std::min(tile / run, blocks) * (sources / blocks), 1};
    if (run % tile == 0) span = {sources / blocks, run / tile};
    const bool is_worthwhile = std::uint64_t{span.sources} * targets <= 32 * synapses &&
                               std::uint64_t{longest} * targets <= 4 * synapses;
    const bool has_places =
        span.sources <= device::unused_place && (std::uint64_t{longest} + 7) * targets < none;
    return is_worthwhile && has_places ? span : SourceSpan{};
  }

  Refusals lay_out() override {
    span_ = source_span(target_tiling());
    if (span_.sources == 0) return {{index_, "too few of the sources in a tile's span have a synapse"}};
    const std::uint64_t words = round_up(span_.sources, 128) / 32;
    const std::string name = program_.connection_name(index_);
    bits_ = program_.add_lanes(name + ":bits", connection_.target, {"word", words});
    spike_mask_ = program_.add_lanes(name + ":spike_mask", connection_.target,
                                     {"word", (words - 1) / target_tiling().tile + 1});
    program_.buffers[bits_].is_tile_major = program_.buffers[spike_mask_].is_tile_major = true;
    add_columns({{"target", shape_.targets}, {"synapse", pitch()}});
    return {};
  }

  void load(Memory& memory) override {
    std::vector<std::uint32_t> starts = list_targets();
    for (std::uint32_t target = 0; target < shape_.targets; ++target) starts[target] = target * pitch();
    fill_columns(memory, starts, [&](std::uint32_t source, std::uint32_t) { return source % span_.sources; });
  }

 private:
  [[nodiscard]] std::uint32_t pitch() const { return round_up(shape_.longest, 8); }

  std::string declare_rows(FunctionWriter& out) const override {
    return fmt::format(
        "const BitColumns<{}, {}, {}, {}, {}> rows{{{}, reinterpret_cast<uint4*>({}), "
        "reinterpret_cast<uint4*>({}), {}}};\n",
        shape_.sources, span_.sources, span_.sharers, pitch(), target_tiling().tile, out.array(places_),
        out.tile_start(bits_), out.tile_start(spike_mask_), out.array(is_fresh_));
  }

  SourceSpan span_;
};

Offer accept_bit_columns(Program& program, std::uint32_t index) {
  const core::Connection& connection = program.image.connections[index];
  if (const char* refusal = refuse_bit_columns(program, connection)) return {nullptr, refusal};
  const ColumnShape shape = measure_columns(program.image, connection);
  if (shape.repeats_pairs) return {nullptr, "a pair of neurons has several synapses"};
  if (program.target.has_threads()) return {std::make_unique<TileSpans>(program, index, shape)};
  return {std::make_unique<ColumnSpans>(program, index, shape)};
}

}  // namespace

const Format bit_columns_format{
    "bit_columns", "its weights are 0 or 1, so that a population count adds many at once",
    RANVIER_INDEXED_ROWS,
    [](const Program& program, const core::Connection& connection) {
      return stage_cost + static_cast<double>(program.image.stored_synapses(connection)) / 16;
    },
    &accept_bit_columns};

}  // namespace ranvier::kernels
