/* The driver extension that runs several members of one image at once. They share the SynMem that does not
 * learn, and each has its own variables and all other SynMem. Without it, the host runs them in turn. */
#pragma once

#include <ranvier/abi/driver.h>

#define RANVIER_BATCHES "ranvier.batches/draft-1"
#define RANVIER_ALL_MEMBERS 0xffffffffU
#define RANVIER_MOST_MEMBERS 65536U

typedef struct ranvier_batches {
  uint32_t size;
  /* How many members keep the device busy. */
  int32_t (*useful_members)(ranvier_device*, uint32_t* members);
  /* Makes later loads give so many members. `streams` is null, or holds [member][group, then connection]: the
   * `count` keys that take the place of the image's own for random draws. */
  int32_t (*prepare)(ranvier_device*, uint32_t members, const uint64_t* streams, uint64_t count);
  /* Those of the last load. It is 1 if the device could load only one after all. */
  int32_t (*loaded_members)(ranvier_device*, uint32_t* members);
  /* Chooses whom reads and writes reach. With RANVIER_ALL_MEMBERS, writes reach all, and reads the first. */
  int32_t (*select)(ranvier_device*, uint32_t member);
  /* Takes a request for each member. All have the same steps, and taps of the same variables. The first gets
   * the seconds of the whole batch. */
  int32_t (*run)(ranvier_device*, ranvier_run* requests);
} ranvier_batches;
