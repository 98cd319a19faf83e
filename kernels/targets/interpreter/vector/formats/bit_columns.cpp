// Indexed synapses that learn by column, and whose weights are 0 or 1. They are numbered by target. Each
// target has a bit for every source in its own span of sources, so a population count adds 64 synapses at
// once.
#include <algorithm>
#include <numeric>

#include "targets/interpreter/vector/formats/plane_synapses.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

struct Column {
  uint32_t first = 0, count = 0;  // of its synapses
  uint32_t first_source = 0, last_source = 0;
  uint32_t first_word = 0;  // of its bits
  bool is_stale = true;     // they do not follow from its fields yet

  [[nodiscard]] uint32_t words() const { return count == 0 ? 0 : last_source / 64 - first_source / 64 + 1; }
};

// Calls visit(source, target) for each synapse. A column's come in the order of their sources.
template <class Visit>
void for_each_pair(const core::ImageView& image, const core::Connection& connection, Visit visit) {
  for_each_row_from(image, connection, {0, image.groups[connection.source].size},
                    [&](uint32_t, const core::SegmentView& view, uint32_t i) {
                      const core::Axon row = view.row(i);
                      view.for_each_stored(row,
                                           [&](uint32_t target, core::Slot) { visit(row.source, target); });
                    });
}

class BitColumns final : public PlaneSynapses {
 public:
  BitColumns(LaneContext& context, const core::Connection& connection, std::uint64_t* words,
             std::vector<Column> columns)
      : PlaneSynapses(context, connection, words),
        order_(image_, connection),
        columns_(std::move(columns)),
        numbers_(image_.stored_synapses(connection)),
        sources_(numbers_.size()),
        spike_bits_(source_count_ / 64 + 1) {
    uint32_t synapses = 0, all_words = 0;
    for (Column& column : columns_) {
      column.first_word = std::exchange(all_words, all_words + column.words());
      column.first = std::exchange(synapses, synapses + std::exchange(column.count, 0));
    }
    bits_.resize(all_words);
    std::vector<uint32_t> done(source_count_);  // of each row
    for_each_pair(image_, connection, [&](uint32_t source, uint32_t target) {
      const uint32_t number = columns_[target].first + columns_[target].count++;
      numbers_[order_.start_of(source) + done[source]++] = number;
      sources_[number] = source;
    });
    make_planes(synapses);
  }

  void deliver(const Flagged& spikes, const Sums& to) override {
    std::ranges::fill(spike_bits_, 0);
    for (const uint32_t source : spikes.list) spike_bits_[source / 64] |= core::U64{1} << source % 64;
    weight_.begin();
    for (uint32_t target = 0; target < target_count_; ++target) {
      Column& column = columns_[target];
      if (std::exchange(column.is_stale, false)) refresh(target);
      to.add<false>(target,
                    context_.simd.count_common_bits(bits_.data() + column.first_word,
                                                    &spike_bits_[column.first_source / 64], column.words()));
    }
    has_delivered_ = true;
  }

  void unpack(const RowPart& part) override {
    PlaneSynapses::unpack(part);
    for (uint32_t i = 0; has_delivered_ && i < part.count; ++i)
      std::prev(std::ranges::upper_bound(columns_, numbers_[order_.start_of(part) + i], {}, &Column::first))
          ->is_stale = true;
  }

 private:
  [[nodiscard]] std::pair<LaneAxis, uint32_t> locate(const RowPart& part) const override {
    return {{.list = numbers_.data()}, order_.start_of(part)};
  }

  [[nodiscard]] LaneBlock block_of(uint32_t target) const {
    const Column& column = columns_[target];
    return {static_cast<int>(column.count),
            {.list = sources_.data() + column.first},
            {target},
            {column.first, 1}};
  }

  void refresh(uint32_t target) {
    const Column column = columns_[target];
    core::U64* const own = bits_.data() + column.first_word;
    std::fill_n(own, column.words(), 0);
    weigh(block_of(target), [&](const LaneBlock& block) {
      for (int i = 0; i < block.count; ++i) {
        const uint32_t source = block.source.list[i];
        own[source / 64 - column.first_source / 64] |= static_cast<core::U64>(block.emitted[i])
                                                       << source % 64;
      }
    });
  }

  void visit_rows(const Flagged& /*sources*/) override { __builtin_trap(); }  // no pass has a flag of sources

  void visit_columns(const Flagged& /*sources*/, const Flagged& targets) override {
    for (const uint32_t target : targets.list) {
      run(block_of(target));
      columns_[target].is_stale = true;
    }
  }

  SourceOrder order_;
  std::vector<Column> columns_;
  PaddedVector<uint32_t> numbers_;  // by the order of sources
  PaddedVector<uint32_t> sources_;
  PaddedVector<core::U64> bits_;
  std::vector<core::U64> spike_bits_;
  bool has_delivered_ = false;  // until then, every column is stale
};

bool has_bit_weights(const core::ImageView& image, const core::Connection& connection) {
  const Code code = core::slice(image.code, connection.weight);
  if (std::ranges::any_of(code, core::loads_variable, &core::Instruction::op)) return false;
  const std::vector<core::Known> known = intervals_of(
      code, [&](uint32_t i) { return core::bits_of(image.fields[connection.fields.first + code[i].imm]); });
  return core::Interval{0, 1}.holds(known[emitted_value(code)].values);
}

}  // namespace

std::unique_ptr<Synapses> make_bit_columns(LaneContext& context, const core::Connection& connection,
                                           std::uint64_t* words) {
  const core::ImageView& image = context.image;
  const auto visits_rows = [](const core::Pass& pass) {
    return pass.hook == RANVIER_SYNAPSE_PASS &&
           (pass.target_flag == core::none || pass.source_flag != core::none);
  };
  if (!image.learns(connection) ||
      std::ranges::any_of(core::slice(image.passes, connection.passes), visits_rows) ||
      has_payloads(image, connection) || image.delays(connection).count() != 1 ||
      !has_bit_weights(image, connection))
    return nullptr;
  std::vector<Column> columns(image.groups[connection.target].size);
  bool repeats_pairs = false;
  for_each_pair(image, connection, [&](uint32_t source, uint32_t target) {
    Column& column = columns[target];
    repeats_pairs |= column.count != 0 && column.last_source == source;
    if (column.count++ == 0) column.first_source = source;
    column.last_source = source;
  });
  // With fewer synapses in a word, the rows of a few spikes take less time.
  constexpr int least_synapses = 2;
  std::uint64_t all_words = 0;
  for (const Column& column : columns) all_words += column.words();
  if (repeats_pairs || all_words * least_synapses > image.stored_synapses(connection)) return nullptr;
  return std::make_unique<BitColumns>(context, connection, words, std::move(columns));
}

}  // namespace ranvier::kernels
