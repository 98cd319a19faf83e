// The library headers that most of the runtime, the drivers, the tools and the tests include, for
// precompiling. Each source still includes what it uses, so the tree also builds without this file.
#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <charconv>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <string>
#include <thread>
#include <variant>
#include <vector>

// libfmt 9.1 holds the whole formatter but does not declare it extern, as later releases do. Every unit that
// logs would spend seconds compiling its own copy.
#if FMT_VERSION / 100 == 901 && !defined(__clang__)
extern template void fmt::detail::vformat_to(buffer<char>&, string_view, format_args, locale_ref);
#endif
