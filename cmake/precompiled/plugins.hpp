// The part of the SDK that neurons, connections and operators all include, for precompiling.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <numeric>
#include <ranvier/sdk/parameters.hpp>
#include <ranvier/sdk/plugin.hpp>
