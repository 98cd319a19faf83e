// A program of microcode, simplified with what is known of the arrays that it reads.
#pragma once

#include <array>

#include "targets/c/network.hpp"

namespace ranvier::kernels::c {

// An instruction whose operands are earlier nodes. These opcodes differ from the image's:
//   LOAD, STORE  `imm` is an array, which may be a field. Their last operand is an element that exists
//   CHECK_RANGE  an overflow if a or b is not 0. No later node runs then
//   CHECK_EXACT  1 if the opcode `imm` wraps on a and b
struct Node {
  [[nodiscard]] bool is_number() const { return op == RANVIER_OP_CONST; }

  int op = RANVIER_OP_CONST;
  std::vector<uint32_t> operands = {};
  int32_t imm = 0;
  Interval range = {};  // of its value. For a store or a reduction, of the value that it takes
  bool fits = false;    // its exact result needs no wrapping or saturating
};

struct Formula {
  [[nodiscard]] Interval emitted() const { return result == none ? Interval{0, 0} : nodes[result].range; }

  std::vector<Node> nodes;
  uint32_t result = none;  // what it emits. An update stores that itself
};

// Where a program runs.
struct Site {
  uint32_t hook = RANVIER_UPDATE;
  uint32_t group = none;  // of an update
  uint32_t connection = none;
};

Site site_of(const core::ImageView& image, const Stage& stage);
Formula simplify(const Network& network, std::span<const core::Instruction> code, Site site);
inline Formula simplify(const Network& network, const Stage& stage) {
  return simplify(network, core::slice(network.image.code, stage.code), site_of(network.image, stage));
}
// The formula that emits one of a connection's fields.
Formula field_formula(const Network& network, uint32_t connection, uint32_t field);

// How many nodes that matter use each node. The result, a check and a store that changes its array count as
// used.
std::vector<uint32_t> count_uses(const Network& network, const Formula& formula);

}  // namespace ranvier::kernels::c
