#include "session/slice_log.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

bool is_logged_as_bits(const InputPort& port) { return port.group != nullptr && port.group->graded == 0; }

constexpr std::array<uint32_t, 32> single_bits = [] {
  std::array<uint32_t, 32> bits{};
  for (uint32_t i = 0; i < bits.size(); ++i) bits[i] = 1U << i;
  return bits;
}();

// Packs values of 0 or 1. A mask in place of a shift lets SSE2 vectorise this.
uint32_t pack_bits(const std::int32_t* values, std::size_t count) {
  uint32_t word = 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < count; ++i) word |= static_cast<uint32_t>(-values[i]) & single_bits[i];
  return word;
}

}  // namespace

uint64_t SliceLog::bytes_for(std::span<const CallInput> inputs, const EventFeeds& feeds) {
  uint64_t words = 2;
  for (const auto& [name, feed] : feeds) words += 1 + 3 * feed.slice().size();
  for (const CallInput& each : inputs) {
    const uint64_t values = uint64_t{each.slice_rows} * each.input.port.size;
    words += 2 + (is_logged_as_bits(each.input.port) ? (values + 31) / 32 : values);
  }
  return 4 * words;
}

void SliceLog::append(uint32_t steps, std::span<const CallInput> inputs, const EventFeeds& feeds,
                      uint64_t done) {
  words_.push_back(steps);
  for (const auto& [name, feed] : feeds) {
    words_.push_back(static_cast<uint32_t>(feed.slice().size()));
    for (const auto& [step, neuron, payload] : feed.slice())
      words_.insert(words_.end(),
                    {static_cast<uint32_t>(step - done), neuron, static_cast<uint32_t>(payload)});
  }
  const std::size_t count_at = words_.size();
  words_.push_back(0);
  for (const auto& [input, rows, row_count, first_row, slice_rows] : inputs) {
    if (slice_rows == 0) continue;
    ++words_[count_at];
    words_.push_back(2 * input.number + (rows->reals.empty() ? 0 : 1));
    words_.push_back(slice_rows);
    const uint64_t first = first_row * input.port.size;
    uint64_t count = uint64_t{slice_rows} * input.port.size;
    if (!rows->reals.empty()) {
      words_.resize(words_.size() + count);
      std::ranges::transform(std::span(rows->reals).subspan(first, count),
                             words_.data() + words_.size() - count, std::bit_cast<uint32_t, float>);
      continue;
    }
    const std::int32_t* values = rows->values.data() + first;
    if (!is_logged_as_bits(input.port)) {
      const auto* same_bits = reinterpret_cast<const uint32_t*>(values);
      words_.insert(words_.end(), same_bits, same_bits + count);
      continue;
    }
    for (; count >= 32; count -= 32, values += 32) words_.push_back(pack_bits(values, 32));
    if (count != 0) words_.push_back(pack_bits(values, count));
  }
}

void SliceLog::replay(std::size_t first, std::size_t end, const KnownInputs& known, const EventFeeds& feeds,
                      Session& session) const {
  std::vector<const KnownInputs::value_type*> by_number(known.size());
  for (const auto& each : known) by_number[each.second.number] = &each;
  for (const uint32_t* next = words_.data() + first; next != words_.data() + end;) {
    const uint32_t steps = *next++;
    for (const auto& [name, feed] : feeds) {
      std::vector<InputEvent> events(*next++);
      for (InputEvent& event : events) {
        event = {session.steps_done() + next[0], next[1], static_cast<std::int32_t>(next[2])};
        next += 3;
      }
      session.schedule(name, events);
    }
    Inputs inputs;
    for (uint32_t left = *next++; left != 0; --left) {
      const auto& [name, input] = *by_number[next[0] / 2];
      const bool has_reals = next[0] % 2 != 0;
      Tensor& rows = inputs[name] = {{next[1], input.port.size}, {}};
      const uint64_t count = uint64_t{next[1]} * input.port.size;
      const bool has_bits = is_logged_as_bits(input.port);
      next += 2;
      for (uint64_t i = 0; i < count; ++i) {
        has_reals ? rows.reals.push_back(std::bit_cast<float>(next[i]))
                  : rows.values.push_back(
                        std::bit_cast<std::int32_t>(has_bits ? next[i / 32] >> i % 32 & 1 : next[i]));
      }
      next += has_bits ? (count + 31) / 32 : count;
    }
    session.stream(steps, inputs, [](Recordings&) { return true; });
  }
}

}  // namespace ranvier
