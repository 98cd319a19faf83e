// Implements the samplers of ranvier_host. <ranvier/abi/plugin.h> specifies their results.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ranvier::compiler {

// The random stream's key for an object, such as "populations.hidden".
std::uint64_t stream_of(std::uint64_t seed, std::string_view section, std::string_view name);

void draw_uniform(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, std::int32_t low,
                  std::int32_t high, std::uint64_t count, std::int32_t* out);
std::uint32_t draw_subset(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, double probability,
                          std::uint32_t candidates, std::uint32_t room, std::uint32_t* out);
// The same picks, in a vector that it resizes.
void draw_subset(std::uint64_t stream, std::uint32_t row, std::uint32_t purpose, double probability,
                 std::uint32_t candidates, std::vector<std::uint32_t>& out);

}  // namespace ranvier::compiler
