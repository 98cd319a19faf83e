#include "codegen/planes.hpp"

#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

#include "core/segment_view.hpp"
#include "support/parallel.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;
using std::uint64_t;

// Calls visit with zeroed room for a window of the plane, in elements of the plane's width.
template <class Visit>
void with_room(const Plane& plane, const Window& window, Visit visit) {
  const uint64_t bytes = window.bytes * window.rows;
  if (plane.bytes == 1) visit(std::vector<std::uint8_t>(bytes));
  if (plane.bytes == 2) visit(std::vector<std::uint16_t>(bytes / 2));
  if (plane.bytes == 4) visit(std::vector<uint32_t>(bytes / 4));
}

}  // namespace

Planes::Planes(const ShardView& image, const Plan& plan, uint32_t connection, Memory& memory)
    : image_(image),
      connection_(image.connections[connection]),
      rows_(plan.connections[connection]),
      tiling_(plan.groups[connection_.target].tiling),
      memory_(memory),
      segments_(core::slice(image.segments, connection_.segments)),
      sources_(image.groups[connection_.source].size) {
  const bool is_kernel = connection_.addressing == RANVIER_SHARED_KERNEL;
  if (is_kernel) sources_ = connection_.kernel.rows();
  if (rows_.strip == 0) {
    starts_.resize(sources_ + 1);
    // Every core has a copy of a kernel, and the plane has one.
    for (const core::Segment& segment : is_kernel ? segments_.first(1) : segments_) {
      const core::SegmentView view(image_, connection_, segment);
      for (uint32_t i = 0; i < view.row_count(); ++i) starts_[view.row(i).source + 1] += view.row(i).synapses;
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  }
  if (connection_.addressing == RANVIER_INDEXED_ROWS) rows_.has_bits() ? order_by_target() : fill_indices();
  write(image_.words(connection_).data());
}

Planes::Patch Planes::whole() const { return {{0, static_cast<uint32_t>(segments_.size())}, {0, sources_}}; }

Planes::Patch Planes::patch_of(uint64_t first_word, uint64_t end_word) const {
  const auto segment_with = [&](uint64_t word) {
    return static_cast<uint32_t>(std::ranges::upper_bound(segments_, word, {}, &core::Segment::first_word) -
                                 segments_.begin() - 1);
  };
  const uint32_t first = segment_with(first_word);
  const uint32_t last = segment_with(end_word - 1);
  if (first != last) return {{first, last + 1 - first}, {0, sources_}};
  const core::SegmentView view(image_, connection_, segments_[first]);
  const auto source_with = [&](uint64_t word) {
    const auto rows = std::views::iota(0U, view.row_count());
    const auto after =
        std::ranges::upper_bound(rows, word, {}, [&](uint32_t i) { return view.row(i).first_word; });
    return view.row(static_cast<uint32_t>(after - rows.begin()) - 1).source;
  };
  return {{first, 1}, {source_with(first_word), source_with(end_word - 1) + 1 - source_with(first_word)}};
}

Window Planes::window_of(const Patch& patch, const Plane& plane) const {
  const uint64_t bytes = plane.bytes;
  if (rows_.strip == 0) {
    const uint64_t first = starts_[patch.sources.first];
    return {plane.offset + first * bytes, (starts_[patch.sources.end()] - first) * bytes};
  }
  const uint64_t first = image_.cores[segments_[patch.segments.first].core].neurons.first / rows_.strip;
  const uint64_t last =
      (image_.cores[segments_[patch.segments.end() - 1].core].neurons.end() - 1) / rows_.strip;
  const uint64_t row = rows_.strip * bytes;
  return {plane.offset + (first * rows_.strip_rows + patch.sources.first) * row, patch.sources.count * row,
          last + 1 - first, rows_.strip_rows * row};
}

// Calls visit(source, target, slot, place in the patch's window). Each source's come in order, on one thread.
template <class Visit>
void Planes::for_each_synapse(const Patch& patch, Visit visit) const {
  const bool is_indexed = connection_.addressing == RANVIER_INDEXED_ROWS;
  const Window window = window_of(patch, {0, 1});
  const uint32_t strip = rows_.strip;
  const int strip_bits = std::countr_zero(strip);
  const uint32_t first_target = image_.cores[segments_[patch.segments.first].core].neurons.first & -strip;
  const uint32_t chunks = window.bytes * window.rows < (1 << 20) ? 1 : 64;
  parallel_for(chunks, 0, [&](uint32_t chunk) {
    const uint32_t first = patch.sources.first + piece_start(patch.sources.count, chunks, chunk);
    const uint32_t end = patch.sources.first + piece_start(patch.sources.count, chunks, chunk + 1);
    std::vector<uint32_t> earlier(is_indexed ? end - first
                                             : 0);  // synapses of each source, in earlier segments
    for (uint32_t index = is_indexed ? 0 : patch.segments.first; index < patch.segments.end(); ++index) {
      const core::SegmentView view(image_, connection_, segments_[index]);
      for (uint32_t i = view.first_row_from(first); i < view.row_count(); ++i) {
        const core::Axon row = view.row(i);
        if (row.source >= end) break;
        uint64_t at = strip != 0 ? uint64_t{row.source - patch.sources.first} * strip
                                 : starts_[row.source] - window.offset;
        if (is_indexed)
          at += std::exchange(earlier[row.source - first], earlier[row.source - first] + row.synapses);
        if (index < patch.segments.first) continue;
        view.for_each_stored(row, [&](uint32_t target, core::Slot slot) {
          visit(row.source, target, slot,
                strip == 0
                    ? at++
                    : at + ((target - first_target) >> strip_bits) * window.bytes + (target & (strip - 1)));
        });
      }
    }
  });
}

void Planes::fill_indices() {
  const uint64_t tiles = tiling_.tiles;
  const uint32_t tile = tiling_.tile;
  const Window window = window_of(whole(), rows_.targets);
  std::vector<uint32_t> pieces(sources_ * tiles + 1);
  with_room(rows_.targets, window, [&]<class Index>(std::vector<Index> targets) {
    for_each_synapse(whole(), [&](uint32_t source, uint32_t target, core::Slot, uint64_t at) {
      ++pieces[source * tiles + target / tile + 1];
      targets[at] = static_cast<Index>(target % tile);
    });
    memory_.put(window, targets.data());
    std::partial_sum(pieces.begin(), pieces.end(), pieces.begin());
    memory_.put({rows_.pieces.offset, pieces.size() * 4}, pieces.data());
    if (rows_.columns.bytes != 0) fill_columns(pieces, targets);
  });
}

template <class Index>
void Planes::fill_columns(const std::vector<uint32_t>& pieces, const std::vector<Index>& targets) {
  const auto for_each = [&](auto visit) {
    for (uint64_t piece = 0; piece + 1 < pieces.size(); ++piece) {
      const uint64_t first_target = piece % tiling_.tiles * tiling_.tile;
      for (uint32_t at = pieces[piece]; at != pieces[piece + 1]; ++at)
        visit(piece / tiling_.tiles, first_target + targets[at], at);
    }
  };
  std::vector<uint32_t> starts(tiling_.size + 1);
  for_each([&](uint64_t, uint64_t target, uint32_t) { ++starts[target + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  memory_.put({rows_.column_starts.offset, starts.size() * 4}, starts.data());
  std::vector<uint64_t> columns(targets.size());
  for_each(
      [&](uint64_t source, uint64_t target, uint32_t at) { columns[starts[target]++] = source << 32 | at; });
  memory_.put({rows_.columns.offset, columns.size() * 8}, columns.data());
}

void Planes::order_by_target() {
  const auto [span, sharers] = rows_.by_span.span;
  order_.resize(starts_.back());  // which holds their targets at first
  for_each_synapse(whole(), [&](uint32_t, uint32_t target, core::Slot, uint64_t at) { order_[at] = target; });
  std::vector<uint32_t> next(tiling_.size + 1), first_words(tiling_.size);
  if (span == 0) {
    for (const uint32_t target : order_) ++next[target + 1];
  } else {
    std::fill(next.begin() + 1, next.end(), rows_.by_span.pitch);
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  const std::vector<uint32_t> starts = next;
  std::vector<std::uint16_t> places(rows_.synapses, device::unused_place);
  for (uint32_t source = 0; source < sources_; ++source) {
    for (uint32_t at = starts_[source]; at != starts_[source + 1]; ++at) {
      const uint32_t target = order_[at];
      if (next[target] == starts[target]) first_words[target] = source / 64;
      places[order_[at] = next[target]++] =
          static_cast<std::uint16_t>(span != 0 ? source % span : source - first_words[target] * 64);
    }
  }
  memory_.put({span != 0 ? rows_.by_span.places : rows_.by_target.places, places.size() * 2}, places.data());
  if (span != 0) return;
  memory_.put({rows_.by_target.starts, starts.size() * 4}, starts.data());
  memory_.put({rows_.by_target.first_words, first_words.size() * 4}, first_words.data());
}

template <class Code>
void Planes::get_codes(const Plane& plane, const Window& window, std::vector<Code>& codes) const {
  if (order_.empty()) return memory_.get(window, codes.data());
  const auto order = std::span(order_).subspan((window.offset - plane.offset) / plane.bytes, codes.size());
  if (rows_.by_target.words != 0 || order.empty()) {
    for (std::size_t i = 0; i < order.size(); ++i)
      memory_.get({plane.offset + uint64_t{order[i]} * plane.bytes, plane.bytes}, &codes[i]);
    return;
  }
  // From a GPU, one long copy is quicker than many short ones.
  const auto [first, last] = std::ranges::minmax(order);
  std::vector<Code> run(last + 1 - first);
  memory_.get({plane.offset + uint64_t{first} * plane.bytes, run.size() * plane.bytes}, run.data());
  std::ranges::transform(order, codes.begin(), [&, start = first](uint32_t at) { return run[at - start]; });
}

void Planes::write(const uint64_t* words) {
  if (!order_.empty())
    memory_.put({rows_.by_target.words != 0 ? rows_.by_target.is_fresh : rows_.by_span.is_fresh,
                 uint64_t{4} * tiling_.tiles},
                std::vector<int>(tiling_.tiles).data());
  for (uint32_t i = 0; i < rows_.fields.size(); ++i) {
    const core::Field field = image_.fields[connection_.fields.first + i];
    const Window window = order_.empty()
                              ? window_of(whole(), rows_.fields[i])
                              : Window{rows_.fields[i].offset, rows_.synapses * rows_.fields[i].bytes};
    with_room(rows_.fields[i], window, [&]<class Code>(std::vector<Code> codes) {
      for_each_synapse(whole(), [&](uint32_t, uint32_t, core::Slot slot, uint64_t at) {
        codes[order_.empty() ? at : order_[at]] =
            static_cast<Code>(core::read_field(field, words, slot) >> field.shift);
      });
      memory_.put(window, codes.data());
    });
  }
}

void Planes::read(uint64_t first, std::span<uint64_t> words) const {
  if (words.empty()) return;
  const Patch patch = patch_of(first, first + words.size());
  for (uint32_t i = 0; i < rows_.fields.size(); ++i) {
    if (i == connection_.delay_field) continue;
    const core::Field field = image_.fields[connection_.fields.first + i];
    const Window window = window_of(patch, rows_.fields[i]);
    with_room(rows_.fields[i], window, [&](auto codes) {
      get_codes(rows_.fields[i], window, codes);
      for_each_synapse(patch, [&](uint32_t, uint32_t, core::Slot slot, uint64_t at) {
        if (slot.word - first >= words.size()) return;
        core::write_field(field, words.data(), {slot.word - first, slot.bit},
                          core::shl(static_cast<int>(codes[at]), static_cast<int>(field.shift)));
      });
    });
  }
}

}  // namespace ranvier::kernels
