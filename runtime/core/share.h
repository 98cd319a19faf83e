/* What an emulator's driver offers so that it can run one rank's share of a network.
 *
 * A share is an ordinary image. Its populations are runs of the network's, and each population that it hears
 * from elsewhere is a *mirror*: an input of the whole size. Its steps are run in *legs*, between which the
 * ranks talk. */
#pragma once

#include <stdint.h>

enum ranvier_portion_kind {
  RANVIER_OWN_PORTION = 0,
  RANVIER_CUT_PORTION = 1,   /* the caller works out its collectives, after each RANVIER_PHASE_LEG */
  RANVIER_PROMPT_MIRROR = 2, /* fed in the step of its spikes. Its share has a RANVIER_UPDATE_LEG */
  RANVIER_LATE_MIRROR = 3    /* takes no part in a step; its spikes come in a RANVIER_LATE_LEG */
};

/* One for each group of a share. */
typedef struct ranvier_portion {
  uint32_t kind;
  uint32_t first; /* the logical index of its first neuron */
  uint32_t whole; /* the size of the population that it is a run of */
} ranvier_portion;

enum ranvier_leg_kind {
  RANVIER_LAST_LEG = 0,   /* all that no other leg does. Only this one may have several steps */
  RANVIER_UPDATE_LEG = 1, /* the rest of the populations' update */
  RANVIER_LATE_LEG = 2,   /* delivers spikes of a step that is past, before any of them is due */
  RANVIER_PHASE_LEG = 3   /* plus p: phase p of each cut portion, unless that is its last */
};

typedef struct ranvier_spike {
  uint32_t group;
  uint32_t neuron;
  int32_t payload;
} ranvier_spike;

typedef struct ranvier_leg {
  uint64_t steps_done; /* before the step that the leg belongs to */
  uint32_t kind;
  uint32_t is_quiet;  /* nothing is read or recorded after this step, but spikes and collectives' keys */
  uint32_t was_quiet; /* the same, of the step before */
  uint32_t spike_count;
  const ranvier_spike* spikes; /* of late mirrors. A finish hook needs all of a step's at once */
} ranvier_leg;

struct ranvier_device;
struct ranvier_run;

typedef struct ranvier_shares {
  uint32_t size;
  /* As a driver's `load`. The portions live as long as the image. */
  int32_t (*load)(struct ranvier_device*, const void* image, uint64_t bytes, const ranvier_portion* portions,
                  uint32_t count);
  /* As its `run`. A group's spikes are tapped in the leg that makes them. */
  int32_t (*run)(struct ranvier_device*, struct ranvier_run*, const ranvier_leg*);
} ranvier_shares;
