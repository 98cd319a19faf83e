// Indexed rows that learn, or whose weights change. They are numbered by source, and have an index of columns
// if a pass needs one.
#include <algorithm>
#include <numeric>

#include "targets/interpreter/vector/formats/plane_synapses.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

class IndexedRows final : public PlaneSynapses {
 public:
  IndexedRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words)
      : PlaneSynapses(context, connection, words),
        order_(image_, connection),
        targets_(image_.stored_synapses(connection)) {
    order_.for_each_synapse(image_, connection,
                            [&](uint32_t, uint32_t target, uint32_t at) { targets_[at] = target; });
    make_planes(targets_.size());
    if (has_pass([](const core::Pass&, Code code) {
          return std::ranges::count(code, RANVIER_OP_RANDOM, &core::Instruction::op) != 0;
        }))
      find_ordinals();
    if (visits_columns()) index_columns();
  }

  // The columns have all synapses of flagged targets, and the rows the rest.
  void visit_arrivals(LaneProgram& program, const Flagged& sources, const int* masks,
                      const Flagged& targets) override {
    pass_ = &program;
    uint32_t* const lists = context_.lists.data();
    for (std::size_t k = 0; k < sources.list.size(); ++k) {
      const uint32_t source = sources.list[k], end = masks[k] != 0 ? order_.start_of(source + 1) : 0;
      for (uint32_t first = order_.start_of(source); first < end;) {
        const int count = static_cast<int>(std::min<uint32_t>(end - first, most_chunk_lanes));
        if (listed_count_ + count > most_buffered_lanes) complete_arrivals(targets), run_listed();
        listed_count_ +=
            context_.simd.list_arrivals(planes_[connection_.delay_field], first, count, masks[k], source,
                                        lists + 2 * list_pitch + listed_count_, lists + listed_count_);
        first += count;
      }
    }
    complete_arrivals(targets);
    visit(program, {.values = sources.values}, targets);
  }

 private:
  // Gives the listed synapses their targets and ordinals, and drops those of flagged targets.
  void complete_arrivals(const Flagged& targets) {
    uint32_t* const lists = context_.lists.data();
    int kept = 0;
    for (int i = 0, count = listed_count_; i < count; ++i) {
      const uint32_t at = lists[2 * list_pitch + i], target = targets_[at];
      lists[kept] = lists[i];
      lists[list_pitch + kept] = target;
      lists[2 * list_pitch + kept] = at;
      lists[3 * list_pitch + kept] = ordinals_.empty() ? 0 : ordinals_[at];
      kept += targets.has(target) ? 0 : 1;
    }
    listed_count_ = kept;
  }

  template <class Visit>
  void for_each_synapse(Visit visit) const {
    for (uint32_t source = 0; source < source_count_; ++source) {
      for (uint32_t at = order_.start_of(source); at < order_.start_of(source + 1); ++at) visit(source, at);
    }
  }

  void find_ordinals() {
    for_each_synapse([&](uint32_t source, uint32_t at) {
      if (at == order_.start_of(source) || targets_[at] != targets_[at - 1]) return;
      ordinals_.resize(targets_.size());
      ordinals_[at] = ordinals_[at - 1] + 1;
    });
  }

  void index_columns() {
    column_starts_.resize(target_count_ + 1);
    for (const uint32_t target : targets_) ++column_starts_[target + 1];
    std::partial_sum(column_starts_.begin(), column_starts_.end(), column_starts_.begin());
    column_sources_.resize(targets_.size());
    column_synapses_.resize(targets_.size());
    column_ordinals_.resize(ordinals_.size());
    std::vector<uint32_t> next = column_starts_;
    for_each_synapse([&](uint32_t source, uint32_t at) {
      const uint32_t k = next[targets_[at]]++;
      column_sources_[k] = source;
      column_synapses_[k] = at;
      if (!ordinals_.empty()) column_ordinals_[k] = ordinals_[at];
    });
  }

  static LaneAxis from(const PaddedVector<uint32_t>& numbers, uint32_t first) {
    return {.list = numbers.empty() ? nullptr : numbers.data() + first};
  }

  [[nodiscard]] std::pair<LaneAxis, uint32_t> locate(const RowPart& part) const override {
    return {{order_.start_of(part), 1}, 0};
  }

  void visit_rows(const Flagged& sources) override {
    for (std::size_t k = 0; k < sources.list.size(); ++k) {
      if (k + 1 < sources.list.size()) {
        const uint32_t first = order_.start_of(sources.list[k + 1]),
                       end = order_.start_of(sources.list[k + 1] + 1);
        prefetch_run(targets_.data(), sizeof(uint32_t), first, end);
        for (const Plane& plane : planes_)
          prefetch_run(plane.codes, plane.width == 0 ? 0 : plane.bytes(), first, end);
      }
      const uint32_t source = sources.list[k], first = order_.start_of(source);
      run({static_cast<int>(order_.start_of(source + 1) - first),
           {source},
           from(targets_, first),
           {first, 1},
           from(ordinals_, first)});
    }
  }

  void visit_columns(const Flagged& sources, const Flagged& targets) override {
    for (std::size_t k = 0; k < targets.list.size(); ++k) {
      if (k + 1 < targets.list.size()) {
        const uint32_t* const next = &column_starts_[targets.list[k + 1]];
        for (const auto* numbers : {&column_sources_, &column_synapses_})
          prefetch_run(numbers->data(), sizeof(uint32_t), next[0], next[1]);
      }
      const uint32_t target = targets.list[k], first = column_starts_[target];
      run_unflagged({static_cast<int>(column_starts_[target + 1] - first),
                     from(column_sources_, first),
                     {target},
                     from(column_synapses_, first),
                     from(column_ordinals_, first)},
                    sources);
    }
  }

  SourceOrder order_;
  PaddedVector<uint32_t> targets_;
  PaddedVector<uint32_t> ordinals_;  // empty unless a pass draws, and some pair has several synapses
  std::vector<uint32_t> column_starts_;
  PaddedVector<uint32_t> column_sources_, column_synapses_, column_ordinals_;
};

}  // namespace

std::unique_ptr<Synapses> make_indexed_rows(LaneContext& context, const core::Connection& connection,
                                            std::uint64_t* words) {
  return std::make_unique<IndexedRows>(context, connection, words);
}

}  // namespace ranvier::kernels
