// A shared kernel that does not learn, unpacked for the vector interpreter.
#pragma once

#include "targets/interpreter/vector/lane_program.hpp"

namespace ranvier::kernels {

// A spike adds whole rows of weights to sums that have their channels last. Those then move to the DA.
class UnpackedKernel {
 public:
  static bool suits(const core::ImageView& image, const core::Connection& connection);

  UnpackedKernel(LaneContext& context, const core::Connection& connection, const std::uint64_t* words);

  void unpack();
  void deliver(std::span<const std::uint32_t> spikes, const int* payloads, int* due);

 private:
  void add_rows(int source, int payload);

  const core::ImageView& image_;
  const core::Connection& connection_;
  const core::Kernel kernel_ = connection_.kernel;
  const std::uint64_t* words_;
  FieldPlanes fields_;
  LaneProgram weight_;
  std::vector<int> weights_;                 // [row][column]
  std::vector<int> sums_;                    // [group][x][y][column]
  std::array<std::vector<int>, 2> reached_;  // for each axis, by source position and tap: a target's, or -1
};

}  // namespace ranvier::kernels
