// Values of a program that is being recorded. Each operator appends microcode and computes nothing itself.
#pragma once

#include <ranvier/abi/plugin.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace ranvier {
inline namespace sdk {

// An inclusive range of integers.
struct Bounds {
  int min = std::numeric_limits<int>::min();
  int max = std::numeric_limits<int>::max();
};

struct Signed : Bounds {
  constexpr explicit Signed(int bits)
      : Bounds{static_cast<int>(-(1LL << (bits - 1))), static_cast<int>((1LL << (bits - 1)) - 1)} {}
};

struct Unsigned : Bounds {
  constexpr explicit Unsigned(int bits) : Bounds{0, static_cast<int>((1LL << bits) - 1)} {}
};

// A line of a model's source, for messages. As a default argument, it is the line of the call.
struct SourceLine {
  SourceLine(const char* in = __builtin_FILE(), std::uint32_t number = __builtin_LINE())
      : file(in), line(number) {}

  const char* file;
  std::uint32_t line;
};

namespace internal {

// Collects the instructions that this thread's Values append during the Recorder's lifetime.
class Recorder {
 public:
  Recorder() : outer_(std::exchange(current(), this)) {}
  ~Recorder() { current() = outer_; }
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  static Recorder& active() {
    if (current() == nullptr) throw std::logic_error("a Value was made outside a hook");
    return *current();
  }

  std::uint16_t append(const ranvier_instruction& instruction) {
    if (code.size() > std::numeric_limits<std::uint16_t>::max()) {
      throw std::length_error("a program has more than 65536 instructions");
    }
    code.push_back(instruction);
    return static_cast<std::uint16_t>(code.size() - 1);
  }

  // Gives the last instruction a line. Messages use it for earlier ones too, if they have none.
  void locate(SourceLine at) {
    lines.push_back({at.file, at.line, static_cast<std::uint32_t>(code.size() - 1)});
  }

  std::vector<ranvier_instruction> code;
  std::vector<ranvier_source_line> lines;
  int draws = 0;
  bool emits_real = false;

 private:
  static Recorder*& current() {
    thread_local Recorder* recorder = nullptr;
    return recorder;
  }

  Recorder* outer_;
};

}  // namespace internal

// A 32-bit integer in every lane. It is valid only in the hook that made it.
class Value {
 public:
  Value(int constant) : Value(RANVIER_OP_CONST, constant, 0) {}
  Value(double) = delete;  // cores compute in integers: say how to round

  template <class... Operands>
  static Value record(int op, int imm, Operands... operands) {
    return {op, imm, operands.index_...};
  }

  // For the SDK: the number of the instruction that gives it, and the value of such a number.
  [[nodiscard]] std::uint16_t number() const { return index_; }
  static Value numbered(std::uint16_t number) { return {number, nullptr}; }

 private:
  Value(std::uint16_t index, std::nullptr_t /*tag*/) : index_(index) {}
  Value(int op, int imm, std::uint16_t a, std::uint16_t b = 0, std::uint16_t c = 0)
      : index_(internal::Recorder::active().append({static_cast<std::uint16_t>(op), a, b, c, imm})) {}
  Value(int op, int imm) : Value(op, imm, 0) {}

  std::uint16_t index_;
};

// A condition in every lane. It is not a bool, because a program cannot branch: use `select`.
class Mask {
 public:
  Mask(bool constant) : bit_(constant ? 1 : 0) {}
  explicit Mask(Value zero_or_one) : bit_(zero_or_one) {}

  [[nodiscard]] Value bit() const { return bit_; }

 private:
  Value bit_;
};

inline Value operator+(Value a, Value b) { return Value::record(RANVIER_OP_ADD, 0, a, b); }
inline Value operator-(Value a, Value b) { return Value::record(RANVIER_OP_SUB, 0, a, b); }
inline Value operator-(Value a) { return Value(0) - a; }
inline Value operator*(Value a, Value b) { return Value::record(RANVIER_OP_MUL, 0, a, b); }
// Rounds toward zero, and gives 0 for a zero divisor.
inline Value operator/(Value a, Value b) { return Value::record(RANVIER_OP_DIV, 0, a, b); }
inline Value operator&(Value a, Value b) { return Value::record(RANVIER_OP_AND, 0, a, b); }
inline Value operator|(Value a, Value b) { return Value::record(RANVIER_OP_OR, 0, a, b); }
inline Value operator^(Value a, Value b) { return Value::record(RANVIER_OP_XOR, 0, a, b); }
inline Value operator<<(Value a, Value count) { return Value::record(RANVIER_OP_SHL, 0, a, count); }
// Keeps the sign, so it rounds down.
inline Value operator>>(Value a, Value count) { return Value::record(RANVIER_OP_SAR, 0, a, count); }
inline Value shift_right_unsigned(Value a, Value count) { return Value::record(RANVIER_OP_SHR, 0, a, count); }

inline Mask operator!(Mask a) { return Mask(a.bit() ^ 1); }
inline Mask operator&&(Mask a, Mask b) { return Mask(a.bit() & b.bit()); }
inline Mask operator||(Mask a, Mask b) { return Mask(a.bit() | b.bit()); }
inline Mask operator==(Value a, Value b) { return Mask(Value::record(RANVIER_OP_EQ, 0, a, b)); }
inline Mask operator!=(Value a, Value b) { return !(a == b); }
inline Mask operator<(Value a, Value b) { return Mask(Value::record(RANVIER_OP_LT, 0, a, b)); }
inline Mask operator>(Value a, Value b) { return b < a; }
inline Mask operator<=(Value a, Value b) { return !(b < a); }
inline Mask operator>=(Value a, Value b) { return !(a < b); }

inline Value select(Mask condition, Value then, Value otherwise) {
  return Value::record(RANVIER_OP_SELECT, 0, condition.bit(), then, otherwise);
}
inline Value min(Value a, Value b) { return Value::record(RANVIER_OP_MIN, 0, a, b); }
inline Value max(Value a, Value b) { return Value::record(RANVIER_OP_MAX, 0, a, b); }
inline Value abs(Value a) { return max(a, -a); }
inline Value saturate(Value a, Bounds bounds) { return min(max(a, bounds.min), bounds.max); }
inline Value sign(Value a) { return saturate(a, {-1, 1}); }
// Two's-complement wrap to a number of bits. The sums and products that give `a` may wrap too, unchecked.
inline Value wrap(Value a, int bits) {
  return Value::record(RANVIER_OP_MODULAR, 0, a << (32 - bits)) >> (32 - bits);
}

// What becomes of a value outside its bounds in a network with overflow = "wrap".
enum class Beyond : std::uint8_t { wraps, saturates };

// A value that belongs within bounds. If it is outside, or the sums and products that give it overflow, the
// network's `overflow` says what happens; by default the run stops. Only Signed or Unsigned bounds can wrap.
inline Value fit(Value a, Bounds bounds = {}, Beyond beyond = Beyond::wraps) {
  return Value::record(RANVIER_OP_FIT, static_cast<int>(beyond), a, Value(bounds.min), Value(bounds.max));
}

// a + offset, where the offset only removes the bias of a rounding. A checkpoint does not depend on it.
inline Value dither(Value a, Value offset) { return Value::record(RANVIER_OP_DITHER, 0, a, offset); }

// With `nearest`, halves go up.
enum class Round : std::uint8_t { down, toward_zero, nearest };

// a * b / 2^shift, exact in 64 bits and then saturated: to 32 bits, or with `nearest` to 31.
inline Value scale(Value a, Value b, int shift, Round round) {
  if (round == Round::nearest && shift > 0) {
    const Value halves = scale(a, b, shift - 1, Round::down);
    return (halves >> 1) + (halves & 1);
  }
  return Value::record(round == Round::down ? RANVIER_OP_MULSHIFT_DOWN : RANVIER_OP_MULSHIFT_ZERO, shift, a,
                       b);
}

// Converts to fixed point with `bits` fractional bits, rounding to nearest.
inline int to_fixed(double number, int bits) {
  const double count = std::round(std::ldexp(number, bits));
  if (count >= Bounds{}.min && count <= Bounds{}.max) return static_cast<int>(count);
  throw std::out_of_range(std::to_string(number) + " does not fit 32 bits with " + std::to_string(bits) +
                          " of them for the fraction");
}

// a * factor, for a constant factor of which 30 significant bits are kept.
inline Value scale(Value a, double factor, Round round) {
  int exponent = 0;
  std::frexp(factor, &exponent);
  const int shift = std::clamp(30 - exponent, 0, 62);
  return scale(a, to_fixed(factor, shift), shift, round);
}

}  // namespace sdk
}  // namespace ranvier
