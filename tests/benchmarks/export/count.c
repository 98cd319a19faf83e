/* Runs the plain loop and the exported network on the same rows, and prints the ticks that each takes. */
#include "board.h"
#include "exported.h"
#include "net.h"
#include "rows.h"

#define SYSTICK ((volatile uint32_t*)0xe000e010) /* control, reload and the value, which counts down */

static exported_state state;
static exported_inputs inputs;
static exported_outputs outputs;

static uint32_t ticks_since(uint32_t start) { return (start - SYSTICK[2]) & 0xffffff; }

static void print_number(uint32_t number) {
  static char text[] = "0000000000\n";
  for (int i = 9; i >= 0; --i, number /= 10) text[i] = (char)('0' + number % 10);
  print(text);
}

int main(void) {
  uint32_t plain = 0, exported = 0, hidden_spikes = 0, output_spikes = 0;
  SYSTICK[1] = 0xffffff;
  SYSTICK[0] = 5;
  exported_init(&state);
  for (int step = 0; step < STEPS; ++step) {
    for (int i = 0; i < NI; ++i) net_input()[i] = inputs.input[i] = rows[step * NI + i];
    uint32_t start = SYSTICK[2];
    net_step();
    plain += ticks_since(start);
    start = SYSTICK[2];
    const int status = exported_step(&state, &inputs, &outputs);
    exported += ticks_since(start);
    if (status != exported_OK) return 1;
    for (int i = 0; i < N1; ++i) hidden_spikes += net_hidden()[i];
    for (int i = 0; i < N2; ++i) {
      if (outputs.output[i] != net_output()[i]) return 2;
      output_spikes += outputs.output[i];
    }
  }
  print_number(plain);
  print_number(exported);
  print_number(hidden_spikes);
  print_number(output_spikes);
  return 0;
}
