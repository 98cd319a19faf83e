/* Operators: models of kind RANVIER_OPERATOR, which compute on float arrays on the host's CPU or GPU.
 *
 * Their `build` is called when a network is compiled, to check shapes, and again when it is loaded. It
 * declares buffers and the launches of a step to the kernel factory, which repeats those launches in every
 * step. An operator owns no memory, context or module, and is not called during a run except through its
 * kernels. */
#ifndef RANVIER_ABI_OPERATOR_H
#define RANVIER_ABI_OPERATOR_H

#include <ranvier/abi/plugin.h>

/* A signature has one letter for each argument of a kernel. A launch gives buffers by their handles. */
enum ranvier_argument_type {
  RANVIER_READ_FLOATS = 'f',
  RANVIER_WRITE_FLOATS = 'F',
  RANVIER_READ_INTS = 'i',
  RANVIER_WRITE_INTS = 'I',
  RANVIER_AN_INT = 'n',
  RANVIER_A_FLOAT = 'x'
};

typedef union ranvier_value {
  void* buffer;    /* as a kernel gets it */
  int32_t integer; /* or a buffer's handle */
  float real;
} ranvier_value;

/* A launch either covers elements, or has a grid of teams. Exactly one of these is not negative. */
typedef struct ranvier_geometry {
  int32_t elements;
  int32_t teams;
} ranvier_geometry;

enum { RANVIER_MOST_ARGUMENTS = 32 };

typedef struct ranvier_entry {
  const char* name; /* of its function in the module's source */
  const char* signature;
  void (*on_cpu)(ranvier_geometry, const ranvier_value* arguments); /* the whole launch */
} ranvier_entry;

/* It lives as long as its library. */
typedef struct ranvier_module {
  uint32_t size;
  uint32_t entry_count;
  const char* name;
  const ranvier_entry* entries;
  const char* source; /* C++ on <ranvier/kernel.hpp>, which is compiled at load for a GPU; or null */
} ranvier_module;

enum ranvier_buffer_role {
  RANVIER_RESULT = 0, /* computed anew in each step, or never written */
  RANVIER_KEPT = 1,   /* state that a reset restores */
  RANVIER_KEPT_LEARNT = 2
};

typedef struct ranvier_buffer {
  uint32_t size;
  uint32_t role;
  uint32_t holds_ints; /* only if it has no name */
  const char* name;    /* of a field, which users can read; or null */
  ranvier_shape shape;
  const void* initial; /* null for zeros */
} ranvier_buffer;

typedef struct ranvier_launch {
  uint32_t size;
  ranvier_geometry geometry;
  const char* module; /* one that was added, or "primitives" */
  const char* entry;
  const char* signature; /* of the arguments, with buffers as 'F' or 'I' */
  const ranvier_value* arguments;
} ranvier_launch;

typedef struct ranvier_plan ranvier_plan;

/* [during build] It copies what it keeps. A call that it refuses returns -1, and makes the build fail. */
typedef struct ranvier_factory {
  uint32_t size;
  int32_t (*add_buffer)(ranvier_plan*, const ranvier_buffer*);
  /* Constant floats, shared by all who give the same key, count and seed. Unless the table exists or the
   * network is only being compiled, `make` is called at once to fill it, with a stream for the samplers. */
  int32_t (*add_table)(ranvier_plan*, const char* key, uint64_t count,
                       void (*make)(void* context, uint64_t stream, float* out), void* context);
  int32_t (*add_module)(ranvier_plan*, const ranvier_module*);
  int32_t (*add_launch)(ranvier_plan*, const ranvier_launch*);
  /* The last `launches` run `times` times, or until a round leaves the first int of the buffer `gate` at 0.
   */
  int32_t (*repeat)(ranvier_plan*, uint32_t launches, uint32_t times, int32_t gate);
  /* `out` then holds the payloads of spikes, so that the operator can be the source of connections. */
  int32_t (*emit)(ranvier_plan*, uint32_t graded);
} ranvier_factory;

typedef struct ranvier_operand {
  ranvier_shape shape;
  const char* name; /* as the network has it */
  int32_t buffer;
} ranvier_operand;

struct ranvier_operation {
  uint32_t size;
  uint32_t operand_count;
  const ranvier_operand* operands;
  const ranvier_factory* factory;
  ranvier_plan* plan;
  int32_t step;        /* a buffer of one float, which holds the number of the step */
  uint32_t is_for_gpu; /* may change launches and unnamed results, and no other buffer */
};

#endif
