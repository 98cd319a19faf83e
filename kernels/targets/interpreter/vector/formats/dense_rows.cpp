// A full matrix. If passes visit its columns it lies as [strip][source][target in the strip], so that neither
// a row nor a column wastes much of a cache line. Otherwise it lies row by row.
#include <algorithm>

#include "targets/interpreter/vector/formats/plane_synapses.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

class DenseRows final : public PlaneSynapses {
 public:
  DenseRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words,
            const std::optional<FixedWeights>& fixed)
      : PlaneSynapses(context, connection, words), fixed_(fixed) {
    std::uint64_t synapses = std::uint64_t{source_count_} * target_count_;
    // Strips a power of two apart would put a whole row into one set of a cache.
    const uint32_t strip_pitch = (source_count_ + (source_count_ % 8 == 0 ? 2 : 0)) * strip_lanes;
    const std::uint64_t in_strips =
        std::uint64_t{strip_pitch} * ((target_count_ + strip_lanes - 1) / strip_lanes);
    if (visits_columns() && target_count_ > strip_lanes && in_strips <= UINT32_MAX) {
      synapses = in_strips;
      row_pitch_ = strip_lanes;
      strip_pitch_ = strip_pitch;
    }
    if (fixed_) {
      fixed_weights_ = OwnedPlane(fixed_->bits, fixed_->zero_bits, synapses);
      weights_ = &fixed_weights_;
      return;
    }
    make_planes(synapses);
    const Code hook = core::slice(image_.code, connection.weight);
    const core::Instruction& weight = hook[emitted_value(hook)];
    if (!has_delays_ && weight.op == RANVIER_OP_LOAD_FIELD && fields_[weight.imm].width != 0)
      weights_ = &planes_[weight.imm];
  }

  void deliver(const Flagged& spikes, const Sums& to) override {
    if (weights_ == nullptr) return PlaneSynapses::deliver(spikes, to);
    payloads_.clear();
    for (const uint32_t source : spikes.list.first(is_graded_ ? spikes.list.size() : 0))
      payloads_.push_back(spikes.values[source]);
    const uint32_t most = exact_terms(spikes, *weights_, to), count = spikes.list.size();
    for (uint32_t done = 0, now = 0; done < count; done += now) {
      now = most == 0 ? count : std::min(count - done, most);
      const RowList list{
          *weights_, row_pitch_, row(0), &spikes.list[done], payloads_.empty() ? nullptr : &payloads_[done],
          now};
      most == 0 ? add_each(list, static_cast<int>(target_count_), {0, 1}, to) : add_totals(list, to);
    }
  }

  void pack(const RowPart& part) override {
    if (!fixed_) PlaneSynapses::pack(part);
  }

  void unpack(const RowPart& part) override {
    if (!fixed_) return PlaneSynapses::unpack(part);
    const core::Packing packing(connection_.synapse_bits);
    const auto [synapses, first] = locate(part);
    core::Slot slot = part.slot;
    for (uint32_t i = 0; i < part.count; ++i, packing.advance(slot))
      fixed_weights_.set(synapses[first + i], fixed_->at(words_, slot));
  }

 private:
  [[nodiscard]] LaneAxis row(uint32_t source) const { return {source * row_pitch_, 1, strip_pitch_}; }

  [[nodiscard]] std::pair<LaneAxis, uint32_t> locate(const RowPart& part) const override {
    return {row(part.axon.source), first_target_of(part)};
  }

  void add_totals(RowList list, const Sums& to) {
    for (uint32_t first = 0; first < target_count_;
         first += most_buffered_lanes, list.columns.skip(most_buffered_lanes)) {
      const auto count = static_cast<int>(std::min<uint32_t>(target_count_ - first, most_buffered_lanes));
      context_.simd.sum_rows(list, count, context_.emitted.data());
      context_.simd.add_run(to, first, context_.emitted.data(), count);
    }
  }

  void visit_rows(const Flagged& sources) override {
    for (const uint32_t source : sources.list)
      run({static_cast<int>(target_count_), {source}, {0, 1}, row(source)});
  }

  void visit_columns(const Flagged& sources, const Flagged& targets) override {
    for (const uint32_t target : targets.list)
      run_unflagged({static_cast<int>(source_count_), {0, 1}, {target}, {row(0)[target], row_pitch_}},
                    sources);
  }

  std::optional<FixedWeights> fixed_;  // if so, it keeps the weights and not the fields
  uint32_t row_pitch_ = target_count_;
  uint32_t strip_pitch_ = strip_lanes;
  OwnedPlane fixed_weights_;
  const Plane* weights_ = nullptr;  // if a plane has them, and all have one delay
  std::vector<int> payloads_;
};

}  // namespace

std::unique_ptr<Synapses> make_dense_rows(LaneContext& context, const core::Connection& connection,
                                          std::uint64_t* words, const std::optional<FixedWeights>& weights) {
  return std::make_unique<DenseRows>(context, connection, words, weights);
}

}  // namespace ranvier::kernels
