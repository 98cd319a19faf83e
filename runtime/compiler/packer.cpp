// Packs rows into SynMem in two passes: the first counts words and axons, and the second writes them in
// place.
#include "compiler/packer.hpp"

#include <algorithm>
#include <mutex>

#include "core/codec.hpp"

namespace ranvier::compiler {

Packer::Packer(const Wiring& wiring, std::vector<core::Range> cores)
    : wiring_(wiring), cores_(std::move(cores)), segments_(cores_.size()) {
  if (wiring.is_indexed()) starts_.resize((wiring.chunk_count() + 1) * cores_.size());
}

std::vector<Packer> Packer::count(std::span<const Wiring* const> wirings,
                                  const std::vector<core::Range>& cores, bool finds_fan_in) {
  std::vector<Packer> packers;
  for (const Wiring* wiring : wirings) packers.push_back({*wiring, cores});
  std::vector<FanIn> fan_ins(wirings.size(), FanIn(cores.back().end()));
  std::mutex adding;
  for_each_chunk(wirings, "counting", [&](std::size_t index, std::uint32_t chunk) {
    if (!wirings[index]->is_indexed()) return;
    FanIn own(cores.back().end());
    packers[index].count_indexed(chunk, finds_fan_in ? &own : nullptr);
    const std::scoped_lock lock(adding);
    fan_ins[index].add(own);
  });
  for (std::size_t i = 0; i < packers.size(); ++i) {
    packers[i].lay_out_segments();
    packers[i].fan_in_ = fan_ins[i].greatest();
  }
  return packers;
}

void Packer::lay_out_segments() {
  for (std::size_t i = cores_.size(); i < starts_.size(); ++i) {
    const Cursor& before = starts_[i - cores_.size()];
    starts_[i] = {starts_[i].word + before.word, starts_[i].axon + before.axon,
                  starts_[i].synapses + before.synapses};
  }
  const core::Packing packing(wiring_.connection().synapse_bits);
  std::uint64_t word = 0;
  std::uint64_t synapses = 0;
  for (std::uint32_t core = 0; core < cores_.size(); ++core) {
    core::Segment& segment = segments_[core];
    if (wiring_.is_indexed()) {
      const Cursor& total = starts_[wiring_.chunk_count() * cores_.size() + core];
      segment = {word, total.word, total.synapses, axons_, static_cast<std::uint32_t>(total.axon), core};
      axons_ += total.axon;
    } else {
      const std::uint64_t length = wiring_.row_length(cores_[core].count);
      const std::uint32_t rows = wiring_.row_count();
      segment = {word, rows * packing.row_words(length), rows * length, 0, rows, core};
    }
    word += segment.words;
    synapses += segment.synapses;
  }
  if (synapses > core::max_stored_synapses && wiring_.connection().addressing != RANVIER_SHARED_KERNEL) {
    wiring_.instance().keys().fail("", "it has {} synapses, and the limit is {}", synapses,
                                   core::max_stored_synapses);
  }
}

template <class Visit>
void Packer::for_each_core_slice(const WiredRow& row, Visit visit) const {
  if (cores_.size() == 1) {
    if (row.count != 0) visit(0, 0, row.count);
    return;
  }
  const std::uint32_t* end = row.targets + row.count;
  for (const std::uint32_t* first = row.targets; first != end;) {
    const auto core = std::ranges::upper_bound(cores_, *first, {}, &core::Range::end);
    const std::uint32_t* next = std::lower_bound(first, end, core->end());
    visit(static_cast<std::size_t>(core - cores_.begin()), first - row.targets, next - first);
    first = next;
  }
}

void Packer::count_indexed(std::uint32_t chunk, FanIn* fan_in) {
  const core::Packing packing(wiring_.connection().synapse_bits);
  std::vector<Cursor> tallies(cores_.size());
  const Detail detail = cores_.size() != 1  ? Detail::targets
                        : fan_in != nullptr ? Detail::unsorted_targets
                                            : Detail::length;
  wiring_.read_chunk(chunk, detail, [&](const WiredRow& row) {
    if (fan_in != nullptr) fan_in->add({row.targets, row.count});
    for_each_core_slice(row, [&](std::size_t core, std::uint64_t, std::uint64_t count) {
      Cursor& tally = tallies[core];
      tally = {tally.word + packing.row_words(count), tally.axon + 1, tally.synapses + count};
    });
  });
  std::ranges::copy(tallies, &starts_[(chunk + 1) * cores_.size()]);
}

void Packer::pack_slice(const WiredRow& row, std::uint64_t first, std::uint64_t count,
                        std::uint32_t first_neuron, std::uint64_t* words) const {
  const std::uint32_t bits = wiring_.connection().synapse_bits;
  const std::uint32_t per_word = core::Packing(bits).per_word();
  const std::uint32_t* targets = row.targets;
  const std::uint64_t* fields = row.fields;
  if (bits > 64) {
    std::copy_n(fields + first * row.words_each, count * row.words_each, words);
    for (std::uint64_t i = 0; targets != nullptr && i < count; ++i)
      words[i * row.words_each] |= targets[first + i] - first_neuron;
    return;
  }
  for (std::uint64_t i = first; bits != 0 && i < first + count;) {
    const std::uint64_t end = std::min(i + per_word, first + count);
    std::uint64_t word = 0;
    for (std::uint32_t bit = 0; i < end; ++i, bit += bits) {
      word |= ((targets == nullptr ? 0 : targets[i] - first_neuron) | (fields == nullptr ? 0 : fields[i]))
              << bit;
    }
    *words++ = word;
  }
}

void Packer::pack(std::uint32_t chunk, std::uint64_t* words, core::Axon* axons) const {
  if (wiring_.is_indexed()) {
    pack_indexed(chunk, words, axons);
    return;
  }
  const core::Packing packing(wiring_.connection().synapse_bits);
  const bool is_kernel = wiring_.connection().addressing == RANVIER_SHARED_KERNEL;
  wiring_.read_chunk(chunk, Detail::everything, [&](const WiredRow& row) {
    for (std::size_t core = 0; core < cores_.size(); ++core) {
      const std::uint32_t length = wiring_.row_length(cores_[core].count);
      pack_slice(row, is_kernel ? 0 : cores_[core].first, length, 0,
                 words + segments_[core].first_word + row.source * packing.row_words(length));
    }
  });
}

void Packer::pack_indexed(std::uint32_t chunk, std::uint64_t* words, core::Axon* axons) const {
  const core::Packing packing(wiring_.connection().synapse_bits);
  const auto refuse_impure = [] { refuse("its rows change from one request to the next"); };
  const Cursor* starts = &starts_[chunk * cores_.size()];
  const Cursor* ends = starts + cores_.size();
  std::vector<Cursor> cursors(starts, ends);
  wiring_.read_chunk(chunk, Detail::everything, [&](const WiredRow& row) {
    for_each_core_slice(row, [&](std::size_t core, std::uint64_t first, std::uint64_t count) {
      Cursor& cursor = cursors[core];
      const Cursor next{cursor.word + packing.row_words(count), cursor.axon + 1, cursor.synapses + count};
      if (next.word > ends[core].word || next.axon > ends[core].axon) refuse_impure();
      const std::uint64_t word = segments_[core].first_word + cursor.word;
      axons[segments_[core].first_axon + cursor.axon] = {word, row.source, static_cast<std::uint32_t>(count)};
      pack_slice(row, first, count, cores_[core].first, words + word);
      cursor = next;
    });
  });
  if (!std::equal(cursors.begin(), cursors.end(), ends)) wiring_.instance().blame(refuse_impure);
}

}  // namespace ranvier::compiler
