// float32 for neuron and connection models. docs/reference/floats.md is its reference.
#pragma once

#include <ranvier/sdk/float_functions.hpp>
#include <ranvier/sdk/float_synapses.hpp>
#include <ranvier/sdk/float_variables.hpp>
#include <ranvier/sdk/integrators.hpp>
