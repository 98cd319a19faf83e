#include "compiler/samplers.hpp"

#include <bit>
#include <numbers>

#include "core/philox.hpp"

namespace ranvier::compiler {
namespace {

// The key is inverted, so that wiring shares no numbers with the object's `random` opcode.
class Bits {
 public:
  Bits(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose)
      : key_(~stream), row_(row), purpose_(purpose) {}

  std::uint32_t next() {
    if (drawn_ % 4 == 0) {
      block_ = core::philox(
          {{static_cast<unsigned>(drawn_ >> 2), static_cast<unsigned>(drawn_ >> 34), row_, purpose_}}, key_);
    }
    return block_.word[drawn_++ % 4];
  }

 private:
  std::uint64_t key_;
  std::uint32_t row_;
  std::uint32_t purpose_;
  std::uint64_t drawn_ = 0;
  core::PhiloxBlock block_{};
};

// ln((1 + z) / (1 - z)) for |z| < 0.18, to 10 digits. The C library's logarithm differs between platforms in
// its last bit; the four basic operations do not.
double log_ratio(double z) {
  const double s = z * z;
  return 2 * z * (1 + s * (1.0 / 3 + s * (1.0 / 5 + s * (1.0 / 7 + s * (1.0 / 9 + s * (1.0 / 11))))));
}

double portable_log(double x) {
  const auto bits = std::bit_cast<std::int64_t>(x);
  const std::int64_t exponent = (bits - std::bit_cast<std::int64_t>(std::numbers::sqrt2 / 2)) >> 52;
  const auto near_one = std::bit_cast<double>(bits - (exponent << 52));
  return static_cast<double>(exponent) * std::numbers::ln2 + log_ratio((near_one - 1) / (near_one + 1));
}

}  // namespace

void draw_uniform(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, std::int32_t low,
                  std::int32_t high, std::uint64_t count, std::int32_t* out) {
  const std::uint64_t range = high < low ? 1 : std::int64_t{high} - low + 1;
  const std::uint64_t biased_below = (std::uint64_t{1} << 32) % range;
  Bits bits(stream, row, purpose);
  for (std::uint64_t i = 0; i < count;) {
    const std::uint64_t scaled = range == 1 ? 0 : bits.next() * range;
    if ((scaled & 0xffffffff) >= biased_below) out[i++] = core::add(low, static_cast<int>(scaled >> 32));
  }
}

// Skips from pick to pick by geometric gaps.
std::uint32_t draw_subset(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, double probability,
                          std::uint32_t candidates, std::uint32_t room, std::uint32_t* out) {
  if (!(probability > 1e-300)) return 0;
  const double p = probability;
  const double gap_scale = p >= 1 ? 0 : 1 / (p < 0.25 ? log_ratio(-p / (2 - p)) : portable_log(1 - p));
  Bits bits(stream, row, purpose);
  std::uint32_t picked = 0;
  for (std::uint32_t next = 0;; ++next, ++picked) {
    const double gap = portable_log((bits.next() + 0.5) * 0x1p-32) * gap_scale;
    if (gap >= candidates - next) return picked;
    next += static_cast<std::uint32_t>(gap);
    if (picked < room) out[picked] = next;
  }
}

}  // namespace ranvier::compiler
