#include "operators/gpu/batches.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ranvier::gpu_operators {

std::vector<std::vector<operators::Call>> gather_batches(std::span<const operators::Call> calls) {
  // Calls are sorted into dependency levels. This is the first level that may read a buffer, and write it.
  struct Free {
    std::size_t to_read = 0, to_write = 0;
  };
  std::map<const void*, Free> buffers;
  std::vector<std::vector<std::vector<operators::Call>>> levels;
  std::map<std::tuple<std::size_t, const ranvier_entry*, int, int>, std::size_t> places;
  for (const operators::Call& call : calls) {
    const auto for_each_buffer = [&](auto visit) {
      for (std::size_t i = 0; i < call.arguments.size(); ++i) {
        const char type = call.entry->signature[i];
        if (type == RANVIER_AN_INT || type == RANVIER_A_FLOAT) continue;
        visit(buffers[call.arguments[i].buffer], type == RANVIER_WRITE_FLOATS || type == RANVIER_WRITE_INTS);
      }
    };
    std::size_t level = 0;
    for_each_buffer([&](const Free& free, bool writes) {
      level = std::max(level, writes ? free.to_write : free.to_read);
    });
    for_each_buffer([&](Free& free, bool writes) {
      free.to_write = std::max(free.to_write, level + 1);
      if (writes) free.to_read = level + 1;
    });
    if (level == levels.size()) levels.emplace_back();
    const auto [place, is_new] = places.try_emplace(
        {level, call.entry, call.geometry.elements, call.geometry.teams}, levels[level].size());
    if (is_new) levels[level].emplace_back();
    levels[level][place->second].push_back(call);
  }
  std::vector<std::vector<operators::Call>> batches;
  for (auto& level : levels) std::ranges::move(level, std::back_inserter(batches));
  return batches;
}

}  // namespace ranvier::gpu_operators
