// Seeded networks of the shapes that an optimisation waits for, and that random networks seldom have.
#pragma once

#include <span>

#include "support/harness.hpp"

namespace test {

struct SpecialShape {
  const char* optimisation;  // that it brings into play
  Network (*draw)(Dice& dice);
};

std::span<const SpecialShape> special_shapes();

// Some of them need the benchmarks' models.
Image build_special(const SpecialShape& shape, std::uint64_t seed);

}  // namespace test
