// Reads eight sensors on the pins 2 to 9, and lights the LED after something has passed them to the right.
#include <motion.h>

const int first_pin = 2;
const int sensors = 8;
const unsigned long step_ms = 20;

motion_state state;
motion_inputs inputs;
motion_outputs outputs;
bool was_active[sensors];

void setup() {
  Serial.begin(115200);
  pinMode(LED_BUILTIN, OUTPUT);
  for (int i = 0; i < sensors; ++i) pinMode(first_pin + i, INPUT_PULLUP);
  Serial.println(motion_self_test(&state, &inputs, &outputs) == 0 ? "the self-test passed" : "the self-test failed");
  motion_init(&state);
}

void loop() {
  for (int i = 0; i < sensors; ++i) {
    const bool is_active = digitalRead(first_pin + i) == LOW;
    inputs.sensors[i] = is_active && !was_active[i];
    was_active[i] = is_active;
  }
  if (motion_step(&state, &inputs, &outputs) != motion_OK) {
    motion_init(&state);
  } else if (outputs.direction[0] || outputs.direction[1]) {
    digitalWrite(LED_BUILTIN, outputs.direction[0] ? HIGH : LOW);
    Serial.println(outputs.direction[0] ? "to the right" : "to the left");
  }
  delay(step_ms);
}
