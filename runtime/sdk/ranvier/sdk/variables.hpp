// A model's variables, which live on the cores, and the operations that every hook has.
#pragma once

#include <ranvier/sdk/parameters.hpp>

namespace ranvier {
inline namespace sdk {

// Converts to the Value that it holds at that point of the hook.
class Variable : public Storage {
 public:
  operator Value() const { return Value::record(RANVIER_OP_LOAD, handle()); }
  // An element of a short array. The index is clamped.
  Value operator[](Value element) const { return Value::record(RANVIER_OP_LOADX, handle(), element); }
  // Of a per-source variable: its value at any source, whose number is clamped.
  [[nodiscard]] Value at_source(Value source, Value element = 0) const {
    return Value::record(RANVIER_OP_LOAD_AT, handle(), source, element);
  }

  // [in prepare] Makes it a short array.
  void set_width(Index width) { width_ = width; }
  // [in prepare] One value for all, or one for each lane of each element.
  void start_with(std::vector<int> values) { initial_ = std::move(values); }

  [[nodiscard]] std::uint32_t side() const { return side_; }
  [[nodiscard]] int handle() const {
    if (!exists()) throw std::logic_error("a hook uses the omitted variable '" + name() + "'");
    return handle_;
  }

 protected:
  Variable(Model* model, std::string name, std::uint32_t role, std::uint32_t side, Bounds bounds,
           bool is_real = false)
      : Storage(model, std::move(name), heading(role)),
        role_(role),
        side_(side),
        bounds_(bounds),
        is_real_(is_real) {}

  [[nodiscard]] virtual std::span<const int> initial() const { return initial_; }

 private:
  static const char* heading(std::uint32_t role) {
    if (role == RANVIER_ACCUMULATOR) return "DAs";
    if (role == RANVIER_COUNTER) return "counters";
    return role == RANVIER_STATE || role == RANVIER_LEARNT ? "variables" : nullptr;
  }

  void declare(const ranvier_request& request) override {
    const std::span<const int> values = initial();
    const ranvier_variable variable{
        sizeof variable, role_,       side_,         width_,        name().c_str(),
        bounds_.min,     bounds_.max, values.data(), values.size(), is_real_ ? 1U : 0U};
    handle_ = request.host->add_variable(request.builder, &variable);
  }

  std::uint32_t role_;
  std::uint32_t side_;
  Bounds bounds_;
  bool is_real_;
  Index width_ = 1;
  std::vector<int> initial_;
  int handle_ = RANVIER_NO_VARIABLE;
};

enum class Kept : std::uint8_t {
  until_reset = RANVIER_STATE,
  learnt = RANVIER_LEARNT,    // a reset keeps it
  counter = RANVIER_COUNTER,  // a reset keeps it, and a run reports its sum
  hidden = RANVIER_SCRATCH,   // users cannot read it
};

// A variable of each neuron, or of each target of a connection. The bounds apply to what users write. A hook
// stores all 32 bits, so it must enforce the bounds itself, for example with `fit`.
class State : public Variable {
 public:
  State(Model* model, std::string name, Bounds bounds = {}, Kept kept = Kept::until_reset)
      : Variable(model, std::move(name), static_cast<std::uint32_t>(kept), RANVIER_TARGETS, bounds) {}
};

// A variable of each source of a connection.
class SourceState : public Variable {
 public:
  SourceState(Model* model, std::string name, Bounds bounds = {}, Kept kept = Kept::until_reset)
      : Variable(model, std::move(name), static_cast<std::uint32_t>(kept), RANVIER_SOURCES, bounds) {}
};

// A constant look-up table, which `prepare` fills.
class Table : public Variable {
 public:
  Table(Model* model, std::string name)
      : Variable(model, std::move(name), RANVIER_TABLE, RANVIER_UNIFORM, {}) {}

  void fill(std::vector<int> values) {
    set_width(static_cast<Index>(values.size()));
    start_with(std::move(values));
  }
};

// An integer parameter that users may change during a run.
class Live : public Key, public Variable {
 public:
  Live(Model* model, const char* name, const NumberSpec<int>& spec)
      : Key(model, internal::number(name, spec, RANVIER_LIVE)),
        Variable(model, name, RANVIER_PARAMETER, RANVIER_UNIFORM, {spec.min, spec.max}) {}

  // Its value before step 1.
  int operator*() const { return argument().integers[0]; }

 private:
  [[nodiscard]] std::span<const int> initial() const override { return {argument().integers, 1}; }
};

// A switch that users may change during a run.
class LiveFlag : public Key, public Variable {
 public:
  LiveFlag(Model* model, const char* name, const NumberSpec<bool>& spec)
      : Key(model, internal::number(name, spec, RANVIER_LIVE)),
        Variable(model, name, RANVIER_PARAMETER, RANVIER_UNIFORM, {0, 1}) {}

 private:
  [[nodiscard]] std::span<const int> initial() const override { return {argument().integers, 1}; }
};

namespace internal {

template <std::uint32_t Role>
class KeyedPerNeuron : public Variable {
 public:
  KeyedPerNeuron(Model* model, const char* name, const NumberSpec<int>& spec)
      : Variable(model, name, Role, RANVIER_TARGETS, {spec.min, spec.max}),
        key_(model, name, spec, Role == RANVIER_PARAMETER ? RANVIER_LIVE : 0) {}

 private:
  [[nodiscard]] std::span<const int> initial() const override { return key_.values(); }

  PerNeuron<int> key_;
};

}  // namespace internal

// A live parameter of each neuron.
using LivePerNeuron = internal::KeyedPerNeuron<RANVIER_PARAMETER>;
// A State whose value before step 1 is the key of the same name.
using InitialState = internal::KeyedPerNeuron<RANVIER_STATE>;

class RealVariable;

// What a neuron's update and every pass can do.
class Hook {
 public:
  void set(const Variable& variable, Value value, SourceLine at = {}) const {
    Value::record(RANVIER_OP_STORE, variable.handle(), value);
    internal::Recorder::active().locate(at);
  }
  void set(const Variable& variable, Value element, Value value, SourceLine at = {}) const {
    Value::record(RANVIER_OP_STOREX, variable.handle(), value, element);
    internal::Recorder::active().locate(at);
  }
  // These two store a Float: see <ranvier/real.hpp>.
  template <std::derived_from<RealVariable> Target, class Number>
  void set(const Target& variable, const Number& value, SourceLine at = {}) const {
    variable.store(0, value);
    internal::Recorder::active().locate(at);
  }
  template <std::derived_from<RealVariable> Target, class Number>
    requires(!std::same_as<Number, SourceLine>)
  void set(const Target& variable, Value element, const Number& value, SourceLine at = {}) const {
    variable.store(element, value);
    internal::Recorder::active().locate(at);
  }

  // The low 32 bits of the step number, which counts from 1.
  [[nodiscard]] Value step() const { return Value::record(RANVIER_OP_STEP, 0); }
  // The whole step number modulo a period.
  [[nodiscard]] Value clock(int period) const { return Value::record(RANVIER_OP_CLOCK, period); }

  // A fresh draw for each call, lane and step, from 0 to 2^bits - 1; with 32 bits, any Value.
  [[nodiscard]] Value random(int bits = 32) const {
    return shift_right_unsigned(Value::record(RANVIER_OP_RANDOM, internal::Recorder::active().draws++),
                                32 - bits);
  }
  // value / 2^bits, rounded up with a probability equal to the fraction.
  [[nodiscard]] Value round_randomly(Value value, int bits) const { return (value + random(bits)) >> bits; }
};

}  // namespace sdk
}  // namespace ranvier
