#include "compiler/key_declarations.hpp"

#include <ranvier/abi/sizes.h>

#include <algorithm>

#include "image/conversion.hpp"
#include "support/text.hpp"

namespace ranvier::compiler {
namespace {

// The analysis of overflow trusts a parameter's bounds, and a refusal of a write states them.
void set_bounds(core::Variable& variable, const Draft& draft, double least, double greatest) {
  const std::span first = variable.initial == core::none
                              ? std::span<const std::int32_t>(&variable.fill, 1)
                              : std::span(draft.initial).subspan(variable.initial, variable.words());
  const auto [low, high] = std::ranges::minmax(first);
  const bool holds = least >= INT32_MIN && least <= low && greatest >= high && greatest <= INT32_MAX;
  if (!holds)
    refuse("{} starts with {}..{}, and its bounds are {}..{}", quote(draft.view().name(variable.name)), low,
           high, least, greatest);
  variable.min = static_cast<std::int32_t>(least);
  variable.max = static_cast<std::int32_t>(greatest);
}

}  // namespace

core::Variable& KeyDeclarations::make_parameter(std::int32_t handle, Draft& draft,
                                                std::uint32_t first_variable) {
  const auto index = static_cast<std::uint32_t>(handle);
  if (!since(first_variable, draft.variables).contains(index) || forms.contains(index))
    refuse("each live key and each word needs a variable of its own");
  core::Variable& variable = draft.variables[index];
  const bool is_constant = variable.role == RANVIER_PARAMETER && variable.width == 1;
  if (!is_constant && variable.role != RANVIER_SCRATCH && variable.role != RANVIER_TABLE)
    refuse("the variable {} has a role that a live key cannot have", quote(draft.view().name(variable.name)));
  forms[index] = {variable.role, variable.name};
  variable.role = RANVIER_PARAMETER;
  return variable;
}

void KeyDeclarations::add_key(const ranvier_live_key& declared, Draft& draft, std::uint32_t first_variable) {
  if (!RANVIER_HAS_MEMBER(&declared, ranvier_live_key, greatest_ratio) || declared.name == nullptr)
    refuse("a live key's record is too short, or has no name");
  core::Variable& variable = make_parameter(declared.variable, draft, first_variable);
  if (variable.width != 1) refuse("the live key {} has several elements", quote(declared.name));
  if (draft.view().name(variable.name) != declared.name) variable.name = draft.add_text(declared.name);
  if (!variable.is_real()) set_bounds(variable, draft, declared.least, declared.greatest);
  const auto divisor = static_cast<std::uint32_t>(declared.divisor);
  if (divisor != core::none &&
      (!keys.contains(divisor) || variable.lanes != 1 || draft.variables[divisor].lanes != 1))
    refuse("the live key {} and its divisor must be single numbers, and the divisor must come first",
           quote(declared.name));
  keys[declared.variable] = {declared.least, declared.greatest,
                             declared.reason != nullptr ? declared.reason : "", divisor,
                             declared.greatest_ratio};
}

void KeyDeclarations::add_word(const ranvier_key_word& declared, Draft& draft, std::uint32_t first_variable) {
  if (!RANVIER_HAS_MEMBER(&declared, ranvier_key_word, conversion)) refuse("a word's record is too short");
  core::Variable& variable = make_parameter(declared.variable, draft, first_variable);
  const auto key = keys.find(declared.key);
  if (key == keys.end() || variable.is_real() || variable.side != draft.variables[key->first].side) {
    refuse("the word {} must hold integers, come after its key and have that key's lanes",
           quote(draft.view().name(variable.name)));
  }
  set_bounds(variable, draft, declared.min, declared.max);
  variable.name = {};
  const std::span steps(declared.conversion.steps, declared.conversion.count);
  key->second.words.push_back({static_cast<std::uint32_t>(declared.variable), {steps.begin(), steps.end()}});
}

void KeyDeclarations::append(const KeyDeclarations& object) {
  keys.insert(object.keys.begin(), object.keys.end());
  forms.insert(object.forms.begin(), object.forms.end());
  compiler::append(live_flags, object.live_flags);
}

LiveKeys KeyDeclarations::renumbered(std::span<const std::uint32_t> numbers) const {
  LiveKeys linked;
  for (const auto& [handle, form] : forms) linked.forms[numbers[handle]] = form;
  for (const auto& [handle, declared] : keys) {
    LiveKey& key = linked.keys[numbers[handle]] = declared;
    if (key.divisor != core::none) key.divisor = numbers[key.divisor];
    for (KeyWord& word : key.words) word.variable = numbers[word.variable];
  }
  return linked;
}

std::uint32_t convert_for_plugin(ranvier_conversion conversion, double x, std::uint32_t room,
                                 double* out) noexcept {
  try {
    std::vector<double> results;
    apply_conversion({conversion.steps, conversion.count}, x, results);
    std::copy_n(results.begin(), std::min(room, next_index(results)), out);
    return next_index(results);
  } catch (const std::bad_alloc&) {
    return 0;
  }
}

}  // namespace ranvier::compiler
