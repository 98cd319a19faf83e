// One end of a connection, and what its input or population says of each neuron.
#pragma once

#include <array>

#include "compiler/keys.hpp"
#include "image/slice.hpp"

namespace ranvier::compiler {

struct ConnectionEnd {
  const Keys* keys = nullptr;  // of the input or population; null if the connection has no source
  Extents whole_shape;
  Slice slice;
};

using Position = std::array<double, 3>;

// The key `names`: a different name for each of `size` neurons, or none if it is not given.
Names read_names(const Keys& keys, std::uint64_t size);
// The key `positions`, as [neurons, axes]. Without it, a neuron's position is its index along each axis.
RealTensor read_positions(const Keys& keys, const Extents& shape);

}  // namespace ranvier::compiler
