// The vector interpreter's formats. Each has a file of its name, and is made with no fields unpacked yet.
#pragma once

#include "formats/fixed_weights.hpp"
#include "targets/interpreter/vector/synapses.hpp"

namespace ranvier::kernels {

std::unique_ptr<Synapses> make_fixed_rows(LaneContext& context, const core::Connection& connection,
                                          std::uint64_t* words, const FixedWeights& weights);
std::unique_ptr<Synapses> make_indexed_rows(LaneContext& context, const core::Connection& connection,
                                            std::uint64_t* words);
// Null unless the connection suits it.
std::unique_ptr<Synapses> make_bit_columns(LaneContext& context, const core::Connection& connection,
                                           std::uint64_t* words);
std::unique_ptr<Synapses> make_dense_rows(LaneContext& context, const core::Connection& connection,
                                          std::uint64_t* words, const std::optional<FixedWeights>& weights);
std::unique_ptr<Synapses> make_kernel_rows(LaneContext& context, const core::Connection& connection,
                                           std::uint64_t* words);
std::unique_ptr<Synapses> make_slot_rows(LaneContext& context, const core::Connection& connection,
                                         std::uint64_t* words);

// The instruction whose value a weight hook emits.
inline std::uint32_t emitted_value(Code hook) {
  return std::ranges::find(hook, RANVIER_OP_EMIT, &core::Instruction::op)->a;
}

// A plane with its memory.
class OwnedPlane : public Plane {
 public:
  OwnedPlane() = default;
  OwnedPlane(Plane plane, std::size_t synapses) : Plane(plane), memory_(width == 0 ? 0 : synapses * bytes()) {
    codes = memory_.data();
  }
  // For weights of so many bits with the sign, of which the lowest are 0.
  OwnedPlane(int bits, int zero_bits, std::size_t synapses)
      : OwnedPlane({.width = std::max(bits - zero_bits, 1), .shift = zero_bits}, synapses) {}
  OwnedPlane(OwnedPlane&&) = default;
  OwnedPlane& operator=(OwnedPlane&&) = default;

 private:
  PaddedVector<char> memory_;
};

}  // namespace ranvier::kernels
