// The standard headers that the SDK includes, for precompiling. The SDK itself stays out, since CMake marks
// this file as a system header, which would silence the SDK's warnings.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>
