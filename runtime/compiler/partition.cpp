// Partitions a population greedily, adding neurons to a core until one of the core's limits is reached.
#include "compiler/partition.hpp"

#include <atomic>
#include <deque>
#include <numeric>

#include "core/budget.hpp"
#include "core/codec.hpp"

namespace ranvier::compiler {
namespace {

using std::uint32_t;
using std::uint64_t;

void for_each_row(const Wiring& wiring, std::string_view activity,
                  const std::function<void(const WiredRow&)>& visit) {
  for_each_chunk(std::array{&wiring}, activity,
                 [&](std::size_t, uint32_t chunk) { wiring.read_chunk(chunk, Detail::targets, visit); });
}

// The transpose (CSC form) of a connection, whose plugin gives rows by source. It is built for one window of
// targets at a time, to bound memory.
class SourcesByTarget {
 public:
  SourcesByTarget(const Wiring& wiring, uint32_t targets, uint64_t window_synapses)
      : wiring_(wiring), window_synapses_(window_synapses), starts_(targets + 1) {
    for_each_row(wiring, "sizing", [&](const WiredRow& row) {
      for (const uint32_t target : std::span(row.targets, row.count)) ++std::atomic_ref(starts_[target + 1]);
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }

  // The sources of `target`, in no particular order.
  std::span<const uint32_t> of(uint32_t target) {
    if (!window_.contains(target)) fill_window(target);
    return std::span(sources_).subspan(starts_[target] - starts_[window_.first],
                                       starts_[target + 1] - starts_[target]);
  }

 private:
  void fill_window(uint32_t first) {
    window_ = {first, 1};
    const uint64_t base = starts_[first];
    while (window_.end() + 1 < starts_.size() && starts_[window_.end() + 1] - base <= window_synapses_) {
      ++window_.count;
    }
    sources_.assign(starts_[window_.end()] - base, 0);
    std::vector<uint64_t> cursors(&starts_[first], &starts_[window_.end()]);
    for_each_row(wiring_, "splitting", [&](const WiredRow& row) {
      for (const uint32_t target : std::span(row.targets, row.count)) {
        if (!window_.contains(target)) continue;
        // A plugin whose rows change is refused when they are packed.
        const uint64_t at = std::atomic_ref(cursors[target - first])++;
        if (at < starts_[target + 1]) sources_[at - base] = row.source;
      }
    });
  }

  const Wiring& wiring_;
  uint64_t window_synapses_;
  std::vector<uint64_t> starts_;
  core::Range window_;
  std::vector<uint32_t> sources_;
};

// The SynMem words and axons that one indexed connection uses on the core being filled.
class IndexedUse {
 public:
  IndexedUse(const Wiring& wiring, uint32_t targets, uint64_t window_synapses)
      : sources_(wiring, targets, window_synapses),
        packing_(wiring.connection().synapse_bits),
        row_lengths_(wiring.row_count()) {}

  void add(uint32_t target, core::Budget& use) {
    for (const uint32_t source : sources_.of(target)) {
      if (row_lengths_[source] == 0) rows_.push_back(source);
      if (row_lengths_[source]++ % packing_.per_word() == 0) words_ += packing_.words_each();
    }
    use.synmem_words += words_;
    use.axons += rows_.size();
  }

  void clear() {
    for (const uint32_t source : rows_) row_lengths_[source] = 0;
    rows_.clear();
    words_ = 0;
  }

 private:
  SourcesByTarget sources_;
  core::Packing packing_;
  std::vector<uint32_t> row_lengths_;
  std::vector<uint32_t> rows_;
  uint64_t words_ = 0;
};

class Splitter {
 public:
  Splitter(const core::ImageView& image, uint32_t group, const std::vector<const Wiring*>& incoming,
           const Keys& keys)
      : image_(image),
        limit_(image.profile[0].core),
        cost_(image, group),
        size_(image.groups[group].size),
        incoming_(incoming),
        keys_(keys) {}

  [[nodiscard]] std::optional<Partition> on_one_core(bool finds_fan_in) const {
    require_fit(regular_use(1), "each neuron");
    if (core::exceeded(regular_use(size_), limit_) != nullptr) return std::nullopt;
    return counted({{0, size_}}, finds_fan_in);
  }

  [[nodiscard]] Partition on_several_cores() const { return counted(split(), false); }

 private:
  // A core's use without indexed rows, whose cost is known only after reading them.
  [[nodiscard]] core::Budget regular_use(uint32_t neurons) const {
    core::Budget use = cost_.of(neurons);
    for (const Wiring* wiring : incoming_) {
      if (wiring->is_indexed()) continue;
      use.synmem_words +=
          wiring->row_count() *
          core::Packing(wiring->connection().synapse_bits).row_words(wiring->row_length(neurons));
      use.axons += wiring->row_count();
    }
    return use;
  }

  void require_fit(const core::Budget& use, const std::string& who) const {
    const core::Resource* resource = core::exceeded(use, limit_);
    if (resource == nullptr) return;
    keys_.fail("",
               "it does not fit the board {}: {}, with its incoming synapses, needs {} {}, and a core has {}",
               quote(image_.name(image_.profile[0].name)), who, use.*resource->amount, resource->noun,
               limit_.*resource->amount);
  }

  [[nodiscard]] Partition counted(const std::vector<core::Range>& cores, bool finds_fan_in) const {
    return {cores, Packer::count(incoming_, cores, finds_fan_in)};
  }

  [[nodiscard]] std::vector<core::Range> split() const {
    constexpr uint64_t window_synapses = 1 << 26;
    std::deque<IndexedUse> indexed;
    for (const Wiring* wiring : incoming_) {
      if (wiring->is_indexed()) indexed.emplace_back(*wiring, size_, window_synapses / incoming_.size());
    }
    std::vector<core::Range> cores(1);
    while (cores.back().end() < size_) {
      const uint32_t neuron = cores.back().end();
      core::Budget use = regular_use(cores.back().count + 1);
      for (IndexedUse& connection : indexed) connection.add(neuron, use);
      if (core::exceeded(use, limit_) == nullptr) {
        ++cores.back().count;
        continue;
      }
      if (cores.back().count == 0) require_fit(use, fmt::format("neuron {}", neuron));
      for (IndexedUse& connection : indexed) connection.clear();
      cores.push_back({neuron, 0});
    }
    return cores;
  }

  const core::ImageView& image_;
  const core::Budget& limit_;
  core::NeuronCost cost_;
  uint32_t size_;
  const std::vector<const Wiring*>& incoming_;
  const Keys& keys_;
};

}  // namespace

std::optional<Partition> keep_whole(const core::ImageView& image, uint32_t group,
                                    const std::vector<const Wiring*>& incoming, const Keys& keys,
                                    bool finds_fan_in) {
  std::optional<Partition> whole = Splitter(image, group, incoming, keys).on_one_core(finds_fan_in);
  if (whole && !fits_one_core(image, group, *whole)) whole.reset();
  return whole;
}

bool fits_one_core(const core::ImageView& image, uint32_t group, const Partition& whole) {
  core::Budget use = core::NeuronCost(image, group).of(image.groups[group].size);
  for (const Packer& packer : whole.packers) {
    use.synmem_words += packer.words();
    use.axons += packer.segments()[0].rows;
  }
  return core::exceeded(use, image.profile[0].core) == nullptr;
}

Partition split(const core::ImageView& image, uint32_t group, const std::vector<const Wiring*>& incoming,
                const Keys& keys) {
  return Splitter(image, group, incoming, keys).on_several_cores();
}

}  // namespace ranvier::compiler
