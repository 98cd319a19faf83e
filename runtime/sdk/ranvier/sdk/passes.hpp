// Passes: programs that a connection runs over its sources, its targets or its synapses.
#pragma once

#include <ranvier/sdk/synapses.hpp>

namespace ranvier {
inline namespace sdk {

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
  // Adds to the connection's accumulator, for the next step.
  void add_to_dendrite(Value value) const { Value::record(RANVIER_OP_EMIT, 0, value); }
};

struct SynapsePass : Pass {
  using Pass::Pass;
  using Pass::set;
  [[nodiscard]] Value source() const { return Value::record(RANVIER_OP_SOURCE, 0); }
  [[nodiscard]] Value target() const { return Value::record(RANVIER_OP_TARGET, 0); }
  // The value wraps to the field's bits, so saturate it first.
  void set(const Field& field, Value value) const {
    Value::record(RANVIER_OP_STORE_FIELD, field.handle(), value);
  }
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

// Collects a connection's passes, views and finish hook. Early passes run in the order in which they are
// added, and so do the other passes.
class Programs {
 public:
  Programs(const ranvier_request& request, bool checks_overflow)
      : request_(request), checks_overflow_(checks_overflow) {}

  template <std::invocable<SourcePass&> Body>
  void sources(const Schedule& schedule, Body body) const {
    add_pass<SourcePass>(RANVIER_SOURCE_PASS, schedule, body);
  }
  template <std::invocable<TargetPass&> Body>
  void targets(const Schedule& schedule, Body body) const {
    add_pass<TargetPass>(RANVIER_TARGET_PASS, schedule, body);
  }
  template <std::invocable<SynapsePass&> Body>
  void synapses(const Schedule& schedule, Body body) const {
    add_pass<SynapsePass>(RANVIER_SYNAPSE_PASS, schedule, body);
  }

  // Maps each non-zero sum, per target, delay and emitting step, before it joins the accumulator.
  template <std::invocable<Value> Body>
  void finish(Body body) const {
    add_result(internal::program_for(RANVIER_FINISH),
               [&] { return body(Value::record(RANVIER_OP_TAKE, 0)); });
  }

  // A read-only field, computed from the others.
  template <std::invocable Body>
  void view(const char* name, Body body) const {
    ranvier_program program = internal::program_for(RANVIER_VIEW);
    program.name = name;
    add_result(program, body);
  }

 private:
  friend class Connection;

  template <class Body>
  void add_result(const ranvier_program& program, Body body) const {
    internal::Recorder recorder;
    Value::record(RANVIER_OP_EMIT, 0, Value(body()));
    internal::submit(request_, program, recorder);
  }

  template <class Kind, class Body>
  void add_pass(std::uint32_t hook, const Schedule& schedule, Body& body) const {
    const auto handle = [](const Variable* variable) {
      return variable == nullptr ? RANVIER_NO_VARIABLE : variable->handle();
    };
    ranvier_program program = internal::program_for(hook);
    program.early = schedule.early ? 1 : 0;
    program.period = schedule.period;
    program.repeat = schedule.repeat;
    program.gate = handle(schedule.gate);
    program.source_flag = handle(schedule.source_flag);
    program.target_flag = handle(schedule.target_flag);
    program.checks_overflow = checks_overflow_ ? 1 : 0;

    internal::Recorder recorder;
    Kind pass(request_);
    body(pass);
    internal::submit(request_, program, recorder);
  }

  const ranvier_request& request_;
  bool checks_overflow_;
};

}  // namespace sdk
}  // namespace ranvier
