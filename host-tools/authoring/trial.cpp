#include "authoring/trial.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "compiler/declarations.hpp"
#include "core/arithmetic.hpp"
#include "image/symbols.hpp"
#include "session/event_list.hpp"
#include "support/numbers.hpp"

namespace ranvier::authoring {
namespace {

// Past one word of one-bit synapses, and no multiple of a vector's lanes.
constexpr int neurons = 70;

Tensor drawn(const Extents& shape, int low, int high, std::uint64_t seed) {
  std::mt19937_64 engine(seed);
  Tensor tensor{shape, std::vector<int>(element_count(shape))};
  for (int& value : tensor.values) value = low + static_cast<int>(engine() % (high - low + 1));
  return tensor;
}

// Numbers below `neurons` can also serve as indices.
Setting guess(const ranvier_parameter& parameter, const Extents& array_shape, std::uint64_t seed) {
  if (parameter.type == RANVIER_FLAG) return true;
  if (parameter.type == RANVIER_TEXT) {
    const std::string choices = parameter.choices != nullptr ? parameter.choices : "";
    return choices.substr(0, choices.find('|'));
  }
  const auto allowed = [&](double number) { return std::clamp(number, parameter.min, parameter.max); };
  if (parameter.type == RANVIER_REAL) return allowed(0.5);
  if ((parameter.flags & RANVIER_ARRAY) == 0) return allowed(2);
  return drawn(array_shape, static_cast<int>(allowed(0)), static_cast<int>(allowed(neurons - 1)), seed);
}

Declaration with_required_keys(const ranvier_model& model, const Extents& array_shape) {
  Declaration tried;
  for (const ranvier_parameter* parameter : std::span(model.parameters, model.parameter_count)) {
    if ((parameter->flags & RANVIER_REQUIRED) != 0)
      tried[parameter->name] = guess(*parameter, array_shape, tried.settings.size());
  }
  return tried;
}

Network named_after(const ranvier_model& model) {
  // Its keys and inputs are guesses, so an overflow would be no fault of the model.
  return {.file = fmt::format("the trial network of {}", quote(model.name)), .overflow = Overflow::saturate};
}

// It has the fewest operands of that shape which it takes.
Network around_operator(const ranvier_model& model, const Plugins& plugins, const Extents& array_shape) {
  Network network = named_after(model);
  Declaration& tried = network.operators["tried"] = with_required_keys(model, array_shape);
  tried["op"] = model.name;
  Tensor shape{{std::max<std::size_t>(array_shape.size(), 1)}, {}};
  shape.values.assign(shape.shape[0], neurons);
  std::exception_ptr refusal;
  for (Names from; from.size() <= 4;) {
    try {
      compiler::declare(network, plugins);
      return network;
    } catch (const InputError&) {
      if (from.size() == 1) refusal = std::current_exception();
    }
    network.inputs[from.emplace_back(fmt::format("x{}", from.size()))] = {{"shape", shape}, {"real", true}};
    tried["from"] = from;
  }
  std::rethrow_exception(refusal);
}

Network around(const ranvier_model& model, const Plugins& plugins, const Extents& array_shape) {
  if (model.kind == RANVIER_OPERATOR) return around_operator(model, plugins, array_shape);
  const Declaration tried = with_required_keys(model, array_shape);
  Network network = named_after(model);
  network.inputs["x"] = {{"shape", {neurons}}};
  if (model.kind == RANVIER_CONNECTION) {
    // The first target fires now and then, for rules to learn from. The second shows each sum.
    network.populations["firing"] = {{"model", "lif"},
                                     {"shape", {neurons}},
                                     {"du", 4095},
                                     {"vth", 100},
                                     {"bias_mant", drawn({neurons}, 300, 2000, 0)}};
    network.populations["summing"] = {{"model", "graded_vec"}, {"shape", {neurons}}};
    for (const auto& [name, population] : network.populations) {
      (network.connections["to_" + name] = tried)
          .settings.insert({{"type", model.name}, {"from", "x"}, {"to", name}});
    }
  } else {
    (network.populations["tried"] = tried).settings.insert({{"model", model.name}, {"shape", {neurons}}});
  }
  const compiler::Declared declared = compiler::declare(network, plugins);
  for (const core::Variable& variable : declared.draft.variables) {
    if (model.kind != RANVIER_NEURON || variable.role != RANVIER_ACCUMULATOR) continue;
    const std::string name(declared.draft.view().name(variable.name));
    network.connections["to_" + name] = {
        {"type", "dense"},
        {"from", "x"},
        {"to", "tried." + name},
        {"weights", drawn({neurons, neurons}, 0, 40, network.connections.size())}};
  }
  return network;
}

}  // namespace

Network trial_network(const ranvier_model& model, const Plugins& plugins) {
  for (const Extents& array_shape : {Extents{neurons, neurons}, Extents{neurons}}) {
    try {
      return around(model, plugins, array_shape);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it may take arrays of the next shape
    }
  }
  try {
    return around(model, plugins, {});
  } catch (const InputError& error) {
    refuse("{}; if its keys need other values, name a network that uses it", error.what());
  }
}

Inputs random_inputs(const Session& session, std::uint64_t steps) {
  const Image& image = session.image();
  const std::uint64_t done = session.steps_done();
  Inputs inputs;
  for (const std::string& name : image.inputs()) {
    const InputPort input = find_input(image, name);
    const int most = input.group != nullptr && input.group->graded == 0 ? 1 : 8;
    const Extents shape{rows_due(image, name, done + steps) - rows_due(image, name, done), input.size};
    Tensor& rows = inputs[name] = drawn(shape, 1 - 5 * most, most, done * core::max_groups + inputs.size());
    if (input.group == nullptr) {
      for (const int number : std::exchange(rows.values, {}))
        rows.reals.push_back(static_cast<float>(number + 15) / 7);
    }
    for (int& payload : rows.values) payload = std::max(payload, 0);
    if (!is_event_input(image, name)) continue;
    EventList events;
    for (std::size_t i = 0; i < rows.values.size(); ++i) {
      if (rows.values[i] == 0) continue;
      const std::uint64_t row = core::rows_due(input.every, done) + i / input.size;
      events.push_back({row * input.every + 1, static_cast<std::uint32_t>(i % input.size), rows.values[i]});
    }
    rows = as_table(events);
  }
  return inputs;
}

BoardProfile small_cores(std::uint64_t size) {
  BoardProfile board = BoardProfile::load("emulator");
  board.name = fmt::format("cores-of-{}", size);
  board.core["neurons"] = size;
  return board;
}

}  // namespace ranvier::authoring
