#include "compiler/real_ranges.hpp"

#include <vector>

#include "support/float_mode.hpp"

namespace ranvier::compiler {
namespace {

// Rounding is monotonic, so the results at the corners bound all the others.
template <class Function>
RealRange at_corners(const RealRange& a, const RealRange& b, Function function) {
  const std::array corners{function(a.min, b.min), function(a.min, b.max), function(a.max, b.min),
                           function(a.max, b.max)};
  if (std::ranges::any_of(corners, [](float corner) { return std::isnan(corner); })) return {};
  const auto [least, greatest] = std::ranges::minmax(corners);
  return RealRange::of_floats(least, greatest, a.may_be_nan || b.may_be_nan);
}

bool reaches_zero(const RealRange& a) { return a.min <= 0 && a.max >= 0; }
bool reaches_infinity(const RealRange& a) { return std::isinf(a.min) || std::isinf(a.max); }
bool is_exactly(const RealRange& a, int bits) { return a.bits.min == bits && a.bits.max == bits; }

RealRange float_range(int op, const RealRange& a, const RealRange& b) {
  switch (op) {
    case RANVIER_OP_FADD: return at_corners(a, b, std::plus{});
    case RANVIER_OP_FSUB: return at_corners(a, b, std::minus{});
    case RANVIER_OP_FMUL:
      if ((reaches_zero(a) && reaches_infinity(b)) || (reaches_zero(b) && reaches_infinity(a))) return {};
      return at_corners(a, b, std::multiplies{});
    case RANVIER_OP_FDIV: return reaches_zero(b) ? RealRange{} : at_corners(a, b, std::divides{});
    case RANVIER_OP_FMIN: return at_corners(a, b, [](float x, float y) { return std::min(x, y); });
    case RANVIER_OP_FMAX: return at_corners(a, b, [](float x, float y) { return std::max(x, y); });
    case RANVIER_OP_FSQRT: return at_corners(a, a, [](float x, float /*same*/) { return std::sqrt(x); });
    case RANVIER_OP_ITOF:
      return RealRange::of_floats(static_cast<float>(a.bits.min), static_cast<float>(a.bits.max));
    default: return {};
  }
}

RealRange arithmetic_range(const core::Instruction& instruction, const RealRange& a, const RealRange& b,
                           const RealRange& c) {
  const int op = instruction.op == RANVIER_OP_DITHER ? int{RANVIER_OP_ADD} : instruction.op;
  if (core::gives_float(op)) return float_range(op, a, b);
  if (op == RANVIER_OP_SELECT) {
    return {hull(b.bits, c.bits), std::min(b.min, c.min), std::max(b.max, c.max),
            b.may_be_nan || c.may_be_nan};
  }
  if (op == RANVIER_OP_FTOI) {
    const core::Interval whole{core::float_to_int(core::float_bits(a.min)),
                               core::float_to_int(core::float_bits(a.max))};
    return RealRange::of_bits(a.may_be_nan ? hull(whole, {0, 0}) : whole);
  }
  if (op == RANVIER_OP_XOR && is_exactly(b, INT_MIN))
    return RealRange::of_floats(-a.max, -a.min, a.may_be_nan);
  if (op == RANVIER_OP_AND && is_exactly(b, core::magnitude_bits)) {
    RealRange size =
        RealRange::of_floats(std::max({a.min, -a.max, 0.0F}), std::max(-a.min, a.max), a.may_be_nan);
    size.bits = size.bits.clamped({0, INT_MAX});
    return size;
  }
  const core::Interval exact = core::exact_interval(op, a.bits, b.bits, c.bits, instruction.imm);
  return RealRange::of_bits(core::is_product(op) ? exact.clamped() : exact.wrapped());
}

}  // namespace

RealRange RealRange::of_bits(core::Interval bits) {
  const float first = core::as_float(static_cast<int>(bits.min));
  const float last = core::as_float(static_cast<int>(bits.max));
  if ((bits.min < 0) != (bits.max < 0) || std::isnan(last)) return {bits};
  return {bits, std::min(first, last), std::max(first, last), false};
}

RealRange RealRange::of_floats(float min, float max, bool may_be_nan) {
  RealRange range{{}, min, max, may_be_nan};
  if (may_be_nan || reaches_zero(range)) return range;
  const auto [least, greatest] = std::minmax({core::float_bits(min), core::float_bits(max)});
  range.bits = {least, greatest};
  return range;
}

RealRange emitted_range(std::span<const core::Instruction> code,
                        const std::function<RealRange(const core::Instruction&)>& input) {
  const DefaultFloatMode mode;
  std::vector<RealRange> ranges(code.size());
  for (std::size_t i = 0; i < code.size(); ++i) {
    const auto [op, a, b, c, imm] = code[i];
    if (op == RANVIER_OP_EMIT) return ranges[a];
    if (core::is_arithmetic(op) || op == RANVIER_OP_DITHER) {
      ranges[i] = arithmetic_range(code[i], ranges[a], ranges[b], ranges[c]);
    } else if (op == RANVIER_OP_FIT) {
      const core::Interval allowed{code[b].imm, code[c].imm};
      ranges[i] = allowed.holds(ranges[a].bits) ? ranges[a] : RealRange::of_bits(allowed);
    } else if (op == RANVIER_OP_FINITE || op == RANVIER_OP_MODULAR) {
      ranges[i] = ranges[a];
    } else if (core::has_class(op, core::OpcodeClass::load) || op == RANVIER_OP_TAKE) {
      ranges[i] = input(code[i]);
    } else {
      ranges[i] = RealRange::of_bits(core::leaf_interval(code[i]));
    }
  }
  return RealRange::of_bits({0, 0});
}

}  // namespace ranvier::compiler
