// A shared kernel, as [row][column]. Few spikes each add their rows to the sums. Many are first sorted by
// position, so that each position of the targets can add its rows in registers.
#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <tuple>

#include "targets/interpreter/vector/formats/plane_synapses.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

// Divides numbers that are not negative, sooner than the processor's division does.
class Divisor {
 public:
  explicit Divisor(int divisor)
      : shift_(31 + std::bit_width(divisor - 1U)), factor_((core::U64{1} << shift_) / divisor + 1) {}
  int operator()(int number) const {
    return static_cast<int>(static_cast<uint32_t>(number) * factor_ >> shift_);
  }

 private:
  int shift_;
  core::U64 factor_;
};

// Finds a neuron's position along an axis.
struct Coordinate {
  int size;
  Divisor by_pitch, by_span;

  Coordinate(int own_size, int pitch)
      : size(own_size), by_pitch(pitch), by_span(size == 1 ? pitch : size * pitch) {}
  int operator()(uint32_t neuron) const {
    return by_pitch(static_cast<int>(neuron)) - by_span(static_cast<int>(neuron)) * size;
  }
};

// Copies numbers and adds to each. It goes past their end, so that a short list takes no branch.
void copy_raised(const uint32_t* from, uint32_t count, uint32_t added, uint32_t* to) {
  using Four = uint32_t __attribute__((vector_size(16)));
  constexpr uint32_t at_once = 16;
  uint32_t done = 0;
  do {
    for (uint32_t i = 0; i < at_once; i += 4) {
      Four numbers;
      std::memcpy(&numbers, from + done + i, sizeof numbers);
      numbers += added;
      std::memcpy(to + done + i, &numbers, sizeof numbers);
    }
  } while ((done += at_once) < count);
}

class KernelRows final : public PlaneSynapses {
 public:
  KernelRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words)
      : PlaneSynapses(context, connection, words) {
    make_planes(connection.kernel_size());
  }

  void unpack(const RowPart& part) override {
    PlaneSynapses::unpack(part);
    has_weights_ = false;
  }

  void visit_kernel(LaneProgram& program) override {
    program.run({static_cast<int>(connection_.kernel_size()), {0, 1}, {}, {0, 1}});
    has_weights_ = false;
  }

  void deliver(const Flagged& spikes, const Sums& to) override {
    if (!shares_weights_) return PlaneSynapses::deliver(spikes, to);
    if (!std::exchange(has_weights_, true)) compute_weights();
    is_worth_sorting(spikes.list.size()) ? pull(spikes, to) : push(spikes, to);
  }

 private:
  struct PushedRow {
    uint32_t synapse, target;  // the first of each
    core::I64 factor;
  };

  static constexpr std::size_t batch_rows = 128;
  static constexpr int tile_positions = 64;

  [[nodiscard]] std::pair<LaneAxis, uint32_t> locate(const RowPart& part) const override {
    return {{part.row * columns_, 1}, part.first};
  }

  // Calls visit(first synapse, first target) for each row that a source reaches.
  template <class Visit>
  void for_each_row(uint32_t source, Visit visit) const {
    const int channel = channel_of_(source), x = x_of_(source) + k_.x.padding,
              y = y_of_(source) + k_.y.padding;
    const int first = group_of_(channel) * columns_ * k_.target_pitch;
    const auto each_tap = [](const core::KernelAxis& axis, const Divisor& by_stride, int offset, auto reach) {
      for (int tap = 0; tap < axis.taps && offset >= 0; ++tap, offset -= axis.dilation) {
        const int position = by_stride(offset);
        if (position * axis.stride == offset && position < axis.target_size)
          reach(tap, position * axis.target_pitch);
      }
    };
    each_tap(k_.x, by_x_stride_, x, [&](int i, int x_start) {
      each_tap(k_.y, by_y_stride_, y, [&](int j, int y_start) {
        visit((channel * k_.taps() + i * k_.y.taps + j) * columns_, first + x_start + y_start);
      });
    });
  }

  void visit_rows(const Flagged& sources) override {
    for (const uint32_t source : sources.list) {
      for_each_row(source, [&](uint32_t synapse, uint32_t target) {
        run({columns_, {source}, {target, static_cast<uint32_t>(k_.target_pitch)}, {synapse, 1}});
      });
    }
  }

  void visit_columns(const Flagged& sources, const Flagged& targets) override {
    for (const uint32_t target : targets.list) {
      const auto at = [&](int pitch, int size) { return static_cast<int>(target) / pitch % size; };
      const int channel = at(k_.target_pitch, k_.target_channels),
                first = channel / columns_ * group_sources_;
      for (int tap = 0; tap < k_.taps(); ++tap) {
        const core::I64 x =
            patch_start(k_.x, at(k_.x.target_pitch, k_.x.target_size)) + tap / k_.y.taps * k_.x.dilation;
        const core::I64 y =
            patch_start(k_.y, at(k_.y.target_pitch, k_.y.target_size)) + tap % k_.y.taps * k_.y.dilation;
        if (x < 0 || x >= k_.x.source_size || y < 0 || y >= k_.y.source_size) continue;
        const auto source =
            static_cast<uint32_t>(first * k_.source_pitch + x * k_.x.source_pitch + y * k_.y.source_pitch);
        const auto synapse = static_cast<uint32_t>((first * k_.taps() + tap) * columns_ + channel % columns_);
        run_unflagged({group_sources_,
                       {source, static_cast<uint32_t>(k_.source_pitch)},
                       {target},
                       {synapse, static_cast<uint32_t>(k_.taps() * columns_)}},
                      sources);
      }
    }
  }

  static core::I64 patch_start(const core::KernelAxis& axis, int target) {
    return core::I64{target} * axis.stride - axis.padding;
  }

  void compute_weights() {
    PaddedVector<int> values(connection_.kernel_size());
    weight_.begin();
    weight_.run({.count = static_cast<int>(values.size()), .synapse = {0, 1}, .emitted = values.data()});
    uint32_t sizes = 0, set = 0;
    for (const int value : values) sizes |= value ^ value >> 31, set |= value;
    weights_ = OwnedPlane(static_cast<int>(std::bit_width(sizes)) + 1, std::min(std::countr_zero(set), 31),
                          values.size());
    for (uint32_t i = 0; i < values.size(); ++i) weights_.set(i, values[i]);
  }

  // The costs are in cycles, roughly.
  [[nodiscard]] bool is_worth_sorting(std::size_t spikes) const {
    const double rows = static_cast<double>(spikes) * k_.taps() / k_.x.stride / k_.y.stride;
    const double patches = static_cast<double>(k_.groups) * positions_;
    const double cells = static_cast<double>(k_.groups) * k_.x.source_size * k_.y.source_size;
    return cells + patches * (30 + 4 * k_.taps() + columns_ / 2.0) < rows * (10 + 2 * columns_);
  }

  // It goes through a batch of rows column by column, since the sums of two columns may lie far apart.
  void push(const Flagged& spikes, const Sums to) {
    const auto add_batch = [&](const auto* codes) {
      for (int i = 0, columns = columns_, pitch = k_.target_pitch; i < columns; ++i) {
        for (const auto [synapse, target, factor] : batch_)
          to.add<false>(target + i * pitch, codes[synapse + i] * factor);
      }
      batch_.clear();
    };
    for (const uint32_t source : spikes.list) {
      const core::I64 factor = core::I64{payload_of(spikes, source)} << weights_.shift;
      for_each_row(source,
                   [&](uint32_t synapse, uint32_t target) { batch_.push_back({synapse, target, factor}); });
      if (batch_.size() >= batch_rows) weights_.with_codes(add_batch);
    }
    weights_.with_codes(add_batch);
  }

  // A cell is a position of one group's sources.
  void sort_by_cell(const Flagged& spikes) {
    const std::size_t count = spikes.list.size();
    cell_starts_.assign(std::size_t{2} + k_.groups * k_.x.source_size * k_.y.source_size, 0);
    for (auto* each : {&cells_, &rows_, &sorted_rows_}) each->resize(std::max(each->size(), count));
    if (is_graded_) sorted_payloads_.resize(count);
    // These are copies, so that the loop keeps them in registers.
    const auto [k, channel_of, x_of, y_of, group_of] = std::tuple(k_, channel_of_, x_of_, y_of_, group_of_);
    for (std::size_t i = 0; i < count; ++i) {
      const uint32_t source = spikes.list[i];
      const int channel = channel_of(source), y = y_of(source);
      cells_[i] = (group_of(channel) * k.x.source_size + x_of(source)) * k.y.source_size + y;
      rows_[i] = channel * k.taps() + y;
    }
    for (std::size_t i = 0; i < count; ++i) ++cell_starts_[cells_[i] + 2];
    std::partial_sum(cell_starts_.begin(), cell_starts_.end(), cell_starts_.begin());
    for (std::size_t i = 0; i < count; ++i) {
      const uint32_t at = cell_starts_[cells_[i] + 1]++;
      sorted_rows_[at] = rows_[i];
      if (is_graded_) sorted_payloads_[at] = spikes.values[spikes.list[i]];
    }
  }

  // Lists the rows of the spikes that reach a position, and returns their number. Undilated taps along y
  // have neighbouring cells, and are listed at once.
  uint32_t list_patch(int group, int target_x, int target_y) {
    const int run = k_.y.dilation == 1 ? k_.y.taps : 1;
    uint32_t count = 0;
    for (int j = 0; j < k_.y.taps; j += run) {
      const core::I64 y = patch_start(k_.y, target_y) + j * k_.y.dilation;
      const core::I64 first = std::clamp<core::I64>(y, 0, k_.y.source_size),
                      end = std::clamp<core::I64>(y + run, 0, k_.y.source_size);
      for (int i = 0; i < k_.x.taps; ++i) {
        const core::I64 x = patch_start(k_.x, target_x) + i * k_.x.dilation;
        if (x < 0 || x >= k_.x.source_size) continue;
        const uint32_t* const starts = &cell_starts_[(group * k_.x.source_size + x) * k_.y.source_size];
        const uint32_t from = starts[first], length = starts[end] - from, offset = i * k_.y.taps + j - y;
        copy_raised(sorted_rows_.data() + from, length, offset, patch_.data() + count);
        if (is_graded_) std::copy_n(sorted_payloads_.data() + from, length, patch_payloads_.data() + count);
        count += length;
      }
    }
    return count;
  }

  void pull(const Flagged& spikes, const Sums& to) {
    sort_by_cell(spikes);
    const int pitch = (columns_ + strip_lanes - 1) / strip_lanes * strip_lanes;
    // Only positions that lie in order are worth transposing.
    const int x_pitch = k_.x.target_size == 1 ? k_.y.target_size : k_.x.target_pitch;
    const bool transposes = k_.target_pitch == positions_ && x_pitch == k_.y.target_size && positions_ > 1;
    const int tile = transposes ? tile_positions : 1;
    totals_.resize(static_cast<std::size_t>(tile) * pitch);
    patch_.resize(patch_rows_);
    patch_payloads_.resize(is_graded_ ? patch_rows_ : 0);
    RowList list{weights_,
                 static_cast<uint32_t>(columns_),
                 {0, 1},
                 patch_.data(),
                 is_graded_ ? patch_payloads_.data() : nullptr};
    const uint32_t most_rows = exact_terms(spikes, weights_, to);
    for (int group = 0; group < k_.groups; ++group) {
      for (int first = 0, x = 0, y = 0; first < positions_; first += tile) {
        const uint32_t target =
            group * columns_ * k_.target_pitch + x * k_.x.target_pitch + y * k_.y.target_pitch;
        const int count = std::min(tile, positions_ - first);
        for (int i = 0; i < count; ++i) {
          list.count = list_patch(group, x, y);
          if (list.count > most_rows) {
            add_each(list, columns_, {target + i, static_cast<uint32_t>(k_.target_pitch)}, to);
            list.count = 0;
          }
          context_.simd.sum_rows(list, columns_, &totals_[static_cast<std::size_t>(i) * pitch]);
          if (++y == k_.y.target_size) y = 0, ++x;
        }
        if (transposes) {
          context_.simd.add_transposed(to, target, k_.target_pitch, totals_.data(), count, columns_, pitch);
        } else if (k_.target_pitch == 1) {
          context_.simd.add_run(to, target, totals_.data(), columns_);
        } else {
          for (int i = 0; i < columns_; ++i) to.add<false>(target + i * k_.target_pitch, totals_[i]);
        }
      }
    }
  }

  const core::Kernel k_ = connection_.kernel;
  const int columns_ = k_.columns(), group_sources_ = k_.source_channels / k_.groups;
  const int positions_ = k_.x.target_size * k_.y.target_size, patch_rows_ = group_sources_ * k_.taps();
  const Coordinate channel_of_{k_.source_channels, k_.source_pitch},
      x_of_{k_.x.source_size, k_.x.source_pitch}, y_of_{k_.y.source_size, k_.y.source_pitch};
  const Divisor group_of_{group_sources_}, by_x_stride_{k_.x.stride}, by_y_stride_{k_.y.stride};
  // Whether a synapse has the same weight at every position, and all have one delay.
  const bool shares_weights_ =
      !has_delays_ &&
      std::ranges::none_of(core::slice(image_.code, connection_.weight), [](const core::Instruction& own) {
        return core::loads_variable(own.op) || core::has_class(own.op, core::OpcodeClass::index);
      });
  bool has_weights_ = false;  // that follow from the fields as they are
  OwnedPlane weights_;
  std::vector<PushedRow> batch_;
  // These have an element for each spike. A row here is the channel's first, plus the source's y.
  PaddedVector<uint32_t> cells_, rows_, sorted_rows_;
  std::vector<int> sorted_payloads_;
  std::vector<uint32_t> cell_starts_;
  PaddedVector<uint32_t> patch_;
  std::vector<int> patch_payloads_;
  PaddedVector<int> totals_;  // [position of the tile][column]
};

}  // namespace

std::unique_ptr<Synapses> make_kernel_rows(LaneContext& context, const core::Connection& connection,
                                           std::uint64_t* words) {
  return std::make_unique<KernelRows>(context, connection, words);
}

}  // namespace ranvier::kernels
