// Interprets microcode on blocks of hundreds of lanes, with a vector loop for each instruction.
#pragma once

#include <vector>

#include "core/requests.hpp"
#include "ir/microcode.hpp"

namespace ranvier::kernels {

// A loop may read this many words past its last lane, so arrays have that much to spare.
constexpr int vector_lanes = 16;
constexpr int most_block_lanes = 1024;

// The numbers of a block's sources, targets or synapses: those of the list, or else first + stride * lane.
struct LaneAxis {
  std::uint32_t first = 0;
  std::uint32_t stride = 0;  // 0 or 1
  const std::uint32_t* list = nullptr;

  std::uint32_t operator[](int lane) const { return list != nullptr ? list[lane] : first + stride * lane; }
};

struct LaneBlock {
  int count = 0;
  LaneAxis source = {}, target = {}, synapse = {}, ordinal = {};
  const int* sums = nullptr;  // what a finish hook takes
};

// What the programs of one engine share. They run one at a time.
struct LaneContext {
  const core::ImageView& image;
  int* state;
  std::uint64_t step = 0;
  ranvier_overflow overflow{};  // the first since this was cleared
  std::vector<int> words = {};
  std::vector<const int*> values = {};  // of each instruction of the running program
};

// A connection's fields, each unpacked to a word for every synapse. That of a field without bits is empty.
struct FieldPlanes {
  std::span<const core::Field> fields;
  std::vector<std::vector<int>> planes;
};

class LaneProgram {
 public:
  // A program that covers all of so many lanes whenever it runs gives their number, and so keeps its draws.
  LaneProgram(LaneContext& context, core::Range code, std::uint32_t hook, std::uint64_t stream,
              std::uint32_t all_lanes = 0, FieldPlanes* fields = nullptr);

  [[nodiscard]] int block_lanes() const { return block_lanes_; }
  // Computes what all lanes have in common. It lasts until another program begins.
  void begin(int iter = 0, bool checks = true);
  // Returns what the lanes emit, or null if the program has no EMIT.
  const int* run(const LaneBlock& block);

 private:
  struct Operation {
    core::Instruction instruction;
    std::uint32_t index;
    int place = 0;               // of its values, in the context's words
    bool is_view = false;        // a load whose values may stay where they are
    bool serves_checks = false;  // and nothing else
    int first_draw = -1;         // in `draws_`
  };

  void place_values(const std::vector<std::uint32_t>& last_use);
  void execute(const Operation& operation, const LaneBlock& block);
  template <class Function>
  void apply(const core::Instruction& instruction, int count, int* out, Function function) const;
  void compute(const core::Instruction& instruction, int count, int* out) const;
  void access_variable(const Operation& operation, const LaneBlock& block, int* out);
  void access_field(const Operation& operation, const LaneBlock& block, int* out);
  void load(const Operation& operation, const int* array, LaneAxis axis, int count, int* out);
  void draw(const Operation& operation, const LaneBlock& block, int* out);
  void check(const core::Instruction& instruction, const LaneBlock& block);
  // The values of an instruction with a word for each lane, in a spare row if it is uniform.
  const int* spread(std::uint32_t value, int count, int spare) const;
  [[nodiscard]] int* spare_row(int spare) const { return words_ + spare * block_lanes_; }

  LaneContext& context_;
  Code code_;
  std::uint32_t hook_;
  std::uint64_t stream_;
  std::uint32_t all_lanes_;
  FieldPlanes* fields_;
  std::vector<int> strides_;  // by instruction, from one vector to the next: 0 if it is uniform
  std::vector<Operation> uniform_;
  std::vector<Operation> varying_;
  std::uint32_t emitted_ = core::none;
  int block_lanes_ = most_block_lanes;
  int* words_ = nullptr;
  int iter_ = 0;
  bool checks_ = true;
  std::vector<int> draws_;                                  // [draw][step of four][lane]
  std::pair<std::uint64_t, int> drawn_for_{UINT64_MAX, 0};  // the steps' quarter, and the iteration
  bool has_draws_ = false;
};

}  // namespace ranvier::kernels
