// The SDK for neuron models. docs/reference/sdk.md is its reference.
#pragma once

#include <ranvier/sdk/plugin.hpp>
#include <ranvier/sdk/variables.hpp>

namespace ranvier {
inline namespace sdk {

// A dendritic accumulator. It reads as the sum of all that its connections scheduled for this step.
class Dendrite : private Variable {
 public:
  Dendrite(Model* model, std::string name)
      : Variable(model, std::move(name), RANVIER_ACCUMULATOR, RANVIER_TARGETS, {}) {}
  operator Value() const { return Value::record(RANVIER_OP_TAKE, handle()); }
};

enum class Ties : std::uint8_t { to_first, to_last };

class Step : public Hook {
 public:
  void spike(Mask fired) { Value::record(RANVIER_OP_EMIT, 0, fired.bit()); }
  // A graded spike. A payload of 0 is no spike.
  void emit(Value payload) {
    graded_ = true;
    Value::record(RANVIER_OP_EMIT, 0, payload);
  }

  [[nodiscard]] Value index() const { return Value::record(RANVIER_OP_TARGET, 0); }

  // Reductions over each `block` consecutive neurons, or over the whole population if `block` is 0. Every
  // neuron of a block gets the result.
  [[nodiscard]] Value sum_of(Value value, int block = 0) const {
    return Value::record(RANVIER_OP_BLOCK_SUM, block, value);
  }
  [[nodiscard]] Value min_of(Value value, int block = 0) const {
    return Value::record(RANVIER_OP_BLOCK_MIN, block, value);
  }
  [[nodiscard]] Value max_of(Value value, int block = 0) const {
    return Value::record(RANVIER_OP_BLOCK_MAX, block, value);
  }
  // Top-k: whether this neuron has one of the k largest keys, counting only the neurons for which `among`
  // holds.
  [[nodiscard]] Mask top(int k, Value key, Mask among = true, Ties ties = Ties::to_first,
                         int block = 0) const {
    const int op = ties == Ties::to_first ? RANVIER_OP_TOP_FIRST : RANVIER_OP_TOP_LAST;
    return Mask(Value::record(op, block, key, among.bit(), Value(k)));
  }

 private:
  friend class Neuron;
  bool graded_ = false;
};

class Neuron : public Model {
 public:
  // Runs once, when the network is compiled, and records what every neuron does in every step.
  virtual void step(Step& s) const = 0;

 protected:
  Shape population;

 private:
  void attach() final { population = Shape(request().target); }

  void lower() final {
    internal::Recorder recorder;
    Step s;
    step(s);
    ranvier_program program = internal::program_for(RANVIER_UPDATE);
    program.graded = s.graded_ ? 1 : 0;
    program.checks_overflow = checks_overflow ? 1 : 0;
    internal::submit(request(), program, recorder);
  }
};

template <std::derived_from<Neuron> T>
auto neuron(const char* name, const char* doc = "") {
  return internal::registration<T>(RANVIER_NEURON, name, doc);
}

}  // namespace sdk
}  // namespace ranvier
