// The SDK for operators. docs/reference/operators.md is its reference.
#pragma once

#include <ranvier/sdk/parameters.hpp>
#include <ranvier/sdk/plugin.hpp>
#include <ranvier/sdk/primitives.hpp>

namespace ranvier {
inline namespace sdk {

class Operator : public Model {
 public:
  // Checks the operands' shapes, and declares the buffers and the launches of a step.
  virtual void plan(const Plan& p) const = 0;

 private:
  void attach() final {}
  void lower() final { plan(Plan(request())); }
};

template <std::derived_from<Operator> T>
auto operation(const char* name, const char* doc = "") {
  return internal::registration<T>(RANVIER_OPERATOR, name, doc);
}

}  // namespace sdk
}  // namespace ranvier
