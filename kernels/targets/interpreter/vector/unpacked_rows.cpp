#include "targets/interpreter/vector/unpacked_rows.hpp"

#include <algorithm>
#include <numeric>

#include "targets/interpreter/vector/widest.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

bool has_fixed_weights(const core::ImageView& image, const core::Connection& connection) {
  return std::ranges::none_of(core::slice(image.passes, connection.passes),
                              [](const core::Pass& pass) { return pass.hook == RANVIER_SYNAPSE_PASS; }) &&
         std::ranges::none_of(core::slice(image.code, connection.weight), core::loads_variable,
                              &core::Instruction::op) &&
         (connection.addressing != RANVIER_DENSE_ROWS || image.delays(connection).count() == 1);
}

}  // namespace

void UnpackedRows::Sums::add_run(uint32_t target, int count, const int* weights, int payload) const {
  int* const own = sums + first + target;
  int* const carried = carries != nullptr ? carries + first + target : nullptr;
  with_widest_vectors([=] {
    // Small weights and payloads take no sum of up to 31 bits past 32.
    uint32_t large = (payload + 0x4000U) >> 15;
    if (carried != nullptr) {
      for (int i = 0; i < count; ++i) large |= (weights[i] + 0x8000U) >> 16 | (own[i] + 0x40000000U) >> 31;
    }
    if (carried != nullptr && large != 0) {
      for (int i = 0; i < count; ++i)
        carried[i] = core::add(carried[i], core::carry_of(own[i], core::I64{weights[i]} * payload));
    }
    for (int i = 0; i < count; ++i) own[i] = core::add(own[i], core::mul(weights[i], payload));
  });
}

UnpackedRows::UnpackedRows(LaneContext& context, const core::Connection& connection, std::uint64_t* words)
    : fields{core::slice(context.image.fields, connection.fields), {}},
      image_(context.image),
      connection_(connection),
      words_(words),
      is_fixed_(has_fixed_weights(image_, connection)),
      weight_(context, connection.weight, RANVIER_WEIGHT, connection.stream, 0, &fields) {
  const std::uint64_t synapses = image_.stored_synapses(connection);
  if (!is_dense()) {
    order_ = SourceOrder(image_, connection);
    targets_.resize(synapses);
    order_.for_each_synapse(image_, connection,
                            [&](uint32_t, uint32_t target, uint32_t at) { targets_[at] = target; });
  }
  for (const core::Field& field : fields.fields)
    fields.planes.emplace_back(field.width == 0 ? 0
                                                : (is_fixed_ ? most_block_lanes : synapses) + vector_lanes);
  const bool is_constant =
      !is_dense() &&
      std::ranges::none_of(core::slice(image_.code, connection.weight), [&](const core::Instruction& own) {
        return core::has_class(own.op, core::OpcodeClass::index) ||
               (own.op == RANVIER_OP_LOAD_FIELD && fields.fields[own.imm].width != 0);
      });
  if (is_fixed_) weights_.resize(is_constant ? 1 : synapses);
  bool draws = false;
  for (const core::Pass& pass : core::slice(image_.passes, connection.passes)) {
    if (pass.hook != RANVIER_SYNAPSE_PASS) continue;
    draws |= std::ranges::count(core::slice(image_.code, pass.code), RANVIER_OP_RANDOM,
                                &core::Instruction::op) != 0;
    if (pass.target_flag != core::none && !is_dense() && column_starts_.empty()) index_columns();
  }
  for (std::vector<uint32_t>& numbers : listed_) numbers.resize(is_fixed_ ? 0 : most_block_lanes);
  for (uint32_t source = 0; draws && !is_dense() && source < source_count_; ++source) {
    const auto row = std::span(targets_).subspan(start_of(source), start_of(source + 1) - start_of(source));
    has_repeated_draws_ |= std::ranges::adjacent_find(row) != row.end();
  }
  weight_.begin();
  if (is_fixed_ && is_constant && !has_delays_) {
    weights_[0] = *weight_.run({.count = 1});
    return;
  }
  for_each_row_from(image_, connection, {0, source_count_},
                    [&](uint32_t segment, const core::SegmentView& view, uint32_t row) {
                      const core::Axon axon = view.row(row);
                      unpack(RowPart{segment, row, axon, 0, axon.synapses, {axon.first_word, 0}});
                    });
}

void UnpackedRows::index_columns() {
  column_starts_.resize(target_count_ + 1);
  for (const uint32_t target : targets_) ++column_starts_[target + 1];
  std::partial_sum(column_starts_.begin(), column_starts_.end(), column_starts_.begin());
  columns_.resize(targets_.size());
  std::vector<uint32_t> next = column_starts_;
  for (uint32_t source = 0; source < source_count_; ++source) {
    for (uint32_t at = start_of(source); at < start_of(source + 1); ++at)
      columns_[next[targets_[at]]++] = {source, at};
  }
}

uint32_t UnpackedRows::start_of(const RowPart& part) const {
  if (!is_dense()) return order_.start_of(part);
  const core::Core& core = image_.cores[image_.segments[connection_.segments.first + part.segment].core];
  return start_of(part.axon.source) + core.neurons.first + part.first;
}

LaneAxis UnpackedRows::targets_from(uint32_t source, uint32_t synapse) const {
  return is_dense() ? LaneAxis{synapse - start_of(source), 1} : LaneAxis{.list = targets_.data() + synapse};
}

void UnpackedRows::unpack(core::WordRange range) {
  if (is_fixed_) weight_.begin();
  for_each_row_part(image_, connection_, range, [&](const RowPart& part) { unpack(part); });
}

void UnpackedRows::unpack(const RowPart& part) {
  const core::Packing packing(connection_.synapse_bits);
  const uint32_t source = part.axon.source, end = start_of(part) + part.count;
  core::Slot slot = part.slot;
  for (uint32_t first = start_of(part), count = 0; first < end; first += count) {
    count = std::min<uint32_t>(end - first, weight_.block_lanes());
    for (uint32_t i = 0; i < count; ++i, packing.advance(slot)) {
      for (std::size_t field = 0; field < fields.fields.size(); ++field) {
        if (fields.fields[field].width != 0)
          fields.planes[field][is_fixed_ ? i : first + i] =
              core::read_field(fields.fields[field], words_, slot);
      }
    }
    if (!is_fixed_) continue;
    for (uint32_t i = 0; has_delays_ && i < count; ++i) targets_[first + i] %= target_count_;
    const int* weights =
        weight_.run({static_cast<int>(count), {source}, targets_from(source, first), {0, 1}});
    weights_.size() == 1 ? std::copy_n(weights, 1, weights_.data())
                         : std::copy_n(weights, count, &weights_[first]);
    for (uint32_t i = 0; has_delays_ && i < count; ++i)
      targets_[first + i] += (fields.planes[connection_.delay_field][i] - shortest_) * target_count_;
  }
}

void UnpackedRows::pack(core::WordRange range) {
  if (is_fixed_) return;
  const core::Packing packing(connection_.synapse_bits);
  for_each_row_part(image_, connection_, range, [&](const RowPart& part) {
    core::Slot slot = part.slot;
    for (uint32_t i = 0, first = start_of(part); i < part.count; ++i, packing.advance(slot)) {
      for (std::size_t field = 0; field < fields.fields.size(); ++field) {
        if (fields.fields[field].width != 0)
          core::write_field(fields.fields[field], words_, slot, fields.planes[field][first + i]);
      }
    }
  });
}

void UnpackedRows::list(uint32_t source, uint32_t target, uint32_t synapse) {
  uint32_t ordinal = 0;
  while (has_repeated_draws_ && synapse - ordinal > start_of(source) &&
         targets_[synapse - ordinal - 1] == target)
    ++ordinal;
  const std::array numbers{source, target, synapse, ordinal};
  for (std::size_t k = 0; k < numbers.size(); ++k) listed_[k][listed_count_] = numbers[k];
  ++listed_count_;
}

template <class Consume>
void UnpackedRows::run_listed(LaneProgram& program, Consume consume) {
  if (listed_count_ == 0) return;
  const LaneBlock block{std::exchange(listed_count_, 0),
                        {.list = listed_[0].data()},
                        {.list = listed_[1].data()},
                        {.list = listed_[2].data()},
                        {.list = listed_[3].data()}};
  consume(block, program.run(block));
}

// A long row gets blocks of its own, whose synapses lie in order. Short rows share one.
template <class Consume>
void UnpackedRows::run_row(LaneProgram& program, uint32_t source, Consume consume) {
  const uint32_t end = start_of(source + 1);
  uint32_t first = start_of(source);
  if (end - first < 64 || has_repeated_draws_) {
    for (; first < end; ++first) {
      list(source, targets_from(source, first)[0], first);
      if (listed_count_ == program.block_lanes()) run_listed(program, consume);
    }
  }
  for (uint32_t count = 0; first < end; first += count) {
    count = std::min<uint32_t>(end - first, program.block_lanes());
    const LaneBlock block{static_cast<int>(count), {source}, targets_from(source, first), {first, 1}};
    consume(block, program.run(block));
  }
}

void UnpackedRows::visit(LaneProgram& program, std::span<const uint32_t> sources, const int* source_flags,
                         std::span<const uint32_t> targets) {
  const auto ignore = [](const LaneBlock&, const int*) {};
  for (const uint32_t source : sources) run_row(program, source, ignore);
  const auto add_column_synapse = [&](uint32_t source, uint32_t target, uint32_t synapse) {
    if (source_flags != nullptr && source_flags[source] != 0) return;
    list(source, target, synapse);
    if (listed_count_ == program.block_lanes()) run_listed(program, ignore);
  };
  for (uint32_t source = 0; is_dense() && !targets.empty() && source < source_count_; ++source) {
    for (const uint32_t target : targets) add_column_synapse(source, target, start_of(source) + target);
  }
  for (const uint32_t target : is_dense() ? std::span<const uint32_t>() : targets) {
    for (uint32_t k = column_starts_[target]; k < column_starts_[target + 1]; ++k)
      add_column_synapse(columns_[k].first, target, columns_[k].second);
  }
  run_listed(program, ignore);
}

void UnpackedRows::deliver_fixed(uint32_t source, int payload, const Sums to) const {
  const uint32_t first = start_of(source), end = start_of(source + 1);
  if (is_dense()) return to.add_run(0, static_cast<int>(target_count_), &weights_[first], payload);
  const uint32_t* const targets = targets_.data();
  const int* const weights = weights_.data();
  const uint32_t mask = weights_.size() == 1 ? 0 : UINT32_MAX;
  if (to.carries != nullptr || has_delays_) {
    for (uint32_t at = first; at < end; ++at) to.add(targets[at], core::I64{weights[at & mask]} * payload);
    return;
  }
  int* const sums = to.sums + to.first;
  const auto each = [=](auto term) {
    for (uint32_t at = first; at < end; ++at) sums[targets[at]] = core::add(sums[targets[at]], term(at));
  };
  mask == 0 ? each([term = core::mul(*weights, payload)](uint32_t) { return term; })
            : each([=](uint32_t at) { return core::mul(weights[at], payload); });
}

void UnpackedRows::deliver(std::span<const uint32_t> spikes, const int* payloads, const Sums to) {
  const auto payload_of = [=](uint32_t source) { return payloads != nullptr ? payloads[source] : 1; };
  if (is_fixed_) {
    for (std::size_t k = 0; k < spikes.size(); ++k) {
      if (!is_dense() && k + 2 < spikes.size()) __builtin_prefetch(targets_.data() + start_of(spikes[k + 2]));
      deliver_fixed(spikes[k], payload_of(spikes[k]), to);
    }
    return;
  }
  const int* const delays = has_delays_ ? fields.planes[connection_.delay_field].data() : nullptr;
  const auto add = [&](const LaneBlock& block, const int* weights) {
    if (block.target.list == nullptr && delays == nullptr)
      return to.add_run(block.target.first, block.count, weights, payload_of(block.source.first));
    for (int i = 0; i < block.count; ++i) {
      const uint32_t wait = delays != nullptr ? delays[block.synapse[i]] - shortest_ : 0;
      to.add(wait * target_count_ + block.target[i], core::I64{weights[i]} * payload_of(block.source[i]));
    }
  };
  weight_.begin();
  for (const uint32_t source : spikes) run_row(weight_, source, add);
  run_listed(weight_, add);
}

}  // namespace ranvier::kernels
