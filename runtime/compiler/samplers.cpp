// Random sampling for wiring, with the same results on every platform.
#include "compiler/samplers.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>

#include "compiler/portable_math.hpp"
#include "compiler/random_words.hpp"
#include "core/arithmetic.hpp"

namespace ranvier::compiler {

std::uint64_t stream_of(std::uint64_t seed, std::string_view section, std::string_view name) {
  const std::string key = std::string(section).append(".").append(name);
  return XXH64(key.data(), key.size(), seed);
}

void draw_uniform(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, std::int32_t low,
                  std::int32_t high, std::uint64_t count, std::int32_t* out) {
  if (high <= low) {
    std::fill_n(out, count, low);
    return;
  }
  const std::uint64_t range = std::int64_t{high} - low + 1;
  const std::uint64_t biased_below = (std::uint64_t{1} << 32) % range;
  RandomWords words(stream, row, purpose);
  for (std::uint64_t done = 0; done < count;) {
    const std::span<const std::uint32_t> batch = words.next();
    // Over the full range no word is rejected, and this loop is far quicker for it.
    if (range >> 32 != 0 && count - done >= batch.size()) {
      for (std::size_t i = 0; i < batch.size(); i += 4) {
        std::array<std::uint32_t, 4> block;
        std::memcpy(block.data(), &batch[i], sizeof block);
        for (std::uint32_t& word : block) word += low;
        std::memcpy(out + done + i, block.data(), sizeof block);
      }
      done += batch.size();
      continue;
    }
    for (std::size_t i = 0; i < batch.size() && done < count; ++i) {
      const std::uint64_t scaled = batch[i] * range;
      if ((scaled & 0xffffffff) >= biased_below) out[done++] = core::add(low, static_cast<int>(scaled >> 32));
    }
  }
}

// Skips from pick to pick by geometric gaps.
std::uint32_t draw_subset(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, double probability,
                          std::uint32_t candidates, std::uint32_t room, std::uint32_t* out) {
  if (!(probability > 1e-300)) return 0;
  const double p = probability;
  const double gap_scale = p >= 1 ? 0 : 1 / log_of_complement(p);
  RandomWords words(stream, row, purpose);
  for (std::uint32_t picked = 0, next = 0;;) {
    for (const std::uint32_t word : words.next()) {
      const double gap = portable_log((word + 0.5) * 0x1p-32) * gap_scale;
      if (gap >= candidates - next) return picked;
      next += static_cast<std::uint32_t>(gap);
      if (picked < room) out[picked] = next;
      ++next;
      ++picked;
    }
  }
}

void draw_subset(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, double probability,
                 std::uint32_t candidates, std::vector<std::uint32_t>& out) {
  if (probability >= 1) {
    out.resize(candidates);
    std::iota(out.begin(), out.end(), 0);
    return;
  }
  const auto draw = [&] {
    return draw_subset(stream, row, purpose, probability, candidates, static_cast<std::uint32_t>(out.size()),
                       out.data());
  };
  const std::size_t room = static_cast<std::size_t>(probability * candidates * 1.25) + 32;
  out.resize(room);
  out.resize(draw());
  if (out.size() > room) draw();
}

}  // namespace ranvier::compiler
