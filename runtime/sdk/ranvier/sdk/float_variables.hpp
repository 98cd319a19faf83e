// A model's variables that hold float32.
#pragma once

#include <ranvier/sdk/float.hpp>
#include <ranvier/sdk/variables.hpp>

namespace ranvier {
inline namespace sdk {

// An inclusive range of real numbers.
struct RealBounds {
  double min = std::numeric_limits<float>::lowest();
  double max = std::numeric_limits<float>::max();
};

namespace internal {

// A key's range, narrowed to what a float32 holds.
inline NumberSpec<double> narrowed(NumberSpec<double> spec) {
  spec.min = std::max(spec.min, RealBounds{}.min);
  spec.max = std::min(spec.max, RealBounds{}.max);
  return spec;
}

inline Bounds bits_of(RealBounds bounds) { return {float_bits(bounds.min), float_bits(bounds.max)}; }

// A subnormal is stored as 0. A decay would never leave the subnormals, with which many processors are slow.
inline Value stored_bits(Float value) {
  const Float checked = finite(value);
  return select(abs(checked).bits() < 0x00800000, 0, checked.bits());
}

}  // namespace internal

// Converts to the Float that it holds at that point of the hook.
class RealVariable : private Variable {
 public:
  using Variable::exists, Variable::name, Variable::omit, Variable::set_width, Variable::side;

  operator Float() const { return Float::from_bits(Value::record(RANVIER_OP_LOAD, handle())); }
  // An element of a short array. The index is clamped.
  Float operator[](Value element) const {
    return Float::from_bits(Value::record(RANVIER_OP_LOADX, handle(), element));
  }
  // Of a per-source variable: its value at any source, whose number is clamped.
  [[nodiscard]] Float at_source(Value source, Value element = 0) const {
    return Float::from_bits(Variable::at_source(source, element));
  }

  // [in prepare] One value for all, or one for each lane of each element.
  void start_with(std::span<const double> values) {
    std::vector<int> bits(values.size());
    std::ranges::transform(values, bits.begin(), internal::float_bits);
    Variable::start_with(std::move(bits));
  }
  void start_with(double value) { start_with({&value, 1}); }

 protected:
  RealVariable(Model* model, std::string name, std::uint32_t role, std::uint32_t side, RealBounds bounds)
      : Variable(model, std::move(name), role, side, internal::bits_of(bounds), true) {}

 private:
  friend class Hook;

  void store(Value element, Float value) const {
    Value::record(RANVIER_OP_STOREX, handle(), internal::stored_bits(value), element);
  }
};

// As State. The bounds apply to what users write.
class RealState : public RealVariable {
 public:
  RealState(Model* model, std::string name, RealBounds bounds = {}, Kept kept = Kept::until_reset)
      : RealVariable(model, std::move(name), static_cast<std::uint32_t>(kept), RANVIER_TARGETS, bounds) {}
};

// As Dendrite, for real weights. A connection type with integer weights adds whole units to it.
class RealDendrite : private Variable {
 public:
  RealDendrite(Model* model, std::string name)
      : Variable(model, std::move(name), RANVIER_ACCUMULATOR, RANVIER_TARGETS, {}, true) {}
  operator Float() const { return Float::from_bits(Value::record(RANVIER_OP_TAKE, handle())); }
};

// As SourceState.
class RealSourceState : public RealVariable {
 public:
  RealSourceState(Model* model, std::string name, RealBounds bounds = {}, Kept kept = Kept::until_reset)
      : RealVariable(model, std::move(name), static_cast<std::uint32_t>(kept), RANVIER_SOURCES, bounds) {}
};

namespace internal {

// A real variable whose value before step 1 is the key of the same name.
template <std::uint32_t Role, std::uint32_t Side>
class KeyedReal : public Key, public RealVariable {
 public:
  KeyedReal(Model* model, const char* name, const NumberSpec<double>& spec)
      : Key(model, number(name, narrowed(spec),
                          (Role == RANVIER_PARAMETER ? RANVIER_LIVE : 0) |
                              (Side == RANVIER_TARGETS ? RANVIER_PER_NEURON : 0))),
        RealVariable(model, name, Role, Side, {narrowed(spec).min, narrowed(spec).max}) {}

  // The key's number, or that of the first neuron.
  [[nodiscard]] double first() const { return argument().reals[0]; }

 private:
  void verify(const Check& /*c*/) override { start_with({argument().reals, argument().shape.count}); }
};

}  // namespace internal

// A real parameter that users may change during a run.
using LiveReal = internal::KeyedReal<RANVIER_PARAMETER, RANVIER_UNIFORM>;
// A live real parameter of each neuron.
using LiveRealPerNeuron = internal::KeyedReal<RANVIER_PARAMETER, RANVIER_TARGETS>;
// A RealState whose value before step 1 is the key of the same name.
using InitialReal = internal::KeyedReal<RANVIER_STATE, RANVIER_TARGETS>;

// A real variable of a connection's target neuron, such as its voltage.
class RealTargetVariable {
 public:
  RealTargetVariable() = default;
  // [in prepare] Looks it up. Check `exists()` on the result.
  RealTargetVariable(const Model& connection, const std::string& name) {
    const ranvier_request& request = connection.request();
    handle_ = request.host->find_real_target_variable(request.builder, name.c_str());
  }

  [[nodiscard]] bool exists() const { return handle_ != RANVIER_NO_VARIABLE; }
  operator Float() const { return Float::from_bits(Value::record(RANVIER_OP_LOAD, handle_)); }

 private:
  int handle_ = RANVIER_NO_VARIABLE;
};

}  // namespace sdk
}  // namespace ranvier
