#include <ranvier/abi/plugin.h>

extern "C" __attribute__((visibility("default")))
const ranvier_plugin ranvier_plugin_entry{RANVIER_PLUGIN_ABI + 98, sizeof(ranvier_plugin), nullptr};
