// What a file of operators' kernels includes. A GPU compiles that file at load, with a Team of its own and
// only those parts of the standard library that docs/reference/operators.md lists.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ranvier/sdk/modes.hpp>
#include <ranvier/sdk/team.hpp>
#include <utility>
