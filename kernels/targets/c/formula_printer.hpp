// Prints a formula as the C statements of one lane. No operand value can make them undefined, whatever the
// size of an int.
#pragma once

#include "targets/c/formula.hpp"
#include "targets/c/routine.hpp"

namespace ranvier::kernels::c {

// The uint32_t variables that say which lane it is. What a hook lacks is 0.
struct Lane {
  string source = "0";
  string target = "0";
  string synapse = "0";
  string ordinal = "0";
  string iter = "0";
};

struct Statements {
  string text;
  string result;  // an identifier or a number; empty if nothing is emitted
};

// A finish hook takes the variable `sum`.
Statements print_formula(Routine& routine, const Formula& formula, Site site, const Lane& lane);

}  // namespace ranvier::kernels::c
