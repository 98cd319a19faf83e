#include "inspector/fan_out.hpp"

#include <algorithm>
#include <map>

#include "image/logical_order.hpp"

namespace ranvier::inspector {

FanOut::FanOut(const Image& image, const core::Connection& connection) {
  const core::ImageView& view = image.view();
  if (connection.addressing == RANVIER_NO_SYNAPSES || connection.has_slots()) return;
  const std::uint32_t sources = view.groups[connection.source].size;
  if (connection.addressing == RANVIER_DENSE_ROWS) {
    of_each_ = view.groups[connection.target].size;
    synapses_ = of_each_ * sources;
  } else if (connection.addressing == RANVIER_SHARED_KERNEL) {
    for (std::uint32_t source = 0; source < sources; ++source) {
      std::uint64_t taps = 0;
      for (int tap = 0; tap < connection.kernel.taps(); ++tap)
        taps += core::reach(connection.kernel, static_cast<int>(source), tap).row >= 0 ? 1 : 0;
      add(source, taps * connection.kernel.columns());
    }
  } else {
    const LogicalOrder order(view, image.rows(), connection);
    for (std::uint32_t source = 0; source < sources; ++source)
      add(source, order.starts()[source + 1] - order.starts()[source]);
  }
}

FanOut::FanOut(const Excerpt& excerpt, const std::uint64_t* words) {
  std::map<std::uint32_t, std::uint64_t> counts;
  excerpt.for_each(words, [&](const Synapse& synapse) { ++counts[synapse.source]; });
  for (const auto& [source, count] : counts) add(source, count);
}

void FanOut::add(std::uint32_t source, std::uint64_t count) {
  if (count != 0) listed_.emplace_back(source, count);
  synapses_ += count;
}

std::uint64_t FanOut::of(std::uint32_t source) const {
  const auto found = std::ranges::lower_bound(listed_, std::pair(source, std::uint64_t{0}));
  return found != listed_.end() && found->first == source ? found->second : of_each_;
}

}  // namespace ranvier::inspector
