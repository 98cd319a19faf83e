/* Reading a struct that begins with its `size`, and so may come from an earlier or a later release.
 *
 * Members are only ever added at the end. A reader treats a member beyond `size` as zero or null and never
 * writes it, and ignores whatever follows the members that it knows. */
#ifndef RANVIER_ABI_SIZES_H
#define RANVIER_ABI_SIZES_H

#include <stddef.h>

/* The least `size` of a struct that has this member. */
#define RANVIER_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof(((type*)0)->member))

/* For example: if (RANVIER_HAS_MEMBER(run, ranvier_run, overflow)) run->overflow = found; */
#define RANVIER_HAS_MEMBER(pointer, type, member) ((pointer)->size >= RANVIER_SIZE_THROUGH(type, member))

#endif
