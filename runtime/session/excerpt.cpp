#include "session/excerpt.hpp"

#include <map>

#include "image/slots.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// A gap of this many words is read, since a second region's record would be as long.
constexpr uint64_t short_gap = sizeof(ranvier_piece) / 8;

// The (source, tap) pairs of a kernel that reach some targets, in rising order.
std::vector<std::pair<uint32_t, int>> taps_into(const core::Kernel& kernel, const core::Submatrix& part) {
  const auto source_at = [](const core::KernelAxis& axis, uint32_t target, int tap) -> std::int64_t {
    const std::int64_t position = std::int64_t{target / axis.target_pitch % axis.target_size} * axis.stride -
                                  axis.padding + std::int64_t{tap} * axis.dilation;
    return position >= 0 && position < axis.source_size ? position * axis.source_pitch : -1;
  };
  const int channels = kernel.source_channels / kernel.groups;
  std::vector<std::pair<uint32_t, int>> found;
  for (uint32_t target = part.targets.first; target < part.targets.end(); ++target) {
    const std::int64_t group = target / kernel.target_pitch % kernel.target_channels / kernel.columns();
    for (int tap = 0; tap < kernel.taps(); ++tap) {
      const std::int64_t x = source_at(kernel.x, target, tap / kernel.y.taps);
      const std::int64_t y = source_at(kernel.y, target, tap % kernel.y.taps);
      for (int channel = 0; x >= 0 && y >= 0 && channel < channels; ++channel) {
        const auto source = static_cast<uint32_t>(x + y + (group * channels + channel) * kernel.source_pitch);
        if (part.sources.contains(source)) found.emplace_back(source, tap);
      }
    }
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

}  // namespace

Excerpt::Excerpt(const Image& image, const core::Connection& connection, core::Range targets, Sources sources)
    : image_(&image.view()), connection_(&connection), targets_(targets), sources_(sources.range) {
  std::vector<core::Submatrix> parts{{sources.range, targets}};
  if (sources.samples != sources.range.count && !connection.has_slots()) {
    parts.clear();
    for (uint32_t i = 0; i < sources.samples; ++i) parts.push_back({{sources.at(i), 1}, targets});
  }
  plan(image, parts);
}

Excerpt::Excerpt(const Image& image, const core::Connection& connection,
                 std::span<const core::Submatrix> parts)
    : image_(&image.view()),
      connection_(&connection),
      targets_{0, image_->groups[connection.target].size},
      sources_{0, image_->groups[connection.source].size} {
  plan(image, parts);
}

void Excerpt::plan(const Image& image, std::span<const core::Submatrix> parts) {
  const bool is_indexed = connection_->addressing == RANVIER_INDEXED_ROWS;
  select(parts);
  if (is_indexed) find_indexed_rows(image.rows());
  if (connection_->has_slots()) widen_to_slots();
  find_regions();
  if (is_indexed) fetch_loaded_words(image);
}

// Cuts the submatrices at the borders of the cores.
void Excerpt::select(std::span<const core::Submatrix> parts) {
  const std::span<const core::Segment> segments = core::slice(image_->segments, connection_->segments);
  const auto neurons_of = [&](const core::Segment& segment) { return image_->cores[segment.core].neurons; };
  std::map<const core::Segment*, std::vector<core::Submatrix>> by_segment;
  for (const auto& [sources, targets] : parts) {
    if (sources.count == 0 || targets.count == 0) continue;
    auto segment = std::ranges::upper_bound(
        segments, targets.first, {}, [&](const core::Segment& each) { return neurons_of(each).end(); });
    for (; segment != segments.end() && neurons_of(*segment).first < targets.end(); ++segment) {
      const uint32_t first = std::max(targets.first, neurons_of(*segment).first);
      const uint32_t end = std::min(targets.end(), neurons_of(*segment).end());
      by_segment[&*segment].push_back({sources, {first, end - first}});
    }
  }
  for (auto& [segment, own] : by_segment) selections_.push_back({segment, std::move(own)});
}

void Excerpt::find_indexed_rows(const RowSource& source) {
  const core::Packing packing(connection_->synapse_bits);
  for (auto& [segment, parts, rows] : selections_) {
    source.find_rows(core::index_of(*image_, *connection_),
                     static_cast<uint32_t>(segment - &image_->segments[connection_->segments.first]), parts,
                     rows);
    parts = std::vector<core::Submatrix>();
    // Two submatrices of one source may share a word, whose synapses must be visited only once.
    std::size_t kept = 0;
    for (const core::Axon row : rows) {
      core::Axon& last = rows[kept == 0 ? 0 : kept - 1];
      if (kept == 0 || row.source != last.source ||
          row.first_word >= last.first_word + packing.row_words(last.synapses)) {
        rows[kept++] = row;
      } else {
        const auto before = static_cast<uint32_t>(packing.synapses_in(row.first_word - last.first_word));
        last.synapses = std::max(last.synapses, before + row.synapses);
      }
    }
    rows.resize(kept);
  }
}

// Replaces each segment's submatrices by all the slots of their targets, one slot's number at a time, so that
// the words rise.
void Excerpt::widen_to_slots() {
  for (Selection& selection : selections_) {
    std::ranges::sort(selection.parts, {}, [](const core::Submatrix& part) { return part.targets.first; });
    std::vector<core::Range> runs;
    for (const auto& [sources, targets] : selection.parts) {
      if (runs.empty() || targets.first > runs.back().end()) runs.push_back(targets);
      runs.back().count = std::max(runs.back().end(), targets.end()) - runs.back().first;
    }
    selection.parts.clear();
    for (uint32_t slot = 0; slot < connection_->capacity(); ++slot) {
      for (const core::Range& targets : runs) selection.parts.push_back({{slot, 1}, targets});
    }
  }
}

std::vector<Excerpt::FilledSlot> Excerpt::filled_slots(const Selection& selection,
                                                       const uint64_t* words) const {
  std::vector<FilledSlot> found;
  for_each_stored({&selection, 1}, [&](const Synapse& stored) {
    const uint32_t source = source_in_slot(*image_, *connection_, words, stored.copied);
    if (sources_.contains(source)) found.push_back({source, stored.target, stored.slot, stored.copied});
  });
  std::ranges::sort(found, {}, [](const FilledSlot& each) {
    return std::tuple(each.source, each.target, each.slot.word, each.slot.bit);
  });
  return found;
}

std::vector<uint64_t> Excerpt::copy_from(const uint64_t* connection_words) const {
  std::vector<uint64_t> words;
  for (const ranvier_piece& region : regions_)
    words.insert(words.end(), connection_words + region.first,
                 connection_words + region.first + region.count);
  return words;
}

void Excerpt::add_words(core::WordRange words) {
  if (regions_.empty() || words.first > regions_.back().first + regions_.back().count + short_gap) {
    region_starts_.push_back(regions_.empty() ? 0 : region_starts_.back() + regions_.back().count);
    regions_.push_back({RANVIER_SYNMEM_PIECE, core::index_of(*image_, *connection_), words.first, 0});
  }
  regions_.back().count = std::max(regions_.back().count, words.end() - regions_.back().first);
}

void Excerpt::find_regions() {
  const uint32_t bits = connection_->synapse_bits;
  if (bits == 0) return;
  const auto words_of = [&](const Run& run) {
    return core::WordRange{run.slot.word,
                           core::Packing(bits).row_words(uint64_t{run.slot.bit / bits} + run.synapses)};
  };
  if (!is_kernel()) {
    for (const Selection& selection : selections_)
      for_each_run(selection, [&](const Run& run) { add_words(words_of(run)); });
    return;
  }
  // A kernel's runs come in no order and repeat. Once they outnumber its words, the whole kernel is cheaper.
  const uint64_t kernel_words = core::distinct_words(*image_, *connection_);
  std::vector<core::WordRange> ranges;
  for (const Selection& selection : selections_) {
    for_each_run(selection, [&](const Run& run) {
      if (ranges.size() <= kernel_words) ranges.push_back(words_of(run));
    });
    if (ranges.size() > kernel_words) return add_words({0, kernel_words});
  }
  std::ranges::sort(ranges, {}, &core::WordRange::first);
  for (const core::WordRange& range : ranges) add_words(range);
}

void Excerpt::fetch_loaded_words(const Image& image) {
  if (loaded_) return;
  // A kernel's synapses have their slots in their own cores' copies.
  std::vector<ranvier_piece> wanted = regions_;
  for (const Selection& selection : selections_) {
    if (!is_kernel() || selection.segment->first_word == 0) continue;
    for (ranvier_piece region : regions_) {
      region.first += selection.segment->first_word;
      wanted.push_back(region);
    }
  }
  loaded_ = image.rows().loaded_words(core::index_of(*image_, *connection_), wanted);
}

void Excerpt::for_each_run(const Selection& selection, const VisitRun& visit) const {
  const core::Range neurons = image_->cores[selection.segment->core].neurons;
  for (const core::Axon& row : selection.rows)
    visit({{row.first_word, 0}, row.source, row.synapses, neurons.first});
  const uint64_t row_words = core::Packing(connection_->synapse_bits).row_words(neurons.count);
  for (const core::Submatrix& part : selection.parts) {
    if (is_kernel()) {
      for_each_kernel_run(part, visit);
      continue;
    }
    const core::Slot start = core::Packing(connection_->synapse_bits)
                                 .slot_of(selection.segment->first_word, part.targets.first - neurons.first);
    for (uint32_t source = part.sources.first; source < part.sources.end(); ++source)
      visit({{start.word + source * row_words, start.bit}, source, part.targets.count, part.targets.first});
  }
}

void Excerpt::for_each_kernel_run(const core::Submatrix& part, const VisitRun& visit) const {
  const core::Kernel& kernel = connection_->kernel;
  const uint64_t row_words = core::Packing(connection_->synapse_bits).row_words(kernel.columns());
  const auto visit_tap = [&](uint32_t source, int tap) {
    const core::Reach hit = core::reach(kernel, static_cast<int>(source), tap);
    if (hit.row < 0) return;
    const auto columns_before = [&](uint32_t target) {
      const std::int64_t distance = std::max<std::int64_t>(std::int64_t{target} - hit.first_target, 0);
      return static_cast<uint32_t>(std::min<std::int64_t>(
          (distance + kernel.target_pitch - 1) / kernel.target_pitch, kernel.columns()));
    };
    const uint32_t first = columns_before(part.targets.first);
    const uint32_t end = columns_before(part.targets.end());
    if (first == end) return;
    visit({core::Packing(connection_->synapse_bits).slot_of(hit.row * row_words, first), source, end - first,
           hit.first_target + first * kernel.target_pitch});
  };
  // Few targets are traced back to their sources. Otherwise it is quicker to try every source.
  if (uint64_t{part.targets.count} * (kernel.source_channels / kernel.groups) < part.sources.count / 2) {
    for (const auto& [source, tap] : taps_into(kernel, part)) visit_tap(source, tap);
    return;
  }
  for (uint32_t source = part.sources.first; source < part.sources.end(); ++source) {
    for (int tap = 0; tap < kernel.taps(); ++tap) visit_tap(source, tap);
  }
}

uint64_t Excerpt::words_left_out(uint64_t word, std::size_t& region) const {
  if (regions_.empty()) return 0;
  const auto holds_word = [&](std::size_t i) {
    return i < regions_.size() && word - regions_[i].first < regions_[i].count;
  };
  if (!holds_word(region)) ++region;
  if (!holds_word(region))
    region = std::ranges::upper_bound(regions_, word, {}, &ranvier_piece::first) - regions_.begin() - 1;
  return regions_[region].first - region_starts_[region];
}

}  // namespace ranvier
