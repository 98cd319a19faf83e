#include "targets/c/synapse_lists.hpp"

#include <numeric>

namespace ranvier::kernels::c {
namespace {

// Calls visit(the target's row in the list) for each listed synapse.
template <class Visit>
void for_each_listed(const Network& network, const Output& output, Visit visit) {
  const core::Connection& connection = network.image.connections[output.connection];
  const auto reach = [&](uint32_t target) {
    if (output.rows.contains(target)) visit(target - output.rows.first);
  };
  for (const int32_t target : network.connections[output.connection].targets) reach(target);
  if (connection.addressing != RANVIER_SHARED_KERNEL) return;
  const core::Kernel& kernel = connection.kernel;
  for (uint32_t source = 0; source < network.image.groups[connection.source].size; ++source) {
    for (int tap = 0; tap < kernel.taps(); ++tap) {
      const core::Reach hit = core::reach(kernel, static_cast<int>(source), tap);
      for (int column = 0; hit.row >= 0 && column < kernel.columns(); ++column)
        reach(hit.first_target + column * kernel.target_pitch);
    }
  }
}

}  // namespace

uint64_t list_length(const Network& network, const Output& output) {
  const core::Connection& connection = network.image.connections[output.connection];
  if (connection.has_slots() || connection.addressing == RANVIER_DENSE_ROWS)
    return uint64_t{output.rows.count} * network.image.row_count(connection);
  uint64_t length = 0;
  for_each_listed(network, output, [&](uint32_t) { ++length; });
  return length;
}

Values list_places(const Network& network, const Output& output) {
  Values next(output.rows.count + 1), places;
  for_each_listed(network, output, [&](uint32_t row) { ++next[row + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  for_each_listed(network, output, [&](uint32_t row) { places.push_back(next[row]++); });
  return places;
}

}  // namespace ranvier::kernels::c
