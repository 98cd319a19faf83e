/* Steps a network through the rows. Prints each step's output spikes, and then the ticks that all steps took.
 */
#include "board.h"
#include "net.h"
#include "rows.h"
#include "sizes.h"

#define SYSTICK ((volatile uint32_t*)0xe000e010) /* control, reload and the value, which counts down */

static void print_number(uint32_t number) {
  static char text[] = "0000000000\n";
  for (int i = 9; i >= 0; --i, number /= 10) text[i] = (char)('0' + number % 10);
  print(text);
}

int main(void) {
  uint32_t ticks = 0;
  SYSTICK[1] = 0xffffff;
  SYSTICK[0] = 5;
  net_start();
  for (int step = 0; step < STEPS; ++step) {
    for (int i = 0; i < INPUTS; ++i) net_input()[i] = rows[step * INPUTS + i];
    const uint32_t start = SYSTICK[2];
    if (net_step() != 0) return 1;
    ticks += (start - SYSTICK[2]) & 0xffffff;
    for (int i = 0; i < OUTPUTS; ++i) print_number((uint32_t)net_output()[i]);
  }
  print_number(ticks);
  return 0;
}
