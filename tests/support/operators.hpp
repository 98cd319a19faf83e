// What the tests of operators share.
#pragma once

#include <fmt/format.h>

#include "support/harness.hpp"

namespace test {

using Floats = std::vector<float>;

inline Tensor random_reals(Dice& dice, const Extents& shape) {
  Tensor drawn = dice.tensor(shape, -1000, 1000);
  for (const int number : drawn.values) drawn.reals.push_back(static_cast<float>(number) / 1000);
  drawn.values.clear();
  return drawn;
}

inline void add_real_input(Network& network, const std::string& name, const Extents& shape) {
  network.inputs[name] = {{"shape", Tensor{{shape.size()}, {shape.begin(), shape.end()}}}, {"real", true}};
}

// One step of the operator `o`, whose operands are a, b and so on.
inline Session operate(const std::string& keys, const std::vector<Tensor>& operands, int seed = 0) {
  Network network = parse(fmt::format("seed = {}\noperators.o = {{{}}}", seed, keys));
  Inputs inputs;
  Names from;
  for (const Tensor& operand : operands) {
    const std::string& name = from.emplace_back(1, static_cast<char>('a' + inputs.size()));
    add_real_input(network, name, operand.shape);
    inputs[name] = operand;
  }
  if (!from.empty()) network.operators["o"]["from"] = from;
  Session session = start(build(network));
  session.step(1, inputs);
  return session;
}

inline Floats result_of(const std::string& keys, const std::vector<Tensor>& operands, int seed = 0) {
  return operate(keys, operands, seed).get("o.out").reals;
}

}  // namespace test
