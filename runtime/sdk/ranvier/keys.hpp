// Keys for each neuron, and live keys in their own units. docs/reference/keys.md is their reference.
#pragma once

#include <ranvier/sdk/live_keys.hpp>
#include <ranvier/sdk/neuron_keys.hpp>
