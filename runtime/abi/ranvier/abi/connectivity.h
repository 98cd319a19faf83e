/* The host's wiring rules, for connection types that offer them. ranvier_host.extension gives the table.
 *
 * The model declares the rules' keys with the flag RANVIER_HOST_READS, and the host reads those that it
 * declares. docs/reference/wiring.md lists them. Neurons are numbered as the model sees them, within any
 * slice. */
#ifndef RANVIER_ABI_CONNECTIVITY_H
#define RANVIER_ABI_CONNECTIVITY_H

#include <ranvier/abi/plugin.h>

#define RANVIER_CONNECTIVITY "ranvier.connectivity/1"
/* In place of a purpose: the host chooses one from 2^31 on, which depends on the key's name alone. */
#define RANVIER_ANY_PURPOSE UINT32_C(0xffffffff)

/* Both live until the instance is released. */
typedef struct ranvier_connectivity ranvier_connectivity;
typedef struct ranvier_synapse_values ranvier_synapse_values;

typedef struct ranvier_connectivity_host {
  uint32_t size;

  /* [during build, once] Reads the rule. `*is_full` becomes 1 if every row is all targets, in order. Returns
   * null if it refuses the keys, and the compilation then fails with the host's message. */
  const ranvier_connectivity* (*open)(ranvier_builder*, uint32_t purpose, uint32_t* is_full);
  /* [during build, after `open`] Reads a key that gives a number for each synapse, with the type, range and
   * default that the model declares for it. All numbers lie in *least..*greatest. Null as for `open`. */
  const ranvier_synapse_values* (*open_values)(ranvier_builder*, const char* key, uint32_t purpose,
                                               double* least, double* greatest);

  /* [any thread] Gives the targets of a source, which stay valid until the thread's next call. Returns 0 if
   * there is no such source or no memory. */
  int32_t (*targets)(const ranvier_connectivity*, uint32_t source, const uint32_t** targets, uint64_t* count);
  /* [any thread] Writes a number for each of the targets that `targets` gave. Returns 0 if they are not those
   * of the source, or if there is no memory. */
  int32_t (*values)(const ranvier_synapse_values*, uint32_t source, const uint32_t* targets, uint64_t count,
                    double* out);
} ranvier_connectivity_host;

#endif
