#include "compiler/packer.hpp"

#include <algorithm>

#include "core/codec.hpp"

namespace ranvier::compiler {

Packer::Packer(const Wiring& wiring, std::vector<core::Range> cores)
    : wiring_(wiring), cores_(std::move(cores)), segments_(cores_.size()) {
  if (wiring.is_indexed()) count_indexed();
  const core::Packing packing(wiring.connection().synapse_bits);
  std::uint64_t word = 0;
  std::uint64_t synapses = 0;
  for (std::uint32_t core = 0; core < cores_.size(); ++core) {
    core::Segment& segment = segments_[core];
    if (wiring.is_indexed()) {
      const Cursor& total = starts_[wiring.chunk_count() * cores_.size() + core];
      segment = {word, total.word, total.synapses, axons_, static_cast<std::uint32_t>(total.axon), core};
      axons_ += total.axon;
    } else {
      const std::uint64_t length = wiring.row_length(cores_[core].count);
      const std::uint32_t rows = wiring.row_count();
      segment = {word, rows * packing.row_words(length), rows * length, 0, rows, core};
    }
    word += segment.words;
    synapses += segment.synapses;
  }
  if (synapses > core::max_stored_synapses && wiring.connection().addressing != RANVIER_SHARED_KERNEL) {
    wiring.instance().keys().fail("", "it has {} synapses, and the limit is {}", synapses,
                                  core::max_stored_synapses);
  }
}

template <class Visit>
void Packer::for_each_piece(const WiredRow& row, Visit visit) const {
  const std::uint32_t* end = row.targets + row.count;
  for (const std::uint32_t* first = row.targets; first != end;) {
    const auto core = std::ranges::upper_bound(cores_, *first, {}, &core::Range::end);
    const std::uint32_t* next = std::lower_bound(first, end, core->end());
    visit(static_cast<std::size_t>(core - cores_.begin()), first - row.targets, next - first);
    first = next;
  }
}

void Packer::count_indexed() {
  const core::Packing packing(wiring_.connection().synapse_bits);
  const std::size_t cores = cores_.size();
  starts_.resize((wiring_.chunk_count() + 1) * cores);
  wiring_.for_each_row("counting", [&](std::uint32_t chunk, const WiredRow& row) {
    for_each_piece(row, [&](std::size_t core, std::uint64_t, std::uint64_t count) {
      Cursor& tally = starts_[(chunk + 1) * cores + core];
      tally = {tally.word + packing.row_words(count), tally.axon + 1, tally.synapses + count};
    });
  });
  for (std::size_t i = cores; i < starts_.size(); ++i) {
    const Cursor& before = starts_[i - cores];
    starts_[i] = {starts_[i].word + before.word, starts_[i].axon + before.axon,
                  starts_[i].synapses + before.synapses};
  }
}

void Packer::pack_piece(const WiredRow& row, std::uint64_t first, std::uint64_t count,
                        std::uint32_t first_neuron, std::uint64_t* words) const {
  const core::Packing packing(wiring_.connection().synapse_bits);
  const auto put_all = [&](const core::Field field, auto value_of) {
    core::Slot slot;
    for (std::uint64_t i = first; i < first + count; ++i, packing.advance(slot)) {
      core::write_field(field, words, slot, value_of(i));
    }
  };
  put_all(core::index_field(wiring_.connection()), [&](std::uint64_t i) {
    return row.targets == nullptr ? 0 : static_cast<std::int32_t>(row.targets[i] - first_neuron);
  });
  const std::vector<core::Field>& fields = wiring_.stored_fields();
  for (std::size_t column = 0; column < fields.size(); ++column) {
    put_all(fields[column], [&](std::uint64_t i) { return row.values[i * fields.size() + column]; });
  }
}

void Packer::pack(std::uint64_t* words, core::Axon* axons) const {
  if (wiring_.is_indexed()) {
    pack_indexed(words, axons);
    return;
  }
  const core::Packing packing(wiring_.connection().synapse_bits);
  const bool is_kernel = wiring_.connection().addressing == RANVIER_SHARED_KERNEL;
  wiring_.for_each_row("packing", [&](std::uint32_t, const WiredRow& row) {
    for (std::size_t core = 0; core < cores_.size(); ++core) {
      const std::uint32_t length = wiring_.row_length(cores_[core].count);
      pack_piece(row, is_kernel ? 0 : cores_[core].first, length, 0,
                 words + segments_[core].first_word + row.source * packing.row_words(length));
    }
  });
}

void Packer::pack_indexed(std::uint64_t* words, core::Axon* axons) const {
  const core::Packing packing(wiring_.connection().synapse_bits);
  const std::size_t cores = cores_.size();
  const auto refuse_impure = [] { refuse("its rows change from one request to the next"); };
  std::vector<Cursor> cursors(starts_.begin(), starts_.end() - static_cast<std::ptrdiff_t>(cores));
  wiring_.for_each_row("packing", [&](std::uint32_t chunk, const WiredRow& row) {
    for_each_piece(row, [&](std::size_t core, std::uint64_t first, std::uint64_t count) {
      Cursor& cursor = cursors[chunk * cores + core];
      const Cursor& end = starts_[(chunk + 1) * cores + core];
      const Cursor next{cursor.word + packing.row_words(count), cursor.axon + 1, cursor.synapses + count};
      if (next.word > end.word || next.axon > end.axon) refuse_impure();
      const std::uint64_t word = segments_[core].first_word + cursor.word;
      axons[segments_[core].first_axon + cursor.axon] = {word, row.source, static_cast<std::uint32_t>(count)};
      pack_piece(row, first, count, cores_[core].first, words + word);
      cursor = next;
    });
  });
  if (!std::equal(cursors.rbegin(), cursors.rend(), starts_.rbegin())) {
    wiring_.instance().blame(refuse_impure);
  }
}

}  // namespace ranvier::compiler
