// Runs one program over a block of lanes. This is the definition of what microcode does.
#pragma once

#include <array>

#include "core/budget.hpp"
#include "core/codec.hpp"
#include "core/requests.hpp"

namespace ranvier::reference {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;

// A microcontroller trades speed for the interpreter's memory, which is this many words an instruction.
constexpr uint32_t lane_count = sizeof(void*) == 8 ? 64 : core::embedded_lanes;

template <class T>
using Lanes = std::array<T, lane_count>;

// The neurons, sources or synapses that a program runs on. What a hook does not have stays 0.
struct Block {
  uint32_t count = 0;
  Lanes<int32_t> source{};
  Lanes<int32_t> target{};
  Lanes<int32_t> ordinal{};  // among the synapses of one pair, or the slots of one target
  Lanes<int32_t> tap{};      // in a shared kernel, the number of the stored synapse
  Lanes<core::Slot> slot{};
  Lanes<int32_t> sum{};  // what a finish hook takes
  Lanes<int32_t> result{};
};

struct Invocation {
  core::Range code;
  uint32_t hook = RANVIER_UPDATE;
  uint64_t stream = 0;
  uint64_t step = 0;
  const core::Connection* connection = nullptr;
  int32_t iter = 0;
  uint32_t first_target = 0;  // the logical index of neuron or target 0
};

// Is told of each program that has run. Instruction i gave lane l values[i * lane_count + l].
struct Observer {
  void (*tell)(void* context, const Invocation& call, const Block& block, const int32_t* values) = nullptr;
  void* context = nullptr;
};

class Interpreter {
 public:
  // `values` has lane_count words for each instruction of the longest program.
  Interpreter(const core::ImageView& image, int32_t* state, uint64_t* synmem, int32_t* values)
      : image_(image), state_(state), synmem_(synmem), values_(values) {}

  void run(const Invocation& call, Block& block);

  Observer observer;
  ranvier_overflow overflow{};  // the first since this was cleared

 private:
  [[nodiscard]] int32_t* value(uint32_t instruction) const {
    return values_ + std::size_t{instruction} * lane_count;
  }
  void check(const core::Instruction& instruction, const Invocation& call, const Block& block,
             int32_t first_target);
  void access_variable(const core::Instruction& instruction, const Invocation& call, const Block& block,
                       int32_t* out) const;
  void access_field(const core::Instruction& instruction, const Invocation& call, const Block& block,
                    int32_t* out) const;

  const core::ImageView& image_;
  int32_t* state_;
  uint64_t* synmem_;
  int32_t* values_;
};

}  // namespace ranvier::reference
