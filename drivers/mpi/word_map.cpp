#include "mpi/word_map.hpp"

#include "core/row_search.hpp"
#include "mpi/synapse_layout.hpp"

namespace ranvier::mpi {

WordMap::WordMap(Leader& leader, const core::ImageView& whole, uint32_t connection,
                 std::span<const core::WordRange> ranges)
    : leader_(leader),
      whole_(whole),
      index_(connection),
      asked_(ranges),
      ranges_(ranges.begin(), ranges.end()) {
  if (is_wide_) widen_ranges();
  find_runs();
  locate_runs();
  fetch_runs();
}

// Ranges that then share a synapse are merged, or one would undo the other's write.
void WordMap::widen_ranges() {
  const uint64_t each = core::Packing(connection_.synapse_bits).words_each();
  std::ranges::sort(ranges_, {}, &core::WordRange::first);
  std::vector<core::WordRange> widened;
  for (const core::WordRange& range : ranges_) {
    if (widened.empty() || range.first > widened.back().end())
      widened.push_back({range.first / each * each, 0});
    widened.back().count =
        std::max(widened.back().count, (range.end() + each - 1) / each * each - widened.back().first);
  }
  ranges_ = std::move(widened);
}

template <class Visit>
void WordMap::for_each_asked(Visit visit) const {
  std::vector<uint64_t> starts{0};
  for (const core::WordRange& range : ranges_) starts.push_back(starts.back() + range.count);
  for (const auto& [first, count] : asked_) {
    const auto around = std::ranges::upper_bound(ranges_, first, {}, &core::WordRange::first) - 1;
    visit(starts[around - ranges_.begin()] + first - around->first, count);
  }
}

void WordMap::find_runs() {
  const core::Packing packing(connection_.synapse_bits);
  const uint64_t* loaded = whole_.words(connection_).data();
  const std::span<const core::Segment> segments = leader_.metadata().segments_of(index_);
  const auto end_of = [&](const core::Segment& segment) {
    return leader_.metadata().image.cores[segment.core].neurons.end();
  };
  uint64_t words_before = 0;
  const auto add_row = [&](const core::SegmentView& view, const core::Axon& row, uint64_t first,
                           uint64_t end) {
    const auto target_at = [&](uint32_t place) {
      const core::Slot slot = packing.slot_of(row.first_word, place);
      return view.neurons().first +
             (connection_.index_bits == 0
                  ? place
                  : static_cast<uint32_t>(core::read_field(core::index_field(connection_), loaded, slot)));
    };
    const auto start = static_cast<uint32_t>(packing.synapses_in(first - row.first_word));
    const auto stop =
        static_cast<uint32_t>(std::min<uint64_t>(packing.synapses_in(end - row.first_word), row.synapses));
    for (uint32_t place = start; place < stop;) {
      const uint32_t target = target_at(place);
      const auto segment = std::ranges::upper_bound(segments, target, {}, end_of);
      const uint32_t count =
          core::first_not(stop - place, [&](uint32_t i) { return target_at(place + i) < end_of(*segment); });
      const uint32_t repeats =
          place - core::first_not(place, [&](uint32_t i) { return target_at(i) < target; });
      runs_[static_cast<uint32_t>(segment - segments.begin())].push_back(
          {{{row.source, 1}, {target, target_at(place + count - 1) + 1 - target}},
           repeats,
           count,
           packing.slot_of(words_before, place - start)});
      place += count;
    }
    words_before += end - first;
  };
  for (const core::WordRange& range : ranges_)
    core::for_each_row_in(whole_, connection_, range.first, range.end(), add_row);
}

void WordMap::locate_runs() {
  const core::Packing packing(sharded_.synapse_bits);
  for (auto& [place, runs] : runs_) {
    const core::Segment& segment = leader_.metadata().segments_of(index_)[place];
    const core::Range neurons = leader_.metadata().image.cores[segment.core].neurons;
    if (sharded_.addressing != RANVIER_INDEXED_ROWS) {
      for (Run& run : runs) {
        const uint64_t row = segment.first_word + run.part.sources.first * packing.row_words(neurons.count);
        const uint64_t first =
            core::Packing(sharded_.synapse_bits).slot_of(row, run.part.targets.first - neurons.first).word;
        run.on_rank = {first, row + packing.row_words(run.part.targets.end() - neurons.first) - first};
      }
      continue;
    }
    std::vector<core::Submatrix> parts;
    for (const Run& run : runs) parts.push_back(run.part);
    const std::vector<core::Axon> rows = leader_.find_rows(index_, segment, parts);  // one for each run
    for (std::size_t i = 0; i < runs.size(); ++i)
      runs[i].on_rank = {rows.at(i).first_word, packing.row_words(rows[i].synapses)};
  }
}

void WordMap::fetch_runs() {
  uint64_t before_last = 0;  // the words of all held ranges but the last
  for (auto& [place, runs] : runs_) {
    std::ranges::sort(runs, {}, [](const Run& run) { return run.on_rank.first; });
    for (Run& run : runs) {
      if (held_ranges_.empty() || run.on_rank.first > held_ranges_.back().end()) {
        before_last += held_ranges_.empty() ? 0 : held_ranges_.back().count;
        held_ranges_.push_back(run.on_rank);
      }
      core::WordRange& last = held_ranges_.back();
      last.count = std::max(last.count, run.on_rank.end() - last.first);
      run.held.word = before_last + run.on_rank.first - last.first;
    }
  }
  std::vector<ranvier_piece> regions;
  regions.reserve(held_ranges_.size());
  for (const auto& [first, count] : held_ranges_)
    regions.push_back({RANVIER_SYNMEM_PIECE, index_, first, count});
  held_.resize(core::total_words(held_ranges_));
  if (!regions.empty()) leader_.read(regions, held_.data());

  // A run's first word may begin with synapses into earlier targets.
  const core::Packing packing(sharded_.synapse_bits);
  for (auto& [place, runs] : runs_) {
    const uint32_t first_neuron =
        leader_.metadata().image.cores[leader_.metadata().segments_of(index_)[place].core].neurons.first;
    for (Run& run : runs) {
      const uint32_t own_target = run.part.targets.first - first_neuron;
      uint32_t skipped = sharded_.index_bits == 0 ? own_target % packing.per_word() : run.repeats_before;
      for (core::Slot slot = run.held;
           sharded_.index_bits != 0 && static_cast<uint32_t>(core::read_field(
                                           core::index_field(sharded_), held_.data(), slot)) < own_target;
           packing.advance(slot))
        ++skipped;
      run.held = core::Packing(sharded_.synapse_bits).slot_of(run.held.word, skipped);
    }
  }
}

template <class Visit>
void WordMap::for_each_synapse(Visit visit) const {
  const core::Packing given_packing(connection_.synapse_bits);
  const core::Packing held_packing(sharded_.synapse_bits);
  for (const auto& [place, runs] : runs_) {
    for (Run run : runs) {
      for (uint32_t i = 0; i < run.synapses;
           ++i, given_packing.advance(run.given), held_packing.advance(run.held))
        visit(run.given, run.held);
    }
  }
}

void WordMap::read(uint64_t* words) const {
  if (!is_wide_) return read_synapses(words);
  std::vector<uint64_t> widened(core::total_words(ranges_));
  read_synapses(widened.data());
  for_each_asked(
      [&](uint64_t place, uint64_t count) { words = std::copy_n(widened.data() + place, count, words); });
}

void WordMap::write(const uint64_t* words) {
  if (!is_wide_) return write_synapses(words);
  std::vector<uint64_t> widened(core::total_words(ranges_));
  read_synapses(widened.data());
  for_each_asked([&](uint64_t place, uint64_t count) {
    std::copy_n(words, count, widened.data() + place);
    words += count;
  });
  write_synapses(widened.data());
}

void WordMap::read_synapses(uint64_t* words) const {
  const FieldCopier copy_fields({leader_.metadata().image, sharded_}, {whole_, connection_});
  uint64_t* next = words;
  for (const auto& [first, count] : ranges_)
    next = std::copy_n(whole_.words(connection_).data() + first, count, next);
  for_each_synapse([&](core::Slot given, core::Slot held) { copy_fields(held_.data(), held, words, given); });
}

void WordMap::write_synapses(const uint64_t* words) {
  const FieldCopier copy_fields({whole_, connection_}, {leader_.metadata().image, sharded_});
  for_each_synapse([&](core::Slot given, core::Slot held) { copy_fields(words, given, held_.data(), held); });
  leader_.write_ranges(index_, held_ranges_, held_.data());
}

}  // namespace ranvier::mpi
