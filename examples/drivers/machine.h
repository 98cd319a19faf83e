/* The example's engine: a plain interpreter of images, one lane at a time. A real driver would talk to its
 * hardware in place of this. It assumes that signed integers convert and shift as two's complement. */
#ifndef TINY_MACHINE_H
#define TINY_MACHINE_H

#include <ranvier/abi/driver.h>
#include <ranvier/abi/image_helpers.h>

typedef struct machine {
  ranvier_sections image;
  uint64_t step; /* the step that is running; between steps, the number that are done */
  int32_t* state;
  uint64_t* synmem; /* a copy of the image's, since synapses learn */
  ranvier_overflow overflow;
  /* Working memory. */
  int32_t* values; /* one for each instruction of a program */
  int32_t* sums;   /* [delay][target] of one connection, on their way to its finish hook */
  uint64_t* ranks; /* one for each neuron of a top-k's block */
} machine;

/* The neuron, source, target or synapse that a program runs on. What its hook does not have is 0. */
typedef struct lane {
  uint32_t hook;
  uint64_t stream;
  const ranvier_image_connection* connection;
  uint32_t source;
  uint32_t target;
  uint32_t ordinal;
  uint32_t iter;
  ranvier_place synapse;
  int32_t sum; /* what a finish hook takes */
} lane;

/* Starts the image before step 1, or from its checkpoint. Returns 0 if there is not enough memory. In either
 * case machine_free must follow. */
int machine_start(machine* m, const ranvier_sections* image);
void machine_free(machine* m);
/* Runs the next step. Each input emits what its first variable holds. */
void machine_step(machine* m);
/* Runs a program on one lane, and returns what it emits, or 0. */
int32_t run_program(machine* m, ranvier_range code, const lane* at);

static inline int32_t* values_of(const machine* m, uint32_t variable) {
  return m->state + m->image.variables[variable].offset;
}

static inline uint64_t* words_of(const machine* m, const ranvier_image_connection* connection) {
  return m->synmem + connection->first_word;
}

static inline int32_t wrap(int64_t exact) { return (int32_t)(uint32_t)(uint64_t)exact; }

#endif
