/* The driver extension of a device that is many processes, such as MPI ranks. Every rank starts the same host
 * program, and only rank 0 returns from `join`. The other ranks serve it from there, and ask their own host's
 * compiler (the *wirer*) for rows of synapses. */
#pragma once

#include <ranvier/abi/driver.h>

#define RANVIER_RANKS "ranvier.ranks/draft-1"

/* One source's synapses, in order of target. */
typedef struct ranvier_wired_row {
  uint32_t source;
  uint64_t count;
  const uint32_t* targets; /* null unless the rows are indexed */
  const uint64_t* fields;  /* each synapse's words, with an index of 0; null if there are none */
} ranvier_wired_row;

typedef struct ranvier_wiring ranvier_wiring;

/* The host's side, on every rank. A call that fails reports to the listener that `open` was given. */
typedef struct ranvier_wirer {
  uint32_t size;
  /* `tables` is the network's image without cores, segments, axons and SynMem. It lives until `close`. */
  int32_t (*open)(const void* recipe, uint64_t bytes, const ranvier_listener*, ranvier_wiring** out,
                  const void** tables, uint64_t* table_bytes);
  /* Visits rows first..first+count-1 in order. It may leave out empty ones. */
  int32_t (*rows)(ranvier_wiring*, uint32_t connection, uint32_t first, uint32_t count, uint32_t with_fields,
                  void* context, void (*visit)(void* context, const ranvier_wired_row*));
  void (*close)(ranvier_wiring*);
  /* Gives the tables again, with the programs that run. Their checks of overflow depend on the most synapses
   * that each connection with indexed rows has in one target. */
  int32_t (*link)(ranvier_wiring*, const uint32_t* fan_ins, const void** tables, uint64_t* table_bytes);
} ranvier_wirer;

typedef struct ranvier_ranks {
  uint32_t size;
  /* Comes before `open`, and may be repeated. The other ranks end when the program of rank 0 does. */
  int32_t (*join)(const ranvier_wirer*, const ranvier_listener*);
  /* In place of `load`: hands the recipe to each rank's wirer, and starts the network before step 1. It gives
   * a metadata image, with a core for each rank's part of a population. That image lives until the next load,
   * later calls refer to it, and the extension of support/remote_rows.h fetches its rows. */
  int32_t (*wire)(ranvier_device*, const void* recipe, uint64_t bytes, const void** metadata,
                  uint64_t* metadata_bytes);
} ranvier_ranks;
