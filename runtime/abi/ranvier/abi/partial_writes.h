/* The driver extension that writes some of a connection's SynMem words, at the cost of those words. A driver
 * returns its table from `get_extension`. Without it, the host reads the whole connection, changes the words
 * and calls `write_synmem`. */
#ifndef RANVIER_ABI_PARTIAL_WRITES_H
#define RANVIER_ABI_PARTIAL_WRITES_H

#include <ranvier/abi/driver.h>

#define RANVIER_PARTIAL_WRITES "ranvier.partial-writes/1"

/* Consecutive 64-bit words of a connection, counted from its first. Also a record of the wire protocol. */
typedef struct ranvier_word_range {
  uint64_t first;
  uint64_t count;
} ranvier_word_range;

typedef struct ranvier_partial_writes {
  uint32_t size;
  /* Replaces the words of `count` ranges, which rise and do not overlap. `words` holds the ranges' new words
   * one after another, as the image lays them out. Both arrays belong to the host and last for the call.
   *
   * Every core has a copy of a shared kernel. The ranges then lie in the first core's copy, and the driver
   * writes all the copies.
   *
   * The driver returns RANVIER_BAD_INPUT for ranges that break these rules, and for a write that would change
   * an index, a delay or padding. An emulator then writes nothing. A device that takes the write in several
   * messages may have taken the earlier ones. */
  int32_t (*write_ranges)(ranvier_device*, uint32_t connection, const ranvier_word_range* ranges,
                          uint32_t count, const uint64_t* words);
} ranvier_partial_writes;

#endif
