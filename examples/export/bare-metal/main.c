/* An exported network inside a program of one's own, which owns the loop, the memory and the sensors. */
#include "board.h"
#include "motion.h"

static motion_state state;
static motion_inputs inputs;
static motion_outputs outputs;

/* Stands in for real sensors: something passes from right to left, and reaches a sensor every second step. */
static void read_sensors(int step) {
  for (int i = 0; i < 8; ++i) inputs.sensors[i] = step == 2 * (7 - i);
}

int main(void) {
  if (motion_self_test(&state, &inputs, &outputs) != 0) {
    print("the self-test failed\n");
    return 1;
  }
  print("the self-test passed\n");

  motion_init(&state);
  for (int step = 0; step < 20; ++step) {
    read_sensors(step);
    if (motion_step(&state, &inputs, &outputs) != motion_OK) return 2;
    if (outputs.direction[0]) print("to the right\n");
    if (outputs.direction[1]) print("to the left\n");
  }
  return 0;
}
