// The seeded inputs of the standard workloads.
#pragma once

#include <ranvier/session.hpp>

namespace ranvier::benchmark {

// Rows first..first+count-1 of each of a workload's inputs. A row depends on its number alone.
using Stimulus = Inputs (*)(std::uint64_t first, std::uint64_t count);

// Vectors of length 256 that lie scattered round 2,000 centres, each labelled with its centre.
Inputs clp_samples(std::uint64_t first, std::uint64_t count);
// 64 sources that spike at random.
Inputs sensor_spikes(std::uint64_t first, std::uint64_t count);
// 131,072 inputs, each on with a chance of a half.
Inputs random_bits(std::uint64_t first, std::uint64_t count);
// Eight rows of a table of 1,000 symbols, none of them the empty one.
Inputs symbol_picks(std::uint64_t first, std::uint64_t count);
// The same 100,000 points in the unit cube of 16 dimensions. Having no clusters, they converge slowly.
Inputs uniform_points(std::uint64_t first, std::uint64_t count);

// The rows that fall due in the next steps. With no stimulus, there are none.
Inputs inputs_for(Stimulus stimulus, const Session& session, std::uint64_t steps);

}  // namespace ranvier::benchmark
