#include "targets/interpreter/vector/synapses.hpp"

#include <algorithm>

#include "targets/interpreter/vector/formats/formats.hpp"

namespace ranvier::kernels {
namespace {

std::unique_ptr<Synapses> make_format(LaneContext& context, const core::Connection& connection,
                                      std::uint64_t* words) {
  if (connection.has_slots()) return make_slot_rows(context, connection, words);
  if (connection.addressing == RANVIER_SHARED_KERNEL) return make_kernel_rows(context, connection, words);
  const bool has_passes = std::ranges::count(core::slice(context.image.passes, connection.passes),
                                             RANVIER_SYNAPSE_PASS, &core::Pass::hook) != 0;
  std::optional<FixedWeights> fixed;
  if (!has_passes && connection.synapse_bits <= 64) fixed = FixedWeights::of(context.image, connection);
  const bool is_dense = connection.addressing == RANVIER_DENSE_ROWS;
  if (fixed && (!is_dense || context.image.delays(connection).count() != 1))
    return make_fixed_rows(context, connection, words, *fixed);
  if (is_dense) return make_dense_rows(context, connection, words, fixed);
  if (auto columns = make_bit_columns(context, connection, words)) return columns;
  return make_indexed_rows(context, connection, words);
}

}  // namespace

std::unique_ptr<Synapses> unpack_synapses(LaneContext& context, const core::Connection& connection,
                                          std::uint64_t* words) {
  std::unique_ptr<Synapses> synapses = make_format(context, connection, words);
  for_each_row_from(context.image, connection, {0, context.image.row_count(connection)},
                    [&](std::uint32_t segment, const core::SegmentView& view, std::uint32_t row) {
                      if (segment != 0 && connection.addressing == RANVIER_SHARED_KERNEL) return;
                      const core::Axon axon = view.row(row);
                      synapses->unpack({segment, row, axon, 0, axon.synapses, {axon.first_word, 0}});
                    });
  return synapses;
}

}  // namespace ranvier::kernels
