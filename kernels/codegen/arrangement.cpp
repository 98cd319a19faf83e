#include "codegen/arrangement.hpp"

#include <numeric>

#include "core/segment_view.hpp"
#include "support/parallel.hpp"

namespace ranvier::kernels {
namespace {

using core::slice;
using std::uint32_t;
using std::uint64_t;

// Calls visit with the plane as an array of its own width.
template <class Byte, class Visit>
void with_plane(Byte* start, const Plane& plane, Visit visit) {
  const auto as = [&]<class Code>(Code) {
    visit(reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const Code, Code>*>(start));
  };
  if (plane.bytes == 1) as(std::uint8_t{});
  if (plane.bytes == 2) as(std::uint16_t{});
  if (plane.bytes == 4) as(uint32_t{});
}

}  // namespace

// Calls visit(segment, row, number of its first synapse). Each source's rows come in order, on one thread.
template <class Visit>
void Arrangement::for_each_row(uint32_t index, Visit visit) const {
  const core::Connection& connection = image_.connections[index];
  if (connection.addressing == RANVIER_NO_SYNAPSES) return;
  const bool is_kernel = connection.addressing == RANVIER_SHARED_KERNEL;
  const uint32_t sources = is_kernel ? connection.kernel.rows() : image_.groups[connection.source].size;
  const auto segments = slice(image_.segments, connection.segments);

  std::vector<uint64_t> next(sources + 1);
  for (const core::Segment& segment : is_kernel ? segments.first(1) : segments) {
    const core::SegmentView view(image_, connection, segment);
    for (uint32_t i = 0; i < view.row_count(); ++i) next[view.row(i).source + 1] += view.row(i).synapses;
  }
  std::partial_sum(next.begin(), next.end(), next.begin());

  const uint32_t chunks = next.back() < (1 << 20) ? 1 : 64;
  parallel_for(chunks, 0, [&](uint32_t chunk) {
    const uint32_t end = piece_start(sources, chunks, chunk + 1);
    for (const core::Segment& segment : segments) {
      const core::SegmentView view(image_, connection, segment);
      for (uint32_t i = view.first_row_from(piece_start(sources, chunks, chunk)); i < view.row_count(); ++i) {
        const core::Axon row = view.row(i);
        if (row.source >= end) break;
        visit(view, row, next[row.source]);
        // Every core has a copy of a kernel, and the plane has one.
        if (!is_kernel) next[row.source] += row.synapses;
      }
    }
  });
}

void Arrangement::fill_state(std::int32_t* state) const {
  for (uint32_t i = 0; i < image_.variables.size(); ++i) {
    image_.initialise(image_.variables[i], state + plan_.homes[i].offset);
  }
}

void Arrangement::fill_synapses(unsigned char* synapses) const {
  for (uint32_t i = 0; i < image_.connections.size(); ++i) {
    if (image_.connections[i].addressing == RANVIER_INDEXED_ROWS) fill_indices(i, synapses);
    unpack(i, image_.words(image_.connections[i]).data(), synapses + plan_.connections[i].fields_offset);
  }
}

void Arrangement::fill_indices(uint32_t index, unsigned char* synapses) const {
  const core::Connection& connection = image_.connections[index];
  const RowsPlan& rows = plan_.connections[index];
  const uint64_t tiles = plan_.groups[connection.target].tiles;
  const uint32_t tile = plan_.groups[connection.target].tile;
  const std::span pieces(reinterpret_cast<uint32_t*>(synapses + rows.pieces.offset),
                         image_.groups[connection.source].size * tiles + 1);
  with_plane(synapses + rows.targets.offset, rows.targets, [&]<class Index>(Index* targets) {
    for_each_row(index, [&](const core::SegmentView& view, const core::Axon& row, uint64_t at) {
      uint32_t* lengths = &pieces[row.source * tiles + 1];
      view.for_each_stored(row, [&](uint32_t target, core::Slot) {
        ++lengths[target / tile];
        targets[at++] = static_cast<Index>(target % tile);
      });
    });
  });
  std::partial_sum(pieces.begin(), pieces.end(), pieces.begin());
}

void Arrangement::unpack(uint32_t connection, const uint64_t* words, unsigned char* planes) const {
  const RowsPlan& rows = plan_.connections[connection];
  for (uint32_t i = 0; i < rows.fields.size(); ++i) {
    const core::Field field = image_.fields[image_.connections[connection].fields.first + i];
    with_plane(
        planes + (rows.fields[i].offset - rows.fields_offset), rows.fields[i], [&]<class Code>(Code* codes) {
          for_each_row(connection, [&](const core::SegmentView& view, const core::Axon& row, uint64_t at) {
            view.for_each_stored(row, [&](uint32_t, core::Slot slot) {
              codes[at++] = static_cast<Code>(core::read_field(field, words, slot) >> field.shift);
            });
          });
        });
  }
}

void Arrangement::pack(uint32_t connection, const unsigned char* planes, uint64_t* words) const {
  const RowsPlan& rows = plan_.connections[connection];
  std::ranges::copy(image_.words(image_.connections[connection]), words);
  for (uint32_t i = 0; i < rows.fields.size(); ++i) {
    const core::Field field = image_.fields[image_.connections[connection].fields.first + i];
    with_plane(planes + (rows.fields[i].offset - rows.fields_offset), rows.fields[i], [&](const auto* codes) {
      for_each_row(connection, [&](const core::SegmentView& view, const core::Axon& row, uint64_t at) {
        view.for_each_stored(row, [&](uint32_t, core::Slot slot) {
          core::write_field(field, words, slot,
                            core::shl(static_cast<int>(codes[at++]), static_cast<int>(field.shift)));
        });
      });
    });
  }
}

SliceTables::SliceTables(const core::ImageView& image, const Plan& plan, const Slice& slice)
    : ports(image.groups.size()) {
  for (const ranvier_feed& feed : slice.feeds) {
    ports[feed.group] = {feed.values, core::rows_due(image.groups[feed.group].every, slice.steps_done),
                         feed.rows, nullptr};
  }
  for (const ranvier_tap& tap : slice.taps) {
    const auto group = std::ranges::upper_bound(image.groups, tap.variable, {},
                                                [](const core::Group& g) { return g.variables.end(); });
    const device::Tap general{plan.homes[tap.variable], tap.rows, tap.every, static_cast<int>(tap.as_bits)};
    if (group == image.groups.end()) {
      taps.push_back(general);
      continue;
    }
    unsigned*& raster = ports[group - image.groups.begin()].raster;
    if (tap.variable == group->spikes() && tap.as_bits != 0 && tap.every == 1 && raster == nullptr) {
      raster = reinterpret_cast<unsigned*>(tap.rows);
      rasters.emplace_back(tap.rows, slice.steps * core::row_words(image.variables[tap.variable], tap));
    } else {
      taps.insert(taps.begin() + group_taps++, general);
    }
  }
}

}  // namespace ranvier::kernels
