#include "targets/interpreter/vector/arrival_masks.hpp"

#include <algorithm>
#include <bit>

#include "formats/arrival.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

// A program that emits a source's mask. It repeats what the test makes of the delay for each constant delay,
// and is empty if that takes more than `most` instructions.
std::vector<core::Instruction> unroll_test(Code pass, uint32_t test, int shortest, int longest,
                                           std::size_t most) {
  std::vector<bool> is_needed(test + 1), has_delay(test + 1);
  is_needed[test] = true;
  for (uint32_t i = test + 1; i-- != 0;) {
    for (const uint32_t k : operands_of(pass[i])) is_needed[k] = is_needed[k] || is_needed[i];
  }
  std::vector<core::Instruction> code;
  const auto append = [&](core::Instruction instruction) {
    code.push_back(instruction);
    return static_cast<decltype(instruction.a)>(code.size() - 1);
  };
  const auto constant = [&](int value) { return append({RANVIER_OP_CONST, 0, 0, 0, value}); };
  const auto zero = constant(0);
  auto mask = zero;
  std::vector copies(test + 1, zero);
  for (int delay = shortest; delay <= longest; ++delay) {
    for (uint32_t i = 0; i <= test; ++i) {
      if (!is_needed[i] || (delay != shortest && !has_delay[i])) continue;
      const auto [op, a, b, c, imm] = pass[i];
      has_delay[i] = op == RANVIER_OP_LOAD_FIELD ||
                     std::ranges::any_of(operands_of(pass[i]), [&](uint32_t k) { return has_delay[k]; });
      copies[i] =
          op == RANVIER_OP_LOAD_FIELD ? constant(delay) : append({op, copies[a], copies[b], copies[c], imm});
    }
    const auto bit = append({RANVIER_OP_SELECT, copies[test], constant(core::shl(1, delay % 32)), zero});
    mask = append({RANVIER_OP_OR, bit, mask});
    if (code.size() > most) return {};
  }
  append({RANVIER_OP_EMIT, mask});
  return code;
}

}  // namespace

std::unique_ptr<ArrivalMasks> ArrivalMasks::of(LaneContext& context, const core::Connection& connection,
                                               const core::Pass& pass) {
  constexpr std::size_t most_instructions = 4096;
  const core::ImageView& image = context.image;
  if (pass.hook != RANVIER_SYNAPSE_PASS || connection.addressing != RANVIER_INDEXED_ROWS) return nullptr;
  const std::optional<uint32_t> test = find_arrival_test(image, connection, pass);
  if (!test) return nullptr;
  const Code code = core::slice(image.code, pass.code);
  const std::size_t row_cost = lane_cost(code) * image.stored_synapses(connection) /
                               std::max<uint32_t>(image.groups[connection.source].size, 1);
  const auto [shortest, longest] = image.delays(connection);
  std::vector<core::Instruction> unrolled =
      unroll_test(code, *test, static_cast<int>(shortest), static_cast<int>(longest),
                  std::min(row_cost, most_instructions));
  return unrolled.empty() ? nullptr
                          : std::make_unique<ArrivalMasks>(context, connection, std::move(unrolled));
}

ArrivalMasks::ArrivalMasks(LaneContext& context, const core::Connection& connection,
                           std::vector<core::Instruction> code)
    : code_(std::move(code)),
      program_(context, code_, {RANVIER_SYNAPSE_PASS, connection.target, connection.stream}),
      masks_(context.image.groups[connection.source].size),
      mask_bits_(std::min<uint32_t>(context.image.delays(connection).count(), 32)) {}

const int* ArrivalMasks::find(const Flagged& sources, int iter) {
  if (sources.list.empty()) return nullptr;
  program_.begin(iter);
  program_.run({.count = static_cast<int>(sources.list.size()),
                .source = {.list = sources.list.data()},
                .emitted = masks_.data()});
  constexpr std::size_t listed_cost = 3;  // of a synapse, against one in a whole row
  std::size_t set = 0;
  for (std::size_t k = 0; k < sources.list.size(); ++k)
    set += std::popcount(static_cast<uint32_t>(masks_[k]));
  return set * listed_cost <= sources.list.size() * mask_bits_ ? masks_.data() : nullptr;
}

}  // namespace ranvier::kernels
