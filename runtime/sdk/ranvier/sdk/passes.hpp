// Passes: programs that a connection runs over its sources, its targets or its synapses.
#pragma once

#include <ranvier/sdk/synapses.hpp>

namespace ranvier {
inline namespace sdk {

class Float;

namespace internal {

// Emits a hook's result, or adds it to an earlier one. The sum is a float if either is.
inline void emit_bits(Value result, bool is_real) {
  Recorder& recorder = Recorder::active();
  const auto earlier = std::ranges::find(recorder.code, RANVIER_OP_EMIT, &ranvier_instruction::op);
  if (earlier != recorder.code.end() && (is_real || recorder.emits_real)) {
    if (!is_real) result = Value::record(RANVIER_OP_ITOF, 0, result);
    for (std::size_t i = 0; i < recorder.code.size(); ++i) {
      if (recorder.code[i].op != RANVIER_OP_EMIT) continue;
      recorder.code[i].op = recorder.emits_real ? RANVIER_OP_FINITE : RANVIER_OP_ITOF;
      result = Value::record(RANVIER_OP_FADD, 0, Value::numbered(i), result);
    }
  }
  recorder.emits_real = recorder.emits_real || is_real;
  Value::record(RANVIER_OP_EMIT, 0,
                recorder.emits_real ? Value::record(RANVIER_OP_FINITE, 0, result) : result);
}

// A result is an integer or, with <ranvier/real.hpp>, anything that converts to a Float.
template <class Result, class AsFloat = Float>
void emit_result(const Result& result) {
  if constexpr (std::convertible_to<const Result&, Value>) {
    emit_bits(result, false);
  } else {
    emit_bits(AsFloat(result).bits(), true);
  }
}

}  // namespace internal

struct Schedule {
  bool early = false;              // run before this step's spikes are delivered, not after
  int period = 1;                  // run in the steps that are multiples of this
  int repeat = 1;                  // run this many times in a row
  const Variable* gate = nullptr;  // run only while this live parameter is not 0
  // A synapse pass visits the synapses with either flag set. With no flag at all it visits every one.
  const Variable* source_flag = nullptr;
  const Variable* target_flag = nullptr;
};

class Pass : public Hook {
 public:
  explicit Pass(const ranvier_request& request) : request_(request) {}

  // The round of a repeated pass, from 0.
  [[nodiscard]] Value round() const { return Value::record(RANVIER_OP_ITER, 0); }

 protected:
  [[nodiscard]] const ranvier_request& request() const { return request_; }

 private:
  const ranvier_request& request_;
};

struct SourcePass : Pass {
  using Pass::Pass;
  [[nodiscard]] Value index() const { return Value::record(RANVIER_OP_SOURCE, 0); }
  // What the source emits in this step; 0 if it is silent.
  [[nodiscard]] Value payload() const { return Value::record(RANVIER_OP_LOAD, request().source_spikes); }
};

struct TargetPass : Pass {
  using Pass::Pass;
  [[nodiscard]] Value index() const { return Value::record(RANVIER_OP_TARGET, 0); }
  // What the target neuron emits in this step; 0 if it is silent.
  [[nodiscard]] Value payload() const { return Value::record(RANVIER_OP_LOAD, request().target_spikes); }
  // Adds a Value or a Float to the connection's accumulator, for the next step.
  template <class Number>
  void add_to_dendrite(const Number& value) const {
    internal::emit_result(value);
  }
};

class RealField;

namespace internal {

class Reduction;

// A pass that stores fields. Where it has a mask, it changes only the synapses for which that holds.
class FieldPass : public Pass {
 public:
  explicit FieldPass(const ranvier_request& request, std::optional<Mask> applies = std::nullopt)
      : Pass(request), applies_(applies) {}

  using Pass::set;
  // The value wraps to the field's bits, so saturate it first. A delay is clamped to its bounds.
  void set(const Field& field, Value value, SourceLine at = {}) const {
    store(field.handle(), field.is_delay() ? saturate(value, field.bounds()) : value, at);
  }
  // Stores a Float: see <ranvier/real.hpp>.
  template <std::derived_from<RealField> Target, class Number>
  void set(const Target& field, const Number& value, SourceLine at = {}) const {
    store(field.handle(), Target::stored_bits(value), at);
  }

 protected:
  void store(int field, Value value, SourceLine at) const {
    if (applies_) value = select(*applies_, value, Value::record(RANVIER_OP_LOAD_FIELD, field));
    Value::record(RANVIER_OP_STORE_FIELD, field, value);
    Recorder::active().locate(at);
  }

  // In a connection with a capacity, the host's own field holds each slot's source, or -1.
  void store_source(Mask condition, Value source, SourceLine at) const {
    store(0, select(condition, source, Value::record(RANVIER_OP_LOAD_FIELD, 0)), at);
  }

 private:
  std::optional<Mask> applies_;
};

}  // namespace internal

// What gives a synapse's term of a sum, a minimum or a maximum. It changes nothing.
struct SynapseTerm : Pass {
  using Pass::Pass;
  [[nodiscard]] Value source() const { return Value::record(RANVIER_OP_SOURCE, 0); }
  [[nodiscard]] Value target() const { return Value::record(RANVIER_OP_TARGET, 0); }
};

class SynapsePass : public internal::FieldPass {
 public:
  explicit SynapsePass(const ranvier_request& request, std::optional<Mask> applies = std::nullopt,
                       bool can_remove = false)
      : FieldPass(request, applies), can_remove_(can_remove) {}

  [[nodiscard]] Value source() const { return Value::record(RANVIER_OP_SOURCE, 0); }
  [[nodiscard]] Value target() const { return Value::record(RANVIER_OP_TARGET, 0); }
  // Removes the synapse where the condition holds, which frees its slot.
  void remove(Mask condition, SourceLine at = {}) const {
    if (!can_remove_) internal::refuse_at(at, "it removes synapses, and so must state a capacity");
    store_source(condition, -1, at);
  }

 private:
  bool can_remove_;
};

// Runs for each slot that holds no synapse. Its fields are as the last synapse left them, so set them all.
struct FreeSlotPass : internal::FieldPass {
  using FieldPass::FieldPass;
  [[nodiscard]] Value target() const { return Value::record(RANVIER_OP_TARGET, 0); }
  // Makes a synapse from a source where the condition holds. A source that does not exist is an overflow.
  void connect(Mask condition, Value source, SourceLine at = {}) const {
    const Bounds sources{0, static_cast<int>(request().source.count - 1)};
    store_source(condition, fit(source, sources, Beyond::saturates), at);
  }
};

// Runs once for each stored synapse of a shared kernel.
struct KernelPass : internal::FieldPass {
  using FieldPass::FieldPass;
};

// A variable of a connection's target neuron, such as the third factor of a learning rule.
class TargetVariable {
 public:
  TargetVariable() = default;
  explicit TargetVariable(int handle) : handle_(handle) {}

  [[nodiscard]] bool exists() const { return handle_ != RANVIER_NO_VARIABLE; }
  operator Value() const { return Value::record(RANVIER_OP_LOAD, handle_); }

 private:
  int handle_ = RANVIER_NO_VARIABLE;
};

// A variable of a connection's source neuron, as it is after this step's update.
class SourceVariable {
 public:
  SourceVariable() = default;
  explicit SourceVariable(int handle) : handle_(handle) {}

  [[nodiscard]] bool exists() const { return handle_ != RANVIER_NO_VARIABLE; }
  operator Value() const { return Value::record(RANVIER_OP_LOAD, handle_); }
  // Its value at any source, whose number is clamped.
  [[nodiscard]] Value at_source(Value source) const {
    return Value::record(RANVIER_OP_LOAD_AT, handle_, source, Value(0));
  }

 private:
  int handle_ = RANVIER_NO_VARIABLE;  // of the connection's own copy
};

}  // namespace sdk
}  // namespace ranvier
