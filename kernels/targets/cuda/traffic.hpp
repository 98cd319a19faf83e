// Carries the input rows of slices to a GPU, and their records back.
#pragma once

#include <vector>

#include "targets/cuda/gpu.hpp"
#include "targets/engine.hpp"

namespace ranvier::kernels {

class Traffic {
 public:
  // Copies the feeds to room that the kernel can reach. Returns the slices with their feeds and taps there.
  std::span<const Slice> send(const core::ImageView& image, std::span<const Slice> slices);
  // Copies the records to the taps of the same slices.
  void receive(const core::ImageView& image, std::span<const Slice> slices);

  // Whether that room is the host's memory.
  [[nodiscard]] bool is_mapped() const { return is_mapped_; }

 private:
  // Up to here, the kernel reaches over the bus for feeds and probes sooner than copies could be started.
  static constexpr std::uint64_t most_mapped_bytes = 32768;

  GpuMemory on_gpu_;
  MappedMemory on_host_{most_mapped_bytes};
  bool is_mapped_ = false;
  // The many short arrays of a batch go through the host's room, in one transfer each way.
  bool is_joined_ = false;
  std::uint64_t feed_words_ = 0;  // the taps' words follow them
  std::uint64_t tap_words_ = 0;
  std::vector<ranvier_feed> feeds_;
  std::vector<ranvier_tap> taps_;
  std::vector<Slice> slices_;
};

}  // namespace ranvier::kernels
