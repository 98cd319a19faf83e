// Addressing of a shared kernel. Generated code embeds this file, so it includes nothing.
#pragma once

namespace ranvier::core {

// These two mirror ranvier_kernel_axis and ranvier_kernel, where the members are explained.
struct KernelAxis {
  int source_size, target_size, taps, stride, padding, dilation, source_pitch, target_pitch;
};

struct Kernel {
  KernelAxis x, y;
  int source_channels, target_channels, source_pitch, target_pitch, groups, reserved;

  [[nodiscard]] constexpr int taps() const { return x.taps * y.taps; }
  [[nodiscard]] constexpr int rows() const { return source_channels * taps(); }
  [[nodiscard]] constexpr int columns() const { return target_channels / groups; }
};

// Column k of kernel row `row` reaches neuron first_target + k * target_pitch.
struct Reach {
  int row;  // negative if the tap misses every target
  int first_target;
};

constexpr int reached_position(const KernelAxis& axis, int source, int tap) {
  const int offset = source / axis.source_pitch % axis.source_size + axis.padding - tap * axis.dilation;
  const bool hits = offset >= 0 && offset % axis.stride == 0 && offset / axis.stride < axis.target_size;
  return hits ? offset / axis.stride : -1;
}

constexpr Reach reach(const Kernel& kernel, int source, int tap) {
  const int x = reached_position(kernel.x, source, tap / kernel.y.taps);
  const int y = reached_position(kernel.y, source, tap % kernel.y.taps);
  if (x < 0 || y < 0) return {-1, 0};
  const int channel = source / kernel.source_pitch % kernel.source_channels;
  const int first_channel = channel / (kernel.source_channels / kernel.groups) * kernel.columns();
  return {channel * kernel.taps() + tap,
          x * kernel.x.target_pitch + y * kernel.y.target_pitch + first_channel * kernel.target_pitch};
}

}  // namespace ranvier::core
