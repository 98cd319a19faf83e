// Device code of the conv format. formats/row_storage.hpp explains for_row, for_rows and for_columns.
#pragma once

#include "core/kernel.hpp"
#include "device/target.hpp"

namespace ranvier::device {

// With `HasRuns`, the target's channels lie in neighbouring lanes, and a tap adds whole vectors of them.
template <bool HasRuns>
struct ConvRows {
  core::Kernel kernel;  // its target pitches count lanes
  int first_target;     // the logical index of lane 0

  // Calls visit(tap, target position). Without dilation, only one tap in a stride can hit.
  template <class Visit>
  static RANVIER_BODY void each_hit(const core::KernelAxis& axis, int source, Visit visit) {
    const int position = static_cast<unsigned>(source) / axis.source_pitch % axis.source_size + axis.padding;
    const int spacing = axis.dilation == 1 ? axis.stride : 1;
    for (int tap = position % spacing; tap < axis.taps; tap += spacing) {
      const int offset = position - tap * axis.dilation;
      if (offset < 0) return;
      if (offset % axis.stride == 0 && offset / axis.stride < axis.target_size)
        visit(tap, offset / axis.stride);
    }
  }

  void prefetch_rows(Tile /*tile*/, const auto& /*spikes*/, int /*k*/, int /*first_id*/) const {}

  template <class Members, class Body>
  RANVIER_BODY void for_row(const Members team, const Tile tile, int source, Body body) const {
    const int columns = kernel.columns();
    const int channel = source / kernel.source_pitch % kernel.source_channels;
    const int first_channel = channel / (kernel.source_channels / kernel.groups) * columns;
    const int origin = first_channel * kernel.target_pitch - first_target - tile.first;
    // The most that the second axis and the channels add to a lane, for skipping taps that miss the tile.
    const int reach =
        (kernel.y.target_size - 1) * kernel.y.target_pitch + (columns - 1) * kernel.target_pitch;
    each_hit(kernel.x, source, [&](int x_tap, int x) RANVIER_BODY {
      const int line = origin + x * kernel.x.target_pitch;
      if (line >= tile.count || line + reach < 0) return;
      each_hit(kernel.y, source, [&](int y_tap, int y) RANVIER_BODY {
        const int lane = line + y * kernel.y.target_pitch;
        const int pitch = kernel.target_pitch;
        const int first = lane < 0 ? (pitch - 1 - lane) / pitch : 0;
        const int count = min(columns, (tile.count - lane + pitch - 1) / pitch) - first;
        const U64 row = static_cast<U64>(channel * kernel.taps() + x_tap * kernel.y.taps + y_tap) * columns;
        const auto visit = [&](auto lanes, int k) RANVIER_BODY {
          const int i = lane + (first + k) * pitch;
          body(source, lane_numbers(lanes, tile.first + i), i, row + first + k);
        };
        if constexpr (!HasRuns) {
          team.each(count, [&](int k) RANVIER_BODY { visit(0, k); });
        } else if (count == columns) {
          team.each_vector(columns, visit);  // a constant count, so that the loop unrolls
        } else {
          team.each_vector(count, visit);
        }
      });
    });
  }

  [[nodiscard]] int ordinal(Tile /*tile*/, int /*source*/, U64 /*at*/) const { return 0; }

  template <class List, class Body>
  void for_rows(const Tile tile, const List& sources, Body body) const {
    parallel_for<4>(sources.count, 0, [&](int k, auto team) { for_row(team, tile, sources.id(k), body); });
  }

  // Traces each flagged target back to its sources.
  template <class Body>
  void for_columns(auto& /*w*/, const Tile tile, const int* source_flags, const int* tile_flags,
                   Body body) const {
    const auto origin = [](const core::KernelAxis& axis, int target, int tap) {
      return target / axis.target_pitch % axis.target_size * axis.stride + tap * axis.dilation - axis.padding;
    };
    const int channels = kernel.source_channels / kernel.groups;
    each_flagged(tile_flags, tile.count, [&](int i) {
      const int target = first_target + tile.first + i;
      const int column = target / kernel.target_pitch % kernel.target_channels;
      all_threads().each(channels * kernel.taps(), [&](int k) {
        const int channel = column / kernel.columns() * channels + k / kernel.taps(), tap = k % kernel.taps();
        const int x = origin(kernel.x, target, tap / kernel.y.taps),
                  y = origin(kernel.y, target, tap % kernel.y.taps);
        if (x < 0 || x >= kernel.x.source_size || y < 0 || y >= kernel.y.source_size) return;
        const int source =
            x * kernel.x.source_pitch + y * kernel.y.source_pitch + channel * kernel.source_pitch;
        if (source_flags != nullptr && source_flags[source] != 0) return;
        const U64 row = static_cast<U64>(channel) * kernel.taps() + tap;
        body(source, tile.first + i, i, row * kernel.columns() + column % kernel.columns());
      });
    });
  }

  // For a kernel pass. The target's tiles share the stored synapses out among them.
  template <class Body>
  void for_taps(const Tile tile, int tiles, Body body) const {
    const U64 size = static_cast<U64>(kernel.rows()) * kernel.columns();
    const U64 first = size * tile.index / tiles;
    all_threads().each(size * (tile.index + 1) / tiles - first,
                       [&](U64 k) { body(static_cast<int>(first + k), 0, 0, first + k); });
  }
};

}  // namespace ranvier::device
