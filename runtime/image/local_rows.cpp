#include "image/local_rows.hpp"

#include <numeric>

namespace ranvier {

const LocalRows::TargetIndex* LocalRows::index_for(const core::Connection& connection,
                                                   const core::Segment& segment,
                                                   const core::Submatrix& part) const {
  constexpr std::uint64_t few_rows = 256;
  constexpr std::uint64_t synapses_per_search = 4;  // that can be indexed in the time of one row's search
  const std::uint64_t searched = std::min(part.sources.count, segment.rows);
  if (searched <= few_rows) return nullptr;
  const core::SegmentView view(image_, connection, segment);
  const core::Range neurons = view.neurons();
  if (segment.synapses * part.targets.count / neurons.count > searched / 2) return nullptr;

  const std::scoped_lock lock(mutex_);
  TargetIndex& index = indices_[&segment];
  if (!index.starts.empty()) return &index;
  if (index.searched_rows * synapses_per_search < segment.synapses + neurons.count) {
    index.searched_rows += searched;
    return nullptr;
  }
  const auto for_each_synapse = [&](auto visit) {
    for (std::uint32_t row = 0; row < view.row_count(); ++row)
      view.for_each_stored(view.row(row),
                           [&](std::uint32_t target, core::Slot) { visit(row, target - neurons.first); });
  };
  // Counts lie two places on, so that filling the rows leaves each target's start in its own place.
  std::vector<std::uint32_t> starts(neurons.count + 2);
  for_each_synapse([&](std::uint32_t, std::uint32_t place) { ++starts[place + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  index.rows.resize(segment.synapses);
  for_each_synapse([&](std::uint32_t row, std::uint32_t place) { index.rows[starts[place + 1]++] = row; });
  index.starts = std::move(starts);
  return &index;
}

void LocalRows::find_rows(std::uint32_t connection, std::uint32_t segment,
                          std::span<const core::Submatrix> parts, std::vector<core::Axon>& rows) const {
  const core::Connection& record = image_.connections[connection];
  const core::Segment& held = image_.segments[record.segments.first + segment];
  const core::SegmentView view(image_, record, held);
  const core::Range neurons = view.neurons();
  for (const core::Submatrix& part : parts) {
    const TargetIndex* index = index_for(record, held, part);
    if (index == nullptr) {
      core::find_rows(image_, record, held, part, [&](const core::Axon& row) {
        rows.push_back(row);
        return true;
      });
      continue;
    }
    const auto start_of = [&](std::uint32_t target) {
      return index->rows.begin() +
             index->starts[std::clamp(target, neurons.first, neurons.end()) - neurons.first];
    };
    std::vector<std::uint32_t> found(start_of(part.targets.first), start_of(part.targets.end()));
    std::ranges::sort(found);
    found.erase(std::ranges::unique(found).begin(), found.end());
    for (const std::uint32_t row : found) {
      if (part.sources.contains(view.row(row).source))
        rows.push_back(
            core::narrowed_row(record, image_.words(record).data(), neurons, view.row(row), part.targets));
    }
  }
}

LoadedWords LocalRows::loaded_words(std::uint32_t connection,
                                    std::span<const ranvier_piece> /*regions*/) const {
  return {LoadedWords(), image_.words(image_.connections[connection]).data()};  // the image owns them
}

}  // namespace ranvier
