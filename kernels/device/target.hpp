// The primitives of the target. The emitter puts the target's own header in this file's place; the CPU's
// stands here so that tools can check the code that all targets share.
#pragma once

#include "device/cpu.hpp"
