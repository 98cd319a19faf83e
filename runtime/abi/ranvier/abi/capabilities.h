/* The driver extension with which a device says which images it can run. The host then refuses any other
 * image before it is loaded, and names the opcode and the object.
 *
 * A device without the extension is offered every image, and its `load` must refuse a version or an opcode
 * that it does not know. It gets an image of version 2 only if its `run` fills in `overflow`. */
#ifndef RANVIER_ABI_CAPABILITIES_H
#define RANVIER_ABI_CAPABILITIES_H

#include <ranvier/abi/driver.h>

#define RANVIER_CAPABILITIES "ranvier.capabilities/1"

/* What an image of version 2 may need besides opcodes. docs/reference/image-format.md describes each. */
enum ranvier_feature {
  RANVIER_WIDE_SYNAPSES = 1,
  RANVIER_LEARNT_DELAYS = 2,
  RANVIER_REWIRING = 4,
  RANVIER_KERNEL_LEARNING = 8,
  RANVIER_SOURCE_VARIABLES = 16,
  RANVIER_ALL_FEATURES = 31
};

/* Also a record of the wire protocol, so it never changes. */
typedef struct ranvier_capabilities {
  /* The device runs images of the versions from 1 to this. 0 means that it cannot tell, as when a board is
   * too old to be asked; the host then leaves the decision to `load`, unless a feature is needed. */
  uint32_t image_version;
  uint32_t features;   /* the ranvier_feature bits that it has */
  uint64_t opcodes[4]; /* bit n % 64 of word n / 64 is set if it runs opcode n, in code or as a collective */
} ranvier_capabilities;

typedef struct ranvier_capabilities_extension {
  uint32_t size;
  /* The host has zeroed the record. */
  int32_t (*get)(ranvier_device*, ranvier_capabilities*);
} ranvier_capabilities_extension;

static inline void ranvier_add_opcode(ranvier_capabilities* capabilities, uint32_t opcode) {
  capabilities->opcodes[opcode / 64] |= UINT64_C(1) << opcode % 64;
}

static inline int ranvier_has_opcode(const ranvier_capabilities* capabilities, uint32_t opcode) {
  return opcode < 256 && (capabilities->opcodes[opcode / 64] >> opcode % 64 & 1) != 0;
}

#endif
