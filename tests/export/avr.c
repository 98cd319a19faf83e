/* Runs the self-test of the network `net` on an AVR, whose int has 16 bits, and prints the verdict. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/sleep.h>

#include "net.h"

static net_state state;
static net_inputs inputs;
static net_outputs outputs;

int main(void) {
  UCSR0B = 1 << TXEN0;
  for (const char* c = net_self_test(&state, &inputs, &outputs) == 0 ? "passed\n" : "failed\n"; *c != 0;
       ++c) {
    loop_until_bit_is_set(UCSR0A, UDRE0);
    UDR0 = *c;
  }
  cli();
  sleep_mode(); /* which ends the simulation */
}
