// Takes the live keys that a model declares through <ranvier/abi/live_keys.h>.
#pragma once

#include "compiler/draft.hpp"
#include "image/live_keys.hpp"

namespace ranvier::compiler {

// The live keys of one object or of a whole network, by the variables' handles.
struct KeyDeclarations : LiveKeys {
  // These two turn the variable into a parameter. The object's variables begin at `first_variable`.
  void add_key(const ranvier_live_key& declared, Draft& draft, std::uint32_t first_variable);
  void add_word(const ranvier_key_word& declared, Draft& draft, std::uint32_t first_variable);

  void append(const KeyDeclarations& object);
  // `numbers` has the number in the image of each handle.
  [[nodiscard]] LiveKeys renumbered(std::span<const std::uint32_t> numbers) const;

  std::vector<std::uint32_t> live_flags;

 private:
  core::Variable& make_parameter(std::int32_t handle, Draft& draft, std::uint32_t first_variable);
};

std::uint32_t convert_for_plugin(ranvier_conversion conversion, double x, std::uint32_t room,
                                 double* out) noexcept;

}  // namespace ranvier::compiler
