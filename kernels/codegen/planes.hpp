// Converts between SynMem and the planes of a connection outside the fabric, through the codec both ways.
#pragma once

#include "codegen/memory.hpp"
#include "codegen/plan.hpp"

namespace ranvier::kernels {

class Planes {
 public:
  Planes(const ShardView& image, const Plan& plan, std::uint32_t connection, Memory& memory);

  void write(const std::uint64_t* words);
  // Changes the fields in a copy of these words of the image. It fetches only the rows that they hold.
  void read(std::uint64_t first, std::span<std::uint64_t> words) const;

 private:
  // Some rows of some segments, which are counted from the connection's first.
  struct Patch {
    core::Range segments;
    core::Range sources;
  };

  [[nodiscard]] Patch whole() const;
  [[nodiscard]] Patch patch_of(std::uint64_t first_word, std::uint64_t end_word) const;
  [[nodiscard]] Window window_of(const Patch& patch, const Plane& plane) const;
  template <class Visit>
  void for_each_synapse(const Patch& patch, Visit visit) const;
  void fill_indices();
  void order_by_target();
  template <class Code>
  void get_codes(const Plane& plane, const Window& window, std::vector<Code>& codes) const;
  template <class Index>
  void fill_columns(const std::vector<std::uint32_t>& pieces, const std::vector<Index>& targets);

  const ShardView& image_;
  const core::Connection& connection_;
  const RowsPlan& rows_;
  const device::Tiling& tiling_;
  Memory& memory_;
  std::span<const core::Segment> segments_;
  std::uint32_t sources_;              // or the rows of a kernel
  std::vector<std::uint32_t> starts_;  // of each source's synapses, unless they are dense
  std::vector<std::uint32_t> order_;   // where each of those lies in the planes, if they are by target
};

}  // namespace ranvier::kernels
