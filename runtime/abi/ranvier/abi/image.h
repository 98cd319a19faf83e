/* The records of an image, which is what a driver's `load` receives. image_helpers.h has functions that read
 * them, and the manual's pages "The image format" and "Microcode" say how an image is run.
 *
 * An image is a header and then its sections, each an array of one record and padded with zeros to 8 bytes.
 * Numbers are little-endian and no record has padding, so a little-endian machine reads an image in place.
 * These records never change: an addition to the format raises its version. */
#ifndef RANVIER_ABI_IMAGE_H
#define RANVIER_ABI_IMAGE_H

#include <ranvier/abi/plugin.h> /* roles, sides, hooks, addressing and ranvier_kernel */

#define RANVIER_IMAGE_MAGIC "\x89RVIMG\r\n"
/* Version 2 adds the opcodes for float32 and those that check overflow, accumulators for carries, real
 * and transient fields, reductions, and the features of capabilities.h. An image that uses none of these is
 * written as version 1. */
#define RANVIER_IMAGE_VERSION 2
#define RANVIER_NONE UINT32_C(0xffffffff) /* in place of the number of a record */
#define RANVIER_SPIKES_ROLE 255           /* the role of the variable that holds a group's payloads */
#define RANVIER_MAX_RUN_STEPS (UINT32_C(1) << 30)
#define RANVIER_MAX_STEP (UINT64_C(1) << 62)

/* In the order in which they follow the header. */
enum ranvier_section {
  RANVIER_SECTION_PROFILE,     /* exactly one ranvier_image_profile */
  RANVIER_SECTION_GROUPS,      /* ranvier_image_group */
  RANVIER_SECTION_VARIABLES,   /* ranvier_image_variable */
  RANVIER_SECTION_PHASES,      /* ranvier_image_phase */
  RANVIER_SECTION_COLLECTIVES, /* ranvier_image_collective */
  RANVIER_SECTION_CONNECTIONS, /* ranvier_image_connection */
  RANVIER_SECTION_FIELDS,      /* ranvier_image_field */
  RANVIER_SECTION_PASSES,      /* ranvier_image_pass */
  RANVIER_SECTION_VIEWS,       /* ranvier_image_field_view */
  RANVIER_SECTION_CODE,        /* ranvier_instruction */
  RANVIER_SECTION_CORES,       /* ranvier_image_core */
  RANVIER_SECTION_SEGMENTS,    /* ranvier_image_segment */
  RANVIER_SECTION_INITIAL,     /* int32_t */
  RANVIER_SECTION_TEXT,        /* char: names in UTF-8, without terminators */
  RANVIER_SECTION_AXONS,       /* ranvier_image_axon */
  RANVIER_SECTION_SYNMEM,      /* uint64_t */
  /* The next four are the host's, and a device skips them. */
  RANVIER_SECTION_PROBES,
  RANVIER_SECTION_PROBE_TEXT,
  RANVIER_SECTION_OPERATORS,
  RANVIER_SECTION_OPERATOR_STATE,
  /* uint64_t. Empty, or a checkpoint to start from: the steps done, and then for each variable or connection
   * that differs from the image a ranvier_piece and all its words. */
  RANVIER_SECTION_SAVED_STATE,
  RANVIER_SECTION_COUNT
};

typedef struct ranvier_image_header {
  char magic[8];
  uint32_t version;
  uint32_t reserved;
  uint64_t section_bytes[RANVIER_SECTION_COUNT]; /* without padding */
  uint64_t map_hash; /* XXH64, with seed 0, of the sections up to SynMem, padding included */
  uint64_t checksum; /* XXH64 of the later sections, seeded with the XXH64 of the header up to here */
} ranvier_image_header;

/* Consecutive records of another section, or bytes of the text section. */
typedef struct ranvier_range {
  uint32_t first;
  uint32_t count;
} ranvier_range;

/* The board that the image was compiled for. */
typedef struct ranvier_image_profile {
  ranvier_range name;
  uint32_t chips;
  uint32_t cores_per_chip;
  uint64_t core_limits[7]; /* neurons, state words, DAs, SynMem words, axons, delay, microcode */
  uint64_t memory_bytes;   /* 0 for no limit */
} ranvier_image_profile;

/* A population, or an input, which has no phases and no cores. */
typedef struct ranvier_image_group {
  uint64_t stream; /* the key of its random numbers */
  ranvier_range name;
  ranvier_range model; /* the plugin's name, for messages only */
  uint32_t size;
  uint32_t rank;
  uint32_t shape[8];
  uint32_t graded;         /* its spikes carry any payload, and not only 1 */
  uint32_t every;          /* an input emits a row in steps 1, 1 + every, ... */
  ranvier_range variables; /* the first holds this step's payloads, with 0 for no spike */
  ranvier_range phases;
  ranvier_range cores;
} ranvier_image_group;

/* Element e of lane i is state word offset + e * lanes + i. A DA's elements are its ring of delays. */
typedef struct ranvier_image_variable {
  ranvier_range name;
  uint32_t role; /* a ranvier_variable_role, or RANVIER_SPIKES_ROLE */
  uint32_t side; /* a ranvier_side */
  uint32_t lanes;
  uint32_t width;
  uint32_t offset;
  int32_t min; /* what users may write, for the host; in a named variable, min > max marks float32 */
  int32_t max;
  int32_t fill;
  uint32_t initial; /* where its values start in the initial section; RANVIER_NONE if all are `fill` */
} ranvier_image_variable;

/* Every neuron of the population runs `code`; then the collectives combine what it stored. */
typedef struct ranvier_image_phase {
  ranvier_range code;
  ranvier_range collectives;
} ranvier_image_phase;

/* Combines each block of consecutive neurons. `key`, `mask` and `result` are variables. */
typedef struct ranvier_image_collective {
  uint32_t op;    /* RANVIER_OP_BLOCK_SUM to RANVIER_OP_TOP_LAST */
  uint32_t block; /* divides the population's size */
  uint32_t k;     /* the winners of a top-k */
  uint32_t key;
  uint32_t mask; /* RANVIER_NONE unless it is a top-k */
  uint32_t result;
} ranvier_image_collective;

/* Bits offset..offset+width-1 of a synapse hold value / 2^shift. With no bits, the value is `min`. No field
 * straddles two words. */
typedef struct ranvier_image_field {
  ranvier_range name;
  uint32_t offset;
  uint32_t width;
  uint8_t is_signed;
  uint8_t is_real;         /* float32, as are `min` and `max`. This and the next two are 0 in version 1 */
  uint8_t role;            /* a ranvier_field_role, for the host */
  uint8_t is_learnt_delay; /* a delay that may change, to any value of its bits */
  uint32_t shift;
  int32_t min;
  int32_t max;
} ranvier_image_field;

/* A connection's program over its sources, targets, synapses or kernel. The last three members are variables
 * or RANVIER_NONE. */
typedef struct ranvier_image_pass {
  ranvier_range code;
  uint32_t hook;        /* RANVIER_SOURCE_PASS to RANVIER_SYNAPSE_PASS, or RANVIER_KERNEL_PASS */
  uint32_t early;       /* it runs before this step's spikes are delivered, and not after */
  uint32_t period;      /* it runs in the steps that are multiples of this, */
  uint32_t repeat;      /* this many times, */
  uint32_t gate;        /* and only if this uniform variable is not 0 */
  uint32_t source_flag; /* a synapse pass visits the synapses with either flag set; */
  uint32_t target_flag; /* with no flag at all, it visits every synapse */
} ranvier_image_pass;

/* A computed field, which only the host evaluates. */
typedef struct ranvier_image_field_view {
  ranvier_range name;
  ranvier_range code;
} ranvier_image_field_view;

typedef struct ranvier_image_connection {
  uint64_t stream;     /* the key of its random numbers */
  uint64_t first_word; /* in the SynMem section */
  uint64_t words;
  ranvier_range name;
  ranvier_range model;
  uint32_t source;       /* a group, or RANVIER_NONE */
  uint32_t target;       /* a group */
  uint32_t accumulator;  /* a variable: any DA of the target */
  uint32_t addressing;   /* a ranvier_addressing */
  uint32_t graded;       /* a spike's payload multiplies the weight */
  uint32_t index_bits;   /* the low bits of an indexed synapse, which hold its target's place in the core */
  uint32_t synapse_bits; /* past 64, a multiple of 64: the synapse is wide, and has whole words */
  uint32_t delay_field;  /* counted from its first field; RANVIER_NONE if every delay is 0 */
  ranvier_range fields;
  ranvier_range variables;
  ranvier_range passes;
  ranvier_range views;
  ranvier_range segments; /* one for each core of the target; none without synapses */
  ranvier_range weight;   /* code */
  ranvier_range finish;   /* code; empty if it has no finish hook */
  ranvier_kernel
      kernel; /* of RANVIER_SHARED_KERNEL. With RANVIER_SLOTS, its `source_channels` is the capacity */
} ranvier_image_connection;

/* Consecutive neurons of one population, with all their incoming synapses. */
typedef struct ranvier_image_core {
  uint32_t group;
  uint32_t chip;
  uint32_t slot; /* on the chip */
  ranvier_range neurons;
} ranvier_image_core;

/* The part of a connection that one core holds. */
typedef struct ranvier_image_segment {
  uint64_t first_word; /* counted from the connection's first */
  uint64_t words;
  uint64_t synapses;
  uint64_t first_axon; /* of indexed rows, which have an axon each */
  uint32_t rows;
  uint32_t core;
} ranvier_image_segment;

/* Leads a source to its indexed row. A segment's axons rise by source, and empty rows have none. */
typedef struct ranvier_image_axon {
  uint64_t first_word; /* counted from the connection's first */
  uint32_t source;
  uint32_t synapses;
} ranvier_image_axon;

#endif
