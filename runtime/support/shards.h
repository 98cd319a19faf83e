/* The driver extension with which an emulator runs one shard: an MPI rank's part of a network.
 *
 * A shard is an ordinary image. Each of its populations is a local range of one of the network's, and each
 * population that it receives spikes from is a ghost: an input of the whole size, with copies of the
 * variables that source passes read, which the caller writes. A shard's step has several
 * entry points, between which the ranks exchange spikes and collectives' keys. */
#pragma once

#include <ranvier/abi/driver.h>

#define RANVIER_SHARDS "ranvier.shards/draft-1"

enum ranvier_range_kind {
  RANVIER_LOCAL_RANGE = 0,
  RANVIER_SPLIT_RANGE = 1,  /* its collectives span ranks, so the caller computes them after each phase */
  RANVIER_GHOST = 2,        /* is fed in the step of its spikes, between the update and main entry points */
  RANVIER_DELAYED_GHOST = 3 /* takes no part in a step; its spikes come to RANVIER_GHOST_ENTRY */
};

/* One for each group of a shard. */
typedef struct ranvier_local_range {
  uint32_t kind;
  uint32_t first; /* the logical index of its first neuron */
  uint32_t whole; /* the size of the whole population */
} ranvier_local_range;

enum ranvier_entry_point {
  RANVIER_MAIN_ENTRY = 0,   /* all that no other entry point does. Only this one may run several steps */
  RANVIER_UPDATE_ENTRY = 1, /* the rest of the populations' update, in a shard with a RANVIER_GHOST */
  RANVIER_GHOST_ENTRY = 2,  /* delivers spikes of a past step, before any of them is due */
  RANVIER_PHASE_ENTRY = 3   /* plus p: phase p of each split range, unless that is its last */
};

typedef struct ranvier_spike {
  uint32_t group;
  uint32_t neuron;
  int32_t payload;
} ranvier_spike;

/* The stages from one entry point to the next exchange. */
typedef struct ranvier_stage_range {
  uint64_t steps_done; /* before the step that they belong to */
  uint32_t entry;
  uint32_t is_quiet;  /* nothing is read or recorded after this step, but spikes and collectives' keys */
  uint32_t was_quiet; /* the same, of the step before */
  uint32_t spike_count;
  const ranvier_spike* spikes; /* of delayed ghosts. A finish hook needs all of a step's at once */
} ranvier_stage_range;

typedef struct ranvier_shards {
  uint32_t size;
  /* As a driver's `load`. The ranges live as long as the image. */
  int32_t (*load)(ranvier_device*, const void* image, uint64_t bytes, const ranvier_local_range* ranges,
                  uint32_t count);
  /* As its `run`. A group's spikes are recorded at the entry point that makes them. */
  int32_t (*run)(ranvier_device*, ranvier_run*, const ranvier_stage_range*);
} ranvier_shards;
