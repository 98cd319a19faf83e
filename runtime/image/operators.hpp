// The part of a network that runs on the host: real inputs and operators. An image holds their keys with
// every array in place, and the fields that their plugins gave when it was compiled.
#pragma once

#include <ranvier/abi/operator.h>

#include <ranvier/network.hpp>

#include "core/image_view.hpp"

namespace ranvier {

struct OperatorField {
  [[nodiscard]] std::uint32_t size() const { return variable.lanes; }
  [[nodiscard]] bool is_state() const { return role != RANVIER_RESULT; }

  std::string name;  // empty for state that users do not see
  Extents shape;
  std::uint32_t role = RANVIER_RESULT;
  core::Variable variable = {};  // so that probes can treat it as they do a population's
};

struct OperatorNode {
  enum class Emits : std::uint8_t { nothing, binary, graded };

  [[nodiscard]] bool is_input() const { return op.empty(); }

  std::string name;
  std::string op = {};
  std::uint32_t every = 1;  // of an input
  Names from = {};
  std::map<std::string, Setting> keys = {};
  Emits emits = Emits::nothing;  // through an input of the same name among the image's groups
  core::Range fields = {};
};

struct OperatorGraph {
  // Refuses what is malformed.
  static OperatorGraph decode(const core::ImageView& image);
  [[nodiscard]] std::string encode() const;

  // Refuses a shape past the limits.
  void add_field(std::string name, Extents shape, std::uint32_t role);
  [[nodiscard]] const OperatorNode* find(std::string_view name) const;
  // A field's number among all the operators' fields, or core::none.
  [[nodiscard]] std::uint32_t find_field(const OperatorNode& node, std::string_view name) const;
  [[nodiscard]] bool has_state() const;
  // A checkpoint has the words of every field.
  [[nodiscard]] std::uint64_t state_bytes() const;

  std::uint64_t seed = 0;
  std::vector<OperatorNode> nodes;  // each after its operands
  std::vector<OperatorField> fields;
};

constexpr std::uint32_t max_operators = 4096;
constexpr std::uint32_t max_buffer_size = 1U << 28;
// Refuses an empty shape, and one past the limits.
std::uint32_t buffer_size(const Extents& shape);

}  // namespace ranvier
