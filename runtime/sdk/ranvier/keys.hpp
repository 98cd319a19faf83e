// Keys for each neuron.
#pragma once

#include <ranvier/sdk/neuron_keys.hpp>
