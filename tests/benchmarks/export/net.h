/* What plain_loop.c offers. */
#include <stdint.h>

void net_step(void);
int32_t* net_input(void);
int32_t* net_output(void);
int32_t* net_hidden(void);
