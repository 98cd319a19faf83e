/* The order of a step, as the manual's page "The image format" defines it. */
#include "machine.h"

#include <stdlib.h>

typedef ranvier_image_connection connection;

static uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

/* A connection without a delay field has the constant delay 0. */
static const ranvier_image_field* delay_field(const machine* m, const connection* c) {
  static const ranvier_image_field no_delay = {0};
  return c->delay_field == RANVIER_NONE ? &no_delay : &m->image.fields[c->fields.first + c->delay_field];
}

static void restore_checkpoint(machine* m) {
  const uint64_t* next = m->image.saved_state;
  const uint64_t* end = next + m->image.saved_state_words;
  if (next == end) return;
  m->step = *next++;
  while (next != end) {
    ranvier_piece piece;
    memcpy(&piece, next, sizeof piece);
    next += sizeof piece / 8;
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      memcpy(values_of(m, piece.index), next, 4 * piece.count);
      next += (piece.count + 1) / 2;
    } else {
      memcpy(words_of(m, &m->image.connections[piece.index]), next, 8 * piece.count);
      next += piece.count;
    }
  }
}

int machine_start(machine* m, const ranvier_sections* image) {
  *m = (machine){.image = *image};
  uint64_t most_neurons = 0;
  uint64_t most_sums = 0;
  for (uint32_t i = 0; i < image->group_count; ++i)
    most_neurons = larger(most_neurons, image->groups[i].size);
  for (const connection* c = image->connections; c != image->connections + image->connection_count; ++c) {
    const uint64_t delays = (uint64_t)delay_field(m, c)->max + 1;
    if (c->finish.count != 0) most_sums = larger(most_sums, delays * image->groups[c->target].size);
  }
  /* One more than is needed, since calloc may return null for none. */
  m->state = calloc(ranvier_state_words(image) + 1, sizeof *m->state);
  m->synmem = calloc(image->synmem_words + 1, sizeof *m->synmem);
  m->values = calloc(image->instruction_count + 1, sizeof *m->values);
  m->sums = calloc(most_sums + 1, sizeof *m->sums);
  m->ranks = calloc(most_neurons + 1, sizeof *m->ranks);
  if (!m->state || !m->synmem || !m->values || !m->sums || !m->ranks) return 0;

  memcpy(m->synmem, image->synmem, 8 * image->synmem_words);
  for (uint32_t i = 0; i < image->variable_count; ++i)
    ranvier_initial_values(image, &image->variables[i], values_of(m, i));
  restore_checkpoint(m);
  return 1;
}

void machine_free(machine* m) {
  free(m->state);
  free(m->synmem);
  free(m->values);
  free(m->sums);
  free(m->ranks);
  *m = (machine){0};
}

/* Populations */

/* Orders the neurons of a top-k by key and then by index. Larger is better, and 0 takes no part. */
static uint64_t rank_of(int32_t key, int32_t mask, uint32_t index, uint32_t op) {
  const uint32_t tie_break = op == RANVIER_OP_TOP_LAST ? index + 1 : UINT32_MAX - index;
  return mask == 0 ? 0 : (uint64_t)((uint32_t)key ^ 0x80000000u) << 32 | tie_break;
}

static int by_falling_rank(const void* a, const void* b) {
  const uint64_t first = *(const uint64_t*)a;
  const uint64_t second = *(const uint64_t*)b;
  return (first < second) - (first > second);
}

static void combine_block(machine* m, const ranvier_image_collective* how, uint32_t first) {
  const int32_t* keys = values_of(m, how->key) + first;
  int32_t* results = values_of(m, how->result) + first;
  if (how->mask != RANVIER_NONE) {
    const int32_t* masks = values_of(m, how->mask) + first;
    for (uint32_t i = 0; i < how->block; ++i) m->ranks[i] = rank_of(keys[i], masks[i], i, how->op);
    qsort(m->ranks, how->block, sizeof *m->ranks, by_falling_rank);
    const uint64_t least = larger(m->ranks[how->k - 1], 1);
    for (uint32_t i = 0; i < how->block; ++i) results[i] = rank_of(keys[i], masks[i], i, how->op) >= least;
    return;
  }
  int32_t total = keys[0];
  for (uint32_t i = 1; i < how->block; ++i) {
    if (how->op == RANVIER_OP_BLOCK_SUM) total = wrap((int64_t)total + keys[i]);
    if (how->op == RANVIER_OP_BLOCK_MIN && keys[i] < total) total = keys[i];
    if (how->op == RANVIER_OP_BLOCK_MAX && keys[i] > total) total = keys[i];
  }
  for (uint32_t i = 0; i < how->block; ++i) results[i] = total;
}

static void update(machine* m, const ranvier_image_group* group) {
  int32_t* spikes = values_of(m, group->variables.first);
  for (uint32_t p = 0; p < group->phases.count; ++p) {
    const ranvier_image_phase* phase = &m->image.phases[group->phases.first + p];
    for (lane at = {.hook = RANVIER_UPDATE, .stream = group->stream}; at.target < group->size; ++at.target) {
      const int32_t payload = run_program(m, phase->code, &at);
      if (p + 1 == group->phases.count) spikes[at.target] = group->graded ? payload : payload != 0;
    }
    for (uint32_t i = 0; i < phase->collectives.count; ++i) {
      const ranvier_image_collective* how = &m->image.collectives[phase->collectives.first + i];
      for (uint32_t first = 0; first < group->size; first += how->block) combine_block(m, how, first);
    }
  }
}

/* Delivery */

/* The word of a DA's ring that the target takes in step + 1 + delay. */
static int32_t* ring_word(const machine* m, uint32_t accumulator, uint32_t target, int32_t delay) {
  const ranvier_image_variable* ring = &m->image.variables[accumulator];
  return values_of(m, accumulator) + (m->step + 1 + (uint32_t)delay) % ring->width * ring->lanes + target;
}

/* Adds to a sum. What its 32 bits lose is counted `factor` times in the DA's carries, if it has any. */
static void add_term(machine* m, const connection* c, uint32_t target, int32_t delay, int32_t* sum,
                     int64_t term, int32_t factor) {
  const uint32_t carries = ranvier_carries_of(&m->image, c->accumulator);
  if (carries != RANVIER_NONE) {
    int32_t* count = ring_word(m, carries, target, delay);
    *count = wrap(*count + (int64_t)ranvier_carry(*sum, term) * factor);
  }
  *sum = wrap(*sum + term);
}

static void add_to_da(machine* m, const connection* c, uint32_t target, int32_t delay, int64_t term) {
  add_term(m, c, target, delay, ring_word(m, c->accumulator, target, delay), term, 1);
}

static int32_t* unfinished_sum(const machine* m, const connection* c, uint32_t target, int32_t delay) {
  return m->sums + (uint64_t)delay * m->image.groups[c->target].size + target;
}

static void pass_spike(machine* m, const lane* at, int32_t payload) {
  const connection* c = at->connection;
  const int32_t delay = ranvier_read_field(delay_field(m, c), words_of(m, c), at->synapse);
  const int64_t term = (int64_t)run_program(m, c->weight, at) * (c->graded ? payload : 1);
  if (c->finish.count == 0) {
    add_to_da(m, c, at->target, delay, term);
  } else {
    int32_t* sum = unfinished_sum(m, c, at->target, delay);
    add_term(m, c, at->target, delay, sum, term, ranvier_finish_carry_factor(c));
  }
}

/* Every core has the same copy of a kernel, so the first segment serves all targets. */
static void deliver_by_kernel(machine* m, lane at, int32_t payload) {
  const connection* c = at.connection;
  for (int32_t tap = 0; tap < c->kernel.x.taps * c->kernel.y.taps; ++tap) {
    const uint32_t index = ranvier_kernel_reach(&c->kernel, at.source, tap, &at.target);
    if (index == RANVIER_NONE) continue;
    const ranvier_image_axon row =
        ranvier_segment_row(&m->image, c, &m->image.segments[c->segments.first], index);
    for (uint32_t i = 0; i < row.synapses; ++i, at.target += (uint32_t)c->kernel.target_pitch) {
      at.synapse = ranvier_synapse_place(c, &row, i);
      pass_spike(m, &at, payload);
    }
  }
}

static void deliver_by_rows(machine* m, lane at, int32_t payload) {
  const connection* c = at.connection;
  for (uint32_t s = 0; s < c->segments.count; ++s) {
    const ranvier_image_segment* segment = &m->image.segments[c->segments.first + s];
    const uint32_t index = ranvier_find_row(&m->image, c, segment, at.source);
    if (index == RANVIER_NONE) continue;
    const ranvier_image_axon row = ranvier_segment_row(&m->image, c, segment, index);
    for (uint32_t i = 0; i < row.synapses; ++i) {
      at.target = ranvier_synapse_target(&m->image, c, segment, &row, i);
      at.synapse = ranvier_synapse_place(c, &row, i);
      pass_spike(m, &at, payload);
    }
  }
}

static void finish(machine* m, const connection* c) {
  const ranvier_image_field* delays = delay_field(m, c);
  for (int32_t delay = delays->min; delay <= delays->max; ++delay) {
    for (lane at = {.hook = RANVIER_FINISH, .connection = c}; at.target < m->image.groups[c->target].size;
         ++at.target) {
      int32_t* sum = unfinished_sum(m, c, at.target, delay);
      at.sum = *sum;
      *sum = 0;
      if (at.sum != 0) add_to_da(m, c, at.target, delay, run_program(m, c->finish, &at));
    }
  }
}

static void deliver(machine* m, const connection* c) {
  if (c->addressing == RANVIER_NO_SYNAPSES) return;
  const ranvier_image_group* from = &m->image.groups[c->source];
  const int32_t* spikes = values_of(m, from->variables.first);
  for (lane at = {.hook = RANVIER_WEIGHT, .connection = c}; at.source < from->size; ++at.source) {
    if (spikes[at.source] == 0) continue;
    (c->addressing == RANVIER_SHARED_KERNEL ? deliver_by_kernel : deliver_by_rows)(m, at, spikes[at.source]);
  }
  if (c->finish.count != 0) finish(m, c);
}

/* Passes */

static int is_set(const machine* m, uint32_t flag, uint32_t index) {
  return flag != RANVIER_NONE && values_of(m, flag)[index] != 0;
}

static void visit_synapses(machine* m, const ranvier_image_pass* pass, lane at) {
  const connection* c = at.connection;
  const int visits_all = pass->source_flag == RANVIER_NONE && pass->target_flag == RANVIER_NONE;
  for (uint32_t s = 0; s < c->segments.count; ++s) {
    const ranvier_image_segment* segment = &m->image.segments[c->segments.first + s];
    for (uint32_t r = 0; r < segment->rows; ++r) {
      const ranvier_image_axon row = ranvier_segment_row(&m->image, c, segment, r);
      at.source = row.source;
      for (uint32_t i = 0; i < row.synapses; ++i) {
        const uint32_t target = ranvier_synapse_target(&m->image, c, segment, &row, i);
        at.ordinal = i != 0 && target == at.target ? at.ordinal + 1 : 0;
        at.target = target;
        at.synapse = ranvier_synapse_place(c, &row, i);
        if (visits_all || is_set(m, pass->source_flag, at.source) || is_set(m, pass->target_flag, target))
          run_program(m, pass->code, &at);
      }
    }
  }
}

static void run_round(machine* m, const ranvier_image_pass* pass, lane at) {
  const connection* c = at.connection;
  if (pass->hook == RANVIER_SOURCE_PASS) {
    for (; at.source < m->image.groups[c->source].size; ++at.source) run_program(m, pass->code, &at);
  } else if (pass->hook == RANVIER_TARGET_PASS) {
    for (; at.target < m->image.groups[c->target].size; ++at.target)
      add_to_da(m, c, at.target, 0, run_program(m, pass->code, &at));
  } else {
    visit_synapses(m, pass, at);
  }
}

static void run_passes(machine* m, int early) {
  for (const connection* c = m->image.connections; c != m->image.connections + m->image.connection_count;
       ++c) {
    for (uint32_t i = 0; i < c->passes.count; ++i) {
      const ranvier_image_pass* pass = &m->image.passes[c->passes.first + i];
      if ((pass->early != 0) != early || m->step % pass->period != 0) continue;
      if (pass->gate != RANVIER_NONE && !is_set(m, pass->gate, 0)) continue;
      for (lane at = {.hook = pass->hook, .stream = c->stream, .connection = c}; at.iter < pass->repeat;
           ++at.iter)
        run_round(m, pass, at);
    }
  }
}

void machine_step(machine* m) {
  ++m->step;
  for (uint32_t i = 0; i < m->image.group_count; ++i) update(m, &m->image.groups[i]);
  run_passes(m, 1);
  for (uint32_t i = 0; i < m->image.connection_count; ++i) deliver(m, &m->image.connections[i]);
  run_passes(m, 0);
}
