// The gemm format: a convolution or a dense matrix that does not learn, as a product of matrices of bytes.
// Sources publish their spikes as planes of bytes, so no list of spikes travels. Wider weights go in slices.
#include <fmt/format.h>
#include <ranvier/abi/capabilities.h>

#include <algorithm>
#include <cmath>

#include "formats/fixed_weights.hpp"
#include "formats/formats.hpp"
#include "formats/gemm/geometry.hpp"
#include "formats/image_rows.hpp"
#include "formats/word_overlay.hpp"
#include "support/float_mode.hpp"

namespace ranvier::kernels {
namespace {

std::string shape_text(const GemmShape& s) {
  const auto axis = [](const device::GemmAxis& a) {
    return fmt::format("{{{}, {}, {}, {}, {}, {}}}", a.sources, a.targets, a.taps, a.stride, a.padding,
                       a.dilation);
  };
  return fmt::format("GemmShape{{{}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}}}", axis(s.x),
                     axis(s.y), s.groups, s.source_channels, s.target_channels, s.channel_bytes, s.block,
                     s.slices, s.has_sources_last, s.has_targets_last, s.is_graded, s.is_cut,
                     s.has_source_slabs, s.has_target_slabs);
}

int slices_of(const FixedWeights& weights) { return (std::max(weights.bits - weights.zero_bits, 1) + 7) / 8; }

class GemmStorage final : public Storage {
 public:
  GemmStorage(Program& program, std::uint32_t connection, FixedWeights weights)
      : program_(program), index_(connection), weights_(std::move(weights)) {}

  [[nodiscard]] Traits traits() const override {
    const int slabs = wants_slabs() ? shape_.channels() / 32 : 1;
    return {.reads_all_sources = true,
            .takes_transposed_target = !is_kernel(),
            .wanted_channels = shape_.has_targets_last ? 1 : shape_.channels() / slabs,
            .wanted_slabs = slabs,
            .tile_grain = tile_grain(),
            .step_cost = static_cast<std::uint64_t>(product_cost(program_, shape_, source_activity()) +
                                                    padding_cost() + loading_cost())};
  }

  Refusals lay_out() override {
    const Tiling& sources = program_.groups[connection_.source].tiling;
    if (is_kernel() && sources.is_transposed() &&
        (shape_.has_sources_last || sources.channels * sources.slabs != connection_.kernel.source_channels))
      return {{index_, "its source has its neurons in another order"}};
    shape_ = gemm_shape(program_, connection_, shape_.slices);
    const std::string name = program_.connection_name(index_);
    // A source may publish the next step's planes while a target still reads these.
    planes_ = program_.add_array(name + ":planes", 1,
                                 {{"parity", 2},
                                  {"plane", static_cast<std::uint64_t>(shape_.planes())},
                                  {"byte", shape_.plane_bytes()}});
    used_ = program_.add_array(name + ":used_planes", 4, {{"word", 1}});
    codes_ = program_.add_array(name + ":weights", 1,
                                {{"block", static_cast<std::uint64_t>(shape_.groups) * shape_.group_blocks()},
                                 {"slice", static_cast<std::uint64_t>(shape_.slices)},
                                 {"byte", shape_.block_bytes()}});
    program_.buffers[codes_].is_constant = true;
    if (!program_.target.has_threads()) return {};
    share_among_warps();
    // A grid barrier empties a block's cache. A batch's blocks have the work to hide that, unless the layer
    // is deep.
    if (program_.workers == 1 || (program_.options.is_batched && !shape_.has_target_slabs)) return {};
    cache_ = program_.add_array(name + ":tile_weights", 4,
                                {{"word", shape_.block_bytes() / 4 * shape_.slices * tile_blocks_}});
    program_.buffers[cache_].cache_of = connection_.target;
    program_.prologue.push_back({.kind = StageKind::update,
                                 .action = Action::format_specific,
                                 .part = "keep the weights of",
                                 .group = connection_.target,
                                 .connection = index_,
                                 .accesses = {{cache_, Mode::write, Reach::tile}}});
    return {};
  }

  std::vector<Stage> expand(const Stage& /*stage*/, std::uint32_t /*entry*/) override {
    Stage publish{.kind = StageKind::exchange,
                  .action = Action::format_specific,
                  .part = "publish the sources of",
                  .group = connection_.source,
                  .connection = index_,
                  .accesses = {{image_.groups[connection_.source].spikes(), Mode::read, Reach::tile}}};
    Stage multiply{.kind = StageKind::deliver,
                   .action = Action::format_specific,
                   .part = "multiply",
                   .group = connection_.target,
                   .connection = index_,
                   .accesses = {{codes_, Mode::read, Reach::tile},
                                {sums(), is_exclusive() ? Mode::write : Mode::add, Reach::tile}}};
    if (carries() != none) multiply.accesses.push_back({carries(), Mode::add, Reach::tile});
    return {publish, {.kind = StageKind::barrier, .action = Action::arrive_grid}, multiply};
  }

  [[nodiscard]] std::string device_file() const override {
    return fmt::format("gemm_{}", program_.target.name);
  }

  [[nodiscard]] bool can_multiply_in_update() const override {
    return program_.target.has_threads() && is_exclusive() && !shape_.is_graded &&
           sums() == connection_.accumulator && program_.buffers[sums()].width() == 1;
  }

  [[nodiscard]] bool can_publish_in_update() const override {
    return !shape_.is_graded && shape_.has_source_words();
  }

  std::string emit(FunctionWriter& out, const Stage& stage) const override {
    if (stage.kind == StageKind::exchange) {
      const std::string spikes = out.tile_start(image_.groups[connection_.source].spikes()),
                        to = planes(out, "w.parity()");
      return fmt::format("publish_digits<{}>(tile, {}, {}, {});\n", shape_text(shape_), spikes, to,
                         out.array(used_));
    }
    const std::string gemm = product(out, "w.parity()");
    if (stage.kind == StageKind::update) return gemm + ".keep_weights(tile);\n";
    if (goes_by_events()) return gemm + ".multiply_by_events(w, tile);\n";
    if (!program_.connections[index_].is_in_update) return gemm + ".multiply(w, tile);\n";
    return fmt::format("if (w.is_last) {}.multiply<true>(w, tile);\n", gemm);
  }

  std::string emit_last_product(FunctionWriter& out) const override {
    return product(out, "(1 - w.parity())");
  }

  std::string emit_publication(FunctionWriter& out) const override {
    return fmt::format("publish_four<{}>({}, tile, places, place, bytes);\n", shape_text(shape_),
                       planes(out, "w.parity()"));
  }

  void load(Memory& memory) override {
    std::vector<std::uint8_t> codes(program_.buffers[codes_].elements());
    encode({0, core::distinct_words(image_, connection_)}, image_.words(connection_).data(),
           [&](std::uint64_t index, std::uint8_t code) { codes[index] = code; });
    memory.fill(program_.buffers[codes_], codes);
  }

  // No device changes the weights, so their words stay on the host.
  void read(const Memory& /*memory*/, std::uint32_t /*connection*/, std::span<const WordRange> ranges,
            std::uint64_t* words) const override {
    for (const WordRange range : ranges) words = words_.read(range, words);
  }

  void write(Memory& memory, std::uint32_t /*connection*/, std::span<const WordRange> ranges,
             const std::uint64_t* words) override {
    std::vector<std::uint64_t> indices;
    std::vector<std::uint8_t> codes;
    for (const WordRange range : ranges) {
      std::uint64_t* const all = words_.open(range);
      std::copy_n(std::exchange(words, words + range.count), range.count, all + range.first);
      if (range.first >= core::distinct_words(image_, connection_)) continue;
      encode(range, all, [&](std::uint64_t index, std::uint8_t code) {
        indices.push_back(index);
        codes.push_back(code);
      });
    }
    memory.scatter(program_.buffers[codes_], indices, codes.data());
  }

 private:
  [[nodiscard]] bool is_kernel() const { return connection_.addressing == RANVIER_SHARED_KERNEL; }
  // With its channels last, every tile of a layer reads all the weights. A deep layer has too many for that
  // on a GPU, so its tiles each take a run of 32 channels. All kernels into a population must agree.
  [[nodiscard]] bool wants_slabs() const {
    const std::uint64_t most_weight_bits = std::uint64_t{8192} * (program_.options.is_batched ? 300 : 60);
    if (!program_.target.has_threads() || shape_.has_targets_last || shape_.channels() % 32 != 0)
      return false;
    bool is_deep = false;
    for (const core::Connection& other : image_.connections) {
      if (other.target != connection_.target || other.addressing != RANVIER_SHARED_KERNEL) continue;
      if (other.kernel.groups != 1) return false;
      is_deep = is_deep || std::uint64_t{other.kernel_size()} * other.synapse_bits > most_weight_bits;
    }
    return is_deep;
  }
  [[nodiscard]] std::uint32_t tile_grain() const {
    const std::uint32_t channels = shape_.channels(), positions = shape_.positions();
    if (wants_slabs()) return 32 * positions;
    return is_kernel() && channels <= 4096 ? (positions >= 1024 ? 32 : 16) * channels * (channels % 2 + 1)
                                           : 32;
  }
  // A warp takes as long to update a block of channels however few of them exist.
  [[nodiscard]] double padding_cost() const {
    constexpr double lane_cost = 24;
    const int idle_lanes = shape_.group_blocks() * shape_.block - shape_.target_channels;
    return program_.target.has_threads() ? lane_cost * idle_lanes * shape_.groups * shape_.positions() : 0;
  }
  // A deep layer's few blocks in a batch may have to load their weights in every step.
  [[nodiscard]] double loading_cost() const {
    if (!program_.options.is_batched || !wants_slabs()) return 0;
    return 3.0 * shape_.group_blocks() * shape_.slices * static_cast<double>(shape_.block_bytes());
  }
  [[nodiscard]] double source_activity() const {
    return expected_activity(image_.groups[connection_.source]);
  }
  [[nodiscard]] std::uint32_t carries() const { return image_.carries_of(connection_.accumulator); }
  [[nodiscard]] std::uint32_t sums() const {
    return program_.connections[index_].sums != none ? program_.connections[index_].sums
                                                     : connection_.accumulator;
  }
  // Other workers may push spikes into the program's ring at any time.
  [[nodiscard]] bool is_exclusive() const {
    return parts_ == 1 && carries() == none && shape_.has_targets_last && shape_.target_channels % 4 == 0 &&
           !program_.buffers[sums()].ring_place;
  }

  [[nodiscard]] bool is_cached() const {
    return cache_ != none && program_.buffers[cache_].space == Space::shared;
  }
  // Whether it is a matrix that is too large to load in every step: see gemm_events.cuh.
  [[nodiscard]] bool goes_by_events() const {
    return program_.target.has_threads() && !is_kernel() && !shape_.is_graded && !is_exclusive() &&
           !is_cached() && shape_.depth() >= 256;
  }

  std::string planes(FunctionWriter& out, const char* parity) const {
    return fmt::format("{} + {} * {}ULL", out.array(planes_), parity, shape_.planes() * shape_.plane_bytes());
  }

  // A Gemm of the device code.
  std::string product(FunctionWriter& out, const char* parity) const {
    const std::string from = planes(out, parity), used = out.array(used_);
    const std::uint32_t steps = image_.delays(connection_).min;
    const std::string delay = steps == 0 ? "0" : out.integer("delay", steps);
    const bool has_finish = sums() != connection_.accumulator;
    std::string to = has_finish ? out.tile_start(sums()) : out.due(sums(), delay);
    to += ", " + (carries() == none ? "nullptr" : out.due(carries(), delay));
    to += ", " + (has_finish ? out.integer("carry_factor", connection_.finish_carry_factor()) : "1");
    to += ", " + out.integer("shift", weights_.zero_bits);
    const std::string cache = is_cached() ? ", " + out.array(cache_) : "";
    const std::string work =
        program_.target.has_threads()
            ? fmt::format(", GemmWork{{{}, {}, {}, {}, {}, {}, {}}}", octets_, position_runs_, tile_blocks_,
                          parts_, is_exclusive(), is_whole(octets_), is_cached())
            : "";
    return fmt::format("Gemm<{}, {}{}>{{{}, {}, {}, {{{}}}{}}}", shape_text(shape_), carries() != none, work,
                       from, used, out.array(codes_), to, cache);
  }

  // Whether every tile is made of whole runs of so many times 8 positions, and of whole blocks of channels.
  [[nodiscard]] bool is_whole(int octets) const {
    const Tiling& tiling = program_.groups[connection_.target].tiling;
    const std::int64_t run = std::int64_t{8} * octets * shape_.target_pitch(),
                       slab = tiling.size / tiling.slabs;
    if (tiling.slabs != 1 && slab % tiling.tile != 0 && tiling.tile % slab != 0) return false;
    return shape_.has_targets_last && shape_.target_channels % 32 == 0 && tiling.tile % run == 0 &&
           shape_.positions() % (8 * octets) == 0;
  }

  // A warp with more positions loads its weights less often. Warps that would then be idle take parts of the
  // patches, but must add their totals in memory.
  void share_among_warps() {
    const Tiling& tiling = program_.groups[connection_.target].tiling;
    int tile_positions = 1;
    for (int first = 0; first < tiling.size; first += tiling.tile) {
      const int count = std::min(tiling.tile, tiling.size - first);
      const device::IndexRange positions = shape_.positions_of(first, count),
                               blocks = shape_.blocks_of(first, count);
      tile_positions = std::max(tile_positions, positions.end - positions.first);
      tile_blocks_ = std::max(tile_blocks_, blocks.end - blocks.first);
    }
    const int warps = static_cast<int>(program_.threads) / 32;
    const double depth = 1.0 * shape_.depth() * shape_.slices;
    double least = INFINITY;
    for (const int octets : {4, 2, 1}) {
      const int runs = (tile_positions + 8 * octets - 1) / (8 * octets), shares = runs * tile_blocks_;
      for (const int parts : {1, std::max(1, std::min(warps / shares, shape_.depth() / 6))}) {
        // In clocks: the cache's and the issuing of all shares, or the turns of one warp.
        const double share = depth * (8 + 2.5 * octets) + 25 + octets * (is_whole(octets) ? 45 : 65);
        const double turn = depth / parts * 120 + 300 + 200 * octets;
        const int turns = (shares * parts + warps - 1) / warps;
        const double cost =
            std::max(shares * share, turns * turn) + (parts == 1 ? 0 : 800 + parts * tiling.tile / 16.0);
        if (cost < least)
          std::tie(least, octets_, position_runs_, parts_) = std::tuple(cost, octets, runs, parts);
      }
    }
  }

  // The index of the lowest slice of a weight: the device code describes each layout.
  [[nodiscard]] std::uint64_t index_of(int channel, std::uint64_t byte) const {
    const int group = channel / shape_.target_channels, own = channel % shape_.target_channels;
    const std::uint64_t block = group * shape_.group_blocks() + own / shape_.block, lane = own % shape_.block;
    const std::uint64_t first = block * shape_.slices * shape_.block_bytes();
    if (!program_.target.has_threads()) return first + (byte / 4 * shape_.block + lane) * 4 + byte % 4;
    if (goes_by_events()) return first + byte * 32 + lane;
    const std::uint64_t thread = lane / 4 * 4 + byte % 32 / 8;
    return first + ((byte / 32 * 2 + lane / 2 % 2) * 32 + thread) * 16 + byte % 8 / 4 * 8 + lane % 2 * 4 +
           byte % 4;
  }

  // Calls put(index, byte) for each slice of each weight in a range of the connection's words.
  template <class Put>
  void encode(WordRange range, const std::uint64_t* words, Put put) const {
    const DefaultFloatMode mode;
    const core::Packing packing(connection_.synapse_bits);
    const core::Kernel& k = connection_.kernel;
    const Tiling &sources = program_.groups[connection_.source].tiling,
                 &targets = program_.groups[connection_.target].tiling;
    for_each_row_part(image_, connection_, range, [&](const RowPart& part) {
      if (is_kernel() && part.segment != 0) return;
      const auto row = static_cast<int>(part.row);
      const int channel = is_kernel() ? row / k.taps() : 0;
      const std::uint64_t byte =
          is_kernel() ? row % k.taps() * shape_.channel_bytes + channel % shape_.source_channels
                      : sources.lane_of(row);
      const std::uint32_t first =
          is_kernel()
              ? channel / (k.source_channels / k.groups) * k.columns()
              : image_.cores[image_.segments[connection_.segments.first + part.segment].core].neurons.first;
      core::Slot slot = part.slot;
      for (std::uint32_t i = 0; i < part.count; ++i, packing.advance(slot)) {
        const auto target = static_cast<int>(first + part.first + i);
        const std::uint64_t index = index_of(is_kernel() ? target : targets.lane_of(target), byte);
        const int code = weights_.at(words, slot) >> weights_.zero_bits;
        for (int slice = 0; slice < shape_.slices; ++slice)
          put(index + slice * shape_.block_bytes(), static_cast<std::uint8_t>(code >> 8 * slice));
      }
    });
  }

  Program& program_;
  std::uint32_t index_;
  const core::ImageView& image_ = program_.image;
  const core::Connection& connection_ = image_.connections[index_];
  FixedWeights weights_;
  WordOverlay words_{image_.words(connection_)};
  GemmShape shape_ = gemm_shape(program_, connection_, slices_of(weights_));
  std::uint32_t planes_ = none;  // these four are buffers
  std::uint32_t used_ = none;
  std::uint32_t codes_ = none;
  std::uint32_t cache_ = none;
  int octets_ = 1;  // these four make a GemmWork
  int position_runs_ = 1;
  int tile_blocks_ = 1;
  int parts_ = 1;
};

// The other formats' costs are those at the assumed activity, and grow with it. This one's hardly does, so it
// is scaled to theirs.
double gemm_cost(const Program& program, const core::Connection& connection) {
  if (!gemm_misfit(program, connection).empty()) return 2.0 * static_cast<double>(core::max_step_work);
  std::uint32_t bits = 1;
  for (const core::Field& field : core::slice(program.image.fields, connection.fields))
    bits = std::max(bits, field.width);
  const core::Group& source = program.image.groups[connection.source];
  const double activity = expected_activity(source), spikes = activity * source.size;
  const GemmShape shape = gemm_shape(program, connection, static_cast<int>(bits + 7) / 8);
  // A GPU's blocks would each read every spike. Up to a few hundred, that takes no longer than one.
  const double spared =
      program.target.has_threads() && spikes > 512 ? 32.0 * spikes * program.target.workers : 0;
  const double publishing = source.size * (program.target.has_threads() ? 2 : 0.2);
  const double waits = program.target.has_threads() && activity == assumed_activity ? 16000 : stage_cost;
  return waits + std::max(product_cost(program, shape, activity) + publishing - spared, 0.0) *
                     assumed_activity / activity;
}

Offer accept_gemm(Program& program, std::uint32_t index) {
  const core::ImageView& image = program.image;
  const core::Connection& connection = image.connections[index];
  if (std::string misfit = gemm_misfit(program, connection); !misfit.empty())
    return {nullptr, std::move(misfit)};
  if (std::ranges::any_of(core::slice(image.passes, connection.passes),
                          [](const core::Pass& pass) { return pass.hook >= RANVIER_SYNAPSE_PASS; }))
    return {nullptr, "it learns"};
  if (image.delays(connection).count() != 1) return {nullptr, "its synapses have different delays"};
  std::optional<FixedWeights> weights =
      connection.synapse_bits > 64 ? std::nullopt : FixedWeights::of(image, connection);
  if (!weights) return {nullptr, "its weights do not follow from one narrow field alone"};
  const GemmShape shape = gemm_shape(program, connection, slices_of(*weights));
  if (std::int64_t{shape.patch_bytes()} * 255 * (shape.is_graded ? (1 << device::digit_bits) - 1 : 1) >
      INT32_MAX)
    return {nullptr, "a target has so many sources that a slice's sum could pass 32 bits"};
  return {std::make_unique<GemmStorage>(program, index, std::move(*weights))};
}

}  // namespace

const Format gemm_format{
    "gemm", "it is a kernel or a matrix that does not learn, with many spikes to multiply at once",
    std::nullopt, &gemm_cost, &accept_gemm};

}  // namespace ranvier::kernels
