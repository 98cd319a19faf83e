/* The C that `ranvier export` wrote, behind net.h. */
#include "exported.h"
#include "net.h"

static exported_state state;
static exported_inputs inputs;
static exported_outputs outputs;

void net_start(void) { exported_init(&state); }
int32_t* net_input(void) { return inputs.input; }
int net_step(void) { return exported_step(&state, &inputs, &outputs) != exported_OK; }
const int32_t* net_output(void) { return outputs.output; }
