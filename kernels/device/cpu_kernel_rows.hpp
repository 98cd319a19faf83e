// KernelRows for one thread, which has no others to hide the taps that miss.
#pragma once

#include "core/kernel.hpp"
#include "device/cpu.hpp"

namespace ranvier::device {

struct CpuKernelRows {
  core::Kernel kernel;
  int first_target = 0;  // of a share

  // Calls visit(tap, target position). Without dilation, only one tap in a stride can hit.
  template <class Visit>
  static RANVIER_LANEWISE void each_hit(const core::KernelAxis& axis, int source, Visit visit) {
    const int position = static_cast<unsigned>(source) / axis.source_pitch % axis.source_size + axis.padding;
    const int spacing = axis.dilation == 1 ? axis.stride : 1;
    for (int tap = position % spacing; tap < axis.taps; tap += spacing) {
      const int offset = position - tap * axis.dilation;
      if (offset < 0) return;
      if (offset % axis.stride == 0 && offset / axis.stride < axis.target_size)
        visit(tap, offset / axis.stride);
    }
  }

  template <class Body>
  void along(Team /*team*/, const Tile tile, int source, Body body) const {
    const int columns = kernel.columns();
    const bool is_whole = tile.count == kernel.x.target_size * kernel.y.target_size * kernel.target_channels;
    const int channel = source / kernel.source_pitch % kernel.source_channels;
    const int first_channel = channel / (kernel.source_channels / kernel.groups) * columns;
    each_hit(kernel.x, source, [&](int x_tap, int x) RANVIER_BODY {
      each_hit(kernel.y, source, [&](int y_tap, int y) RANVIER_BODY {
        const int first = x * kernel.x.target_pitch + y * kernel.y.target_pitch +
                          first_channel * kernel.target_pitch - first_target;
        const U64 row = static_cast<U64>(channel * kernel.taps() + x_tap * kernel.y.taps + y_tap) * columns;
        for (int column = 0; column < columns; ++column) {
          const int target = first + column * kernel.target_pitch;
          if (is_whole || (target >= tile.first && target < tile.first + tile.count)) {
            body(source, target, target - tile.first, row + column);
          }
        }
      });
    });
  }
};

}  // namespace ranvier::device
