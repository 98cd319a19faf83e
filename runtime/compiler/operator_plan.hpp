// An operator's plan: the buffers and kernel launches that its plugin declares.
#pragma once

#include <functional>
#include <memory>

#include "compiler/instance.hpp"
#include "image/operators.hpp"
#include "support/processor.hpp"

namespace ranvier::operators {

struct Buffer {
  Extents shape;
  std::uint32_t role = RANVIER_RESULT;
  bool holds_ints = false;
  std::string name = {};
  Words initial = {};
  Table table = {};
  bool is_read_only = false;
};

struct Launch {
  ranvier_geometry geometry;
  std::string module;
  std::string entry;
  std::string signature;
  std::vector<ranvier_value> arguments;
};

struct Repeat {
  core::Range launches;
  std::uint32_t times;
  std::int32_t gate;
};

// A cache of constant tables: returns the table for `key`, and calls `make` to fill a new table.
using TableSource = std::function<Table(const std::string& key, std::uint32_t count,
                                        const std::function<void(float*)>& make)>;

// The first buffers are the operands, and the next is the number of the step.
struct Plan {
  // Whether the image lists the buffer as a field, as it does named buffers and hidden state.
  [[nodiscard]] static bool is_field(const Buffer& buffer) {
    return !buffer.name.empty() || buffer.role != RANVIER_RESULT;
  }

  std::vector<Buffer> buffers;
  std::vector<const ranvier_module*> modules;
  std::vector<Launch> launches;
  std::vector<Repeat> repeats;
  OperatorNode::Emits emits = OperatorNode::Emits::nothing;
  std::map<std::string, Setting> keys;  // the keys that the user gave, with array files loaded
  std::vector<std::string> warnings;
};

// If `tables` is empty, constant tables are not filled, which is enough for checking shapes.
Plan make_plan(const ranvier_model& model, const compiler::Keys& keys, const Names& from,
               const std::vector<Extents>& operand_shapes, std::uint64_t seed, const TableSource& tables = {},
               bool is_for_gpu = false);

}  // namespace ranvier::operators
