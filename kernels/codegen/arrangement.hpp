// Converts between an image and the memory of a plan. SynMem goes through the codec, both ways.
#pragma once

#include "codegen/plan.hpp"
#include "engine.hpp"

namespace ranvier::kernels {

class Arrangement {
 public:
  Arrangement(const core::ImageView& image, const Plan& plan) : image_(image), plan_(plan) {}

  // Both are zeroed, and of the plan's sizes.
  void fill_state(std::int32_t* state) const;
  void fill_synapses(unsigned char* synapses) const;

  // `planes` is the part of the synapse memory that begins at the connection's fields_offset.
  void unpack(std::uint32_t connection, const std::uint64_t* words, unsigned char* planes) const;
  void pack(std::uint32_t connection, const unsigned char* planes, std::uint64_t* words) const;

 private:
  template <class Visit>
  void for_each_row(std::uint32_t index, Visit visit) const;
  void fill_indices(std::uint32_t index, unsigned char* synapses) const;

  const core::ImageView& image_;
  const Plan& plan_;
};

// A slice's feeds and taps, as generated code reads them. Their pointers must be the device's.
struct SliceTables {
  SliceTables(const core::ImageView& image, const Plan& plan, const Slice& slice);

  std::vector<device::Port> ports;
  std::vector<device::Tap> taps;
  int group_taps = 0;
  std::vector<std::span<std::int32_t>> rasters;  // to be zeroed
};

}  // namespace ranvier::kernels
