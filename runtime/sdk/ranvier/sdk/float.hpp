// Floats of a program that is being recorded, with their operators and conversions.
#pragma once

#include <bit>
#include <concepts>
#include <ranvier/sdk/parameters.hpp>

namespace ranvier {
inline namespace sdk {

namespace internal {

inline int float_bits(double number) {
  if (std::abs(number) <= std::numeric_limits<float>::max())
    return std::bit_cast<int>(static_cast<float>(number));
  throw std::out_of_range(fill_in("{} is not a finite float32", number));
}

}  // namespace internal

// A float32 in every lane. It is valid only in the hook that made it.
class Float {
 public:
  // A constant, rounded to float32.
  Float(double constant) : bits_(internal::float_bits(constant)) {}
  Float(const Real& key) : Float(*key) {}

  // The float that has these 32 bits. `to_float` converts a number.
  static Float from_bits(Value bits) { return {bits, nullptr}; }
  [[nodiscard]] Value bits() const { return bits_; }

 private:
  Float(Value bits, std::nullptr_t /*tag*/) : bits_(bits) {}

  Value bits_;
};

// A Float, a real variable or a `Real` key.
template <class T>
concept RealValue = std::convertible_to<const T&, Float> && std::is_class_v<T>;

// Operands of float arithmetic. Either may be a plain number, but not both, since that is C++'s own
// arithmetic.
template <class A, class B>
concept RealOperands = std::convertible_to<const A&, Float> && std::convertible_to<const B&, Float> &&
                       (RealValue<A> || RealValue<B>);

namespace internal {

template <std::same_as<Float>... Operands>
Float float_operation(int op, Operands... operands) {
  return Float::from_bits(Value::record(op, 0, operands.bits()...));
}

// A float that decides something, and so must be finite.
inline Float finite(Float a) { return float_operation(RANVIER_OP_FINITE, a); }

// Comparisons that do not stop the run at a NaN or an infinity.
inline Mask is_less(Float a, Float b) { return Mask(Value::record(RANVIER_OP_FLT, 0, a.bits(), b.bits())); }
inline Mask is_equal(Float a, Float b) { return Mask(Value::record(RANVIER_OP_FEQ, 0, a.bits(), b.bits())); }

inline Mask compare(int op, Float a, Float b) {
  return Mask(Value::record(op, 0, finite(a).bits(), finite(b).bits()));
}

}  // namespace internal

template <class A, class B>
  requires RealOperands<A, B>
Float operator+(const A& a, const B& b) {
  return internal::float_operation(RANVIER_OP_FADD, Float(a), Float(b));
}
template <class A, class B>
  requires RealOperands<A, B>
Float operator-(const A& a, const B& b) {
  return internal::float_operation(RANVIER_OP_FSUB, Float(a), Float(b));
}
template <class A, class B>
  requires RealOperands<A, B>
Float operator*(const A& a, const B& b) {
  return internal::float_operation(RANVIER_OP_FMUL, Float(a), Float(b));
}
template <class A, class B>
  requires RealOperands<A, B>
Float operator/(const A& a, const B& b) {
  return internal::float_operation(RANVIER_OP_FDIV, Float(a), Float(b));
}
template <RealValue A>
Float operator-(const A& a) {
  return Float::from_bits(Float(a).bits() ^ Bounds{}.min);
}

template <class A, class B>
  requires RealOperands<A, B>
Mask operator<(const A& a, const B& b) {
  return internal::compare(RANVIER_OP_FLT, a, b);
}
template <class A, class B>
  requires RealOperands<A, B>
Mask operator<=(const A& a, const B& b) {
  return internal::compare(RANVIER_OP_FLE, a, b);
}
template <class A, class B>
  requires RealOperands<A, B>
Mask operator>(const A& a, const B& b) {
  return internal::compare(RANVIER_OP_FLT, b, a);
}
template <class A, class B>
  requires RealOperands<A, B>
Mask operator>=(const A& a, const B& b) {
  return internal::compare(RANVIER_OP_FLE, b, a);
}
template <class A, class B>
  requires RealOperands<A, B>
Mask operator==(const A& a, const B& b) {
  return internal::compare(RANVIER_OP_FEQ, a, b);
}
template <class A, class B>
  requires RealOperands<A, B>
Mask operator!=(const A& a, const B& b) {
  return !internal::compare(RANVIER_OP_FEQ, a, b);
}

// Between two plain numbers it gives a Float if either is a double, and otherwise a Value.
template <std::convertible_to<Float> A, std::convertible_to<Float> B>
  requires(!std::integral<A> || !std::integral<B>)
Float select(Mask condition, const A& then, const B& otherwise) {
  return Float::from_bits(select(condition, Float(then).bits(), Float(otherwise).bits()));
}

// These two give a NaN if either operand is one.
template <class A, class B>
  requires RealOperands<A, B>
Float min(const A& a, const B& b) {
  return internal::float_operation(RANVIER_OP_FMIN, Float(a), Float(b));
}
template <class A, class B>
  requires RealOperands<A, B>
Float max(const A& a, const B& b) {
  return internal::float_operation(RANVIER_OP_FMAX, Float(a), Float(b));
}

template <RealValue A>
Float abs(const A& a) {
  return Float::from_bits(Float(a).bits() & Bounds{}.max);
}

// The nearest float to an integer.
inline Float to_float(Value a) { return Float::from_bits(Value::record(RANVIER_OP_ITOF, 0, a)); }

// An integer near a float. With `nearest`, halves go up. A float past 32 bits is an overflow.
inline Value to_integer(Float a, Round round) {
  const Value truncated = Value::record(RANVIER_OP_FTOI, 0, internal::finite(a).bits());
  const Value whole = fit(truncated, {Bounds{}.min + 1, Bounds{}.max - 1}, Beyond::saturates);
  if (round == Round::toward_zero) return whole;
  const Float fraction = a - to_float(whole);
  if (round == Round::down) return whole - internal::is_less(fraction, 0).bit();
  return whole + (!internal::is_less(fraction, 0.5)).bit() - internal::is_less(fraction, -0.5).bit();
}

}  // namespace sdk
}  // namespace ranvier
