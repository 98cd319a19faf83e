/* What a connection may ask about its DA. ranvier_host.extension gives the table. */
#ifndef RANVIER_ABI_DENDRITES_H
#define RANVIER_ABI_DENDRITES_H

#include <ranvier/abi/plugin.h>

#define RANVIER_DENDRITES "ranvier.dendrites/1"

typedef struct ranvier_dendrites_host {
  uint32_t size;

  /* [during build] 1 if the key `to` names a DA, and 0 if it leaves that to the target's default. */
  uint32_t (*is_named)(ranvier_builder*);
} ranvier_dendrites_host;

#endif
