// Fields, source variables and reductions in float32.
#pragma once

#include <ranvier/connection.hpp>
#include <ranvier/sdk/float_functions.hpp>
#include <ranvier/sdk/float_variables.hpp>

namespace ranvier {
inline namespace sdk {

// A float32 that every synapse holds. A pass that stores a value outside its bounds overflows.
class RealField : private Field {
 public:
  RealField(Connection* connection, std::string name, RealBounds bounds = {}, Kept kept = Kept::learnt)
      : Field(connection, std::move(name), internal::bits_of(bounds), kept, Kind::real) {}

  using Field::exists, Field::handle, Field::name, Field::omit;

  operator Float() const { return Float::from_bits(Value::record(RANVIER_OP_LOAD_FIELD, handle())); }
  FieldValue operator()(double value) const { return {*this, internal::float_bits(value)}; }

  // [in prepare] With equal bounds it takes no bits.
  void set_bounds(RealBounds bounds) { Field::set_bounds(internal::bits_of(bounds)); }
  [[nodiscard]] RealBounds bounds() const {
    return {std::bit_cast<float>(Field::bounds().min), std::bit_cast<float>(Field::bounds().max)};
  }

  // These two are for the SDK.
  [[nodiscard]] const Field& as_bits() const { return *this; }
  static Value stored_bits(Float value) { return internal::stored_bits(value); }
};

// A real variable of a connection's source neuron, such as its voltage.
class RealSourceVariable {
 public:
  RealSourceVariable() = default;
  // [in prepare] Looks it up. Check `exists()` on the result.
  RealSourceVariable(Connection& connection, const std::string& name)
      : bits_(connection.copy_from_source(name, true)) {}

  [[nodiscard]] bool exists() const { return bits_.exists(); }
  operator Float() const { return Float::from_bits(bits_); }
  [[nodiscard]] Float at_source(Value source) const { return Float::from_bits(bits_.at_source(source)); }

 private:
  SourceVariable bits_;
};

namespace internal {

// An integer that rises with the float whose bits are given, and the other way round.
inline Value ordered(Value bits) { return bits ^ shift_right_unsigned(bits >> 31, 1); }

// x * 2^exponent, in two factors, since one cannot reach every exponent.
inline Float times_power_of_two(Float x, Value exponent) {
  const Value half = exponent >> 1;
  return x * power_of_two(half) * power_of_two(exponent - half);
}

// A sum takes two passes. The first finds the largest term, and the second adds the terms as integers, in
// units that give that term 30 bits.
template <class Result>
void reduce_reals(const Reduction& reduction, int op, const Result& result,
                  const std::function<Float(SynapseTerm&)>& term, SourceLine at) {
  if (op != RANVIER_OP_REDUCE_SUM) {
    return reduction.find_extreme(
        op, [&](SynapseTerm& s) { return ordered(finite(term(s)).bits()); },
        [&](const KernelPass& s, Value found) { s.set(result, Float::from_bits(ordered(found)), at); });
  }
  const Reduction::Total peak = reduction.add_total(RANVIER_OP_REDUCE_MAX, "peak");
  const Reduction::Total sum = reduction.add_total(op, "sum");
  const auto unit_exponent = [](Value peak_bits) { return (max(peak_bits, 0) >> 23) - 156; };
  reduction.over_synapses([&](SynapseTerm& s) {
    reduction.fold(peak, abs(finite(term(s))).bits());
    if (Recorder::active().draws != 0)
      reduction.refuse("draws a random number. Store its terms in a field first, and sum that");
  });
  reduction.over_synapses([&](SynapseTerm& s) {
    const Float units = times_power_of_two(term(s), -unit_exponent(peak.load()));
    reduction.fold(sum, Value::record(RANVIER_OP_FTOI, 0, units.bits()));
  });
  reduction.conclude([&](const KernelPass& s) {
    const Float high = to_float(sum.take(1)) * 0x1p32;
    const Float units = high + to_float(sum.take(0));
    s.set(result, times_power_of_two(units, unit_exponent(peak.take())), at);
  });
}

}  // namespace internal

inline void add_reduction(const Programs& p, int op, const RealVariable& result, const Schedule& schedule,
                          const std::function<Float(SynapseTerm&)>& term, SourceLine at) {
  internal::reduce_reals({p, result.name(), result.side(), schedule, at}, op, result, term, at);
}

inline void add_reduction(const Programs& p, int op, const RealField& result, const Schedule& schedule,
                          const std::function<Float(SynapseTerm&)>& term, SourceLine at) {
  internal::reduce_reals({p, result.name(), RANVIER_TAPS, schedule, at}, op, result, term, at);
}

}  // namespace sdk
}  // namespace ranvier
