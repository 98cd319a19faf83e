/* A network as count.c steps it. plain_loop.c and exported_net.c each give these functions. */
#include <stdint.h>

void net_start(void);
int32_t* net_input(void);
/* Returns 0 unless the step failed. */
int net_step(void);
const int32_t* net_output(void);
