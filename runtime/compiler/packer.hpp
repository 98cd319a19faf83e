// Counts one connection's synapses on each core of its target, and then packs them in place.
#pragma once

#include "compiler/fan_in.hpp"
#include "compiler/wiring.hpp"

namespace ranvier::compiler {

class Packer {
 public:
  // Returns a packer for each wiring. `cores` are consecutive ranges of the target's neurons, and cover all
  // of them.
  static std::vector<Packer> count(std::span<const Wiring* const> wirings,
                                   const std::vector<core::Range>& cores, bool finds_fan_in = false);

  [[nodiscard]] const Wiring& wiring() const { return wiring_; }
  // A segment for each core. Axon and core numbers are relative to this connection and its target.
  [[nodiscard]] const std::vector<core::Segment>& segments() const { return segments_; }
  [[nodiscard]] std::uint64_t words() const { return segments_.back().first_word + segments_.back().words; }
  [[nodiscard]] std::uint64_t axons() const { return axons_; }

  // The most synapses that end in one target, if the rows are indexed and `count` was asked for it.
  [[nodiscard]] std::uint32_t fan_in() const { return fan_in_; }

  // Chunks write to disjoint memory, so they may be packed in parallel.
  void pack(std::uint32_t chunk, std::uint64_t* words, core::Axon* axons) const;

 private:
  struct Cursor {
    std::uint64_t word = 0;
    std::uint64_t axon = 0;
    std::uint64_t synapses = 0;

    friend bool operator==(const Cursor&, const Cursor&) = default;
  };

  Packer(const Wiring& wiring, std::vector<core::Range> cores);

  // Calls visit(core, first, count) for each slice of an indexed row whose targets lie on one core.
  template <class Visit>
  void for_each_core_slice(const WiredRow& row, Visit visit) const;
  void count_indexed(std::uint32_t chunk, FanIn* fan_in);
  void lay_out_segments();
  void pack_indexed(std::uint32_t chunk, std::uint64_t* words, core::Axon* axons) const;
  void pack_slice(const WiredRow& row, std::uint64_t first, std::uint64_t count, std::uint32_t first_neuron,
                  std::uint64_t* words) const;

  const Wiring& wiring_;
  std::vector<core::Range> cores_;
  std::vector<core::Segment> segments_;
  std::uint64_t axons_ = 0;
  std::uint32_t fan_in_ = 0;
  std::vector<Cursor> starts_;  // prefix sums as [chunk][core], with a last row of totals
};

}  // namespace ranvier::compiler
