/* The plugin ABI. A library exports one data symbol, `ranvier_plugin_entry`, of type ranvier_plugin.
 *
 * Neurons and connections run on the host while a network is compiled, and never on a device. Structs that
 * begin with `size` may grow at the end, where zero means the old behaviour. Strings are UTF-8 and end with a
 * zero byte. No exception crosses this interface. C++ authors use the SDK instead of this header. */
#ifndef RANVIER_ABI_PLUGIN_H
#define RANVIER_ABI_PLUGIN_H

#include <ranvier/abi/microcode.h>

#define RANVIER_PLUGIN_ABI 1
#define RANVIER_NO_VARIABLE (-1)

enum ranvier_model_kind { RANVIER_NEURON = 1, RANVIER_CONNECTION = 2, RANVIER_OPERATOR = 3 };

enum ranvier_parameter_type { RANVIER_INTEGER = 1, RANVIER_REAL = 2, RANVIER_FLAG = 3, RANVIER_TEXT = 4 };

enum ranvier_parameter_flag {
  RANVIER_REQUIRED = 1,
  RANVIER_HAS_DEFAULT = 2,
  RANVIER_LIVE = 4,        /* the model declares a variable of this name that users may change in a run */
  RANVIER_ARRAY = 8,       /* a number or an array of any shape, which the model checks */
  RANVIER_PER_NEURON = 16, /* a number or an array of the population's shape, which the host checks */
  RANVIER_HOST_READS = 32  /* an extension reads and requires it, and its argument only says if it is given */
};

/* A key of the network file. The host checks type, range and choices before the model sees a value. */
typedef struct ranvier_parameter {
  uint32_t size;
  uint32_t type;
  uint32_t flags;
  const char* name;
  const char* doc;
  double min;
  double max;
  double fallback;
  const char* fallback_text;
  const char* choices; /* of a text, separated by '|'; null allows any */
} ranvier_parameter;

typedef struct ranvier_shape {
  const uint64_t* extents;
  uint64_t count; /* product of the extents; 0 for an absent value or an absent `from` */
  uint32_t rank;
} ranvier_shape;

/* A parameter's value, or its default. Arrays are in row-major order. */
typedef struct ranvier_argument {
  ranvier_shape shape;
  const int32_t* integers; /* INTEGER and FLAG */
  const double* reals;     /* REAL */
  const char* text;        /* TEXT; never null */
  uint32_t given;
} ranvier_argument;

enum ranvier_variable_role {
  RANVIER_STATE = 0,       /* a reset restores its initial value */
  RANVIER_LEARNT = 1,      /* a reset keeps it */
  RANVIER_COUNTER = 2,     /* as LEARNT, and a run reports its sum */
  RANVIER_PARAMETER = 3,   /* users write it, programs do not */
  RANVIER_TABLE = 4,       /* nobody writes it */
  RANVIER_ACCUMULATOR = 5, /* a neuron's DA; the first is the default. The host sets its width */
  RANVIER_SCRATCH = 6      /* state that users do not see */
};

/* Whose variable it is: one for the whole object, one for each source, one for each neuron or target, or one
 * for each stored synapse of a shared kernel. */
enum ranvier_side { RANVIER_UNIFORM = 0, RANVIER_SOURCES = 1, RANVIER_TARGETS = 2, RANVIER_TAPS = 3 };

typedef struct ranvier_variable {
  uint32_t size;
  uint32_t role;
  uint32_t side;
  uint32_t width; /* elements in each lane, at least 1 */
  const char* name;
  int32_t min; /* the range that users' values must keep to */
  int32_t max;
  const int32_t* initial; /* [width][lanes] */
  uint64_t initial_count; /* width * lanes; or 1 for one value everywhere; or 0 for zeros */
  uint32_t is_real;       /* it holds float32, whose bits `min`, `max` and `initial` then have */
} ranvier_variable;

enum ranvier_field_role {
  RANVIER_LEARNT_FIELD = 0,    /* a reset keeps it */
  RANVIER_TRANSIENT_FIELD = 1, /* a reset restores its initial values */
  RANVIER_HIDDEN_FIELD = 2     /* as TRANSIENT, and users do not see it */
};

/* A synapse field holds the multiples of 2^shift from min to max. With min == max it takes no bits. */
typedef struct ranvier_field {
  uint32_t size;
  uint32_t is_delay;
  const char* name;
  int32_t min;
  int32_t max;
  uint32_t shift;
  uint32_t reserved; /* the padding of the first release's record */
  uint32_t role;
  uint32_t is_real; /* it holds float32, whose bits `min`, `max` and the rows' values then have */
} ranvier_field;

enum ranvier_hook {
  RANVIER_UPDATE = 0,      /* a neuron's step; emits its spike */
  RANVIER_WEIGHT = 1,      /* emits what a synapse delivers for a payload of 1 */
  RANVIER_FINISH = 2,      /* maps each non-zero sum per target, delay and emitting step */
  RANVIER_SOURCE_PASS = 3, /* passes run in the order in which they were added */
  RANVIER_TARGET_PASS = 4, /* what it emits reaches the DA in the next step */
  RANVIER_SYNAPSE_PASS = 5,
  RANVIER_VIEW = 6,       /* a read-only field, computed from fields and constants */
  RANVIER_KERNEL_PASS = 7 /* runs once for each stored synapse of a shared kernel */
};

/* The line of a model's source that gave an instruction, for messages. */
typedef struct ranvier_source_line {
  const char* file;
  uint32_t line;
  uint32_t instruction;
} ranvier_source_line;

typedef struct ranvier_program {
  uint32_t size;
  uint32_t hook;
  const ranvier_instruction* code;
  uint32_t length;
  uint32_t graded;     /* UPDATE: spikes carry a payload. WEIGHT: the payload multiplies the weight */
  const char* name;    /* VIEW */
  uint32_t early;      /* a pass runs before this step's spikes are delivered, not after */
  uint32_t period;     /* a pass runs in the steps that are multiples of this */
  uint32_t repeat;     /* and then this many times */
  int32_t gate;        /* and only while this uniform variable is not 0 */
  int32_t source_flag; /* a synapse pass visits the synapses with either flag set; */
  int32_t target_flag; /* with no flag at all, it visits every synapse */

  uint32_t checks_overflow;  /* all its arithmetic is meant to be exact, and not only that in a FIT */
  uint32_t ignores_payloads; /* WEIGHT: the user's keys ask that every spike count as 1 */

  uint32_t emits_real;              /* its result is a float32, in the units of its DA or its view */
  uint32_t line_count;              /* instructions need not have a line */
  const ranvier_source_line* lines; /* rising by instruction */
  ranvier_source_line origin;       /* where the hook is declared; its file may be null */
} ranvier_program;

enum ranvier_addressing {
  RANVIER_NO_SYNAPSES = 0,
  RANVIER_DENSE_ROWS = 1,    /* a row for each source, with a synapse for each target */
  RANVIER_INDEXED_ROWS = 2,  /* a row for each source, which lists its targets */
  RANVIER_SHARED_KERNEL = 3, /* a row for each (source channel, x tap, y tap), over its group's channels */
  RANVIER_SLOTS =
      4 /* each target has a number of slots, whose first field names their source: see set_capacity */
};

/* Tap p joins source position target * stride + p * dilation - padding to the target position. A pitch is
 * the distance, in neuron numbers, between neighbours along the axis. */
typedef struct ranvier_kernel_axis {
  int32_t source_size, target_size, taps, stride, padding, dilation, source_pitch, target_pitch;
} ranvier_kernel_axis;

typedef struct ranvier_kernel {
  ranvier_kernel_axis x, y;
  int32_t source_channels, target_channels, source_pitch, target_pitch, groups, reserved;
} ranvier_kernel;

typedef struct ranvier_builder ranvier_builder;
typedef struct ranvier_sink ranvier_sink;

/* What the host offers. It copies what it keeps, so arguments need only outlive the call. A call that the
 * host refuses makes the compilation fail with the host's own message. */
typedef struct ranvier_host {
  uint32_t size;

  /* [during build] `key` names the parameter at fault, or is null. */
  void (*fail)(ranvier_builder*, const char* key, const char* message);
  void (*warn)(ranvier_builder*, const char* key, const char* message);
  /* [during build] These return a handle for programs to use, or RANVIER_NO_VARIABLE. */
  int32_t (*add_variable)(ranvier_builder*, const ranvier_variable*);
  int32_t (*find_target_variable)(ranvier_builder*, const char* name);
  /* [during build] Programs name fields by the order in which they were added, from 0. */
  void (*add_field)(ranvier_builder*, const ranvier_field*);
  void (*add_program)(ranvier_builder*, const ranvier_program*);
  void (*set_addressing)(ranvier_builder*, uint32_t addressing, const ranvier_kernel* kernel_or_null);

  /* [during rows] Hands over the next row. `targets` is null unless rows are indexed, and may be in any
   * order. `values` is [count][fields that take bits]. Returns 0 if the host wants no more rows. */
  int32_t (*put_row)(ranvier_sink*, uint64_t count, const uint32_t* targets, const int32_t* values);
  void (*fail_row)(ranvier_sink*, const char* message);

  /* [any time, any thread] Pure samplers: the result depends on the arguments alone, on every platform.
   * `purpose` keeps several draws for one row apart. */
  void (*draw_uniform)(uint64_t stream, uint32_t row, uint32_t purpose, int32_t low, int32_t high,
                       uint64_t count, int32_t* out);
  /* Picks each of 0..candidates-1 with a probability, in rising order. Returns how many it picked, of which
   * it writes the first `room`. */
  uint32_t (*draw_subset)(uint64_t stream, uint32_t row, uint32_t purpose, double probability,
                          uint32_t candidates, uint32_t room, uint32_t* out);

  /* [during rows] 0 if the host only counts these rows, and so does not read their values. */
  uint32_t (*reads_values)(const ranvier_sink*);

  /* [any time, any thread] The table of an extension, such as that of connectivity.h; null for an unknown id.
   */
  const void* (*extension)(const char* id);

  /* [during build] As find_target_variable, which finds only integers, for a variable of float32. */
  int32_t (*find_real_target_variable)(ranvier_builder*, const char* name);
  /* [during build] A variable of the source neuron, which a source pass may load. */
  int32_t (*find_source_variable)(ranvier_builder*, const char* name, uint32_t is_real);
  /* [during build, before any field] Lets synapses be removed and made. Each target gets this many slots, and
   * the host adds field 0, which holds a slot's source or -1. The model gives indexed or dense rows as usual,
   * without that field. */
  void (*set_capacity)(ranvier_builder*, uint32_t capacity);
} ranvier_host;

typedef struct ranvier_operation ranvier_operation; /* see operator.h */

/* One object to build. All of it lives until the instance is released. */
typedef struct ranvier_request {
  uint32_t size;
  const ranvier_host* host;
  ranvier_builder* builder;
  const ranvier_argument* const* arguments; /* in the order of the model's parameters */
  ranvier_shape source;
  ranvier_shape target;  /* for a neuron model, the population */
  int32_t source_spikes; /* variables that hold this step's payloads */
  int32_t target_spikes;
  uint64_t stream; /* for the samplers: a function of the network's seed and the object's name */
  const ranvier_operation* operation; /* null, except for an operator */
  uint32_t source_is_graded;          /* it has payloads, and the network does not say to ignore them */
  uint32_t must_not_wrap;             /* the object's `overflow` is not "wrap" */
  double dt;                          /* the network's step, in ms */
  const struct ranvier_model* model;  /* so that several models can share one `build` */
} ranvier_request;

typedef struct ranvier_model {
  uint32_t size;
  uint32_t kind;
  const char* name;
  const char* doc;
  const char* members; /* one line for the listing: DAs, variables and fields */
  const ranvier_parameter* const* parameters;
  uint32_t parameter_count;

  /* Declares the object to the host. Returns an instance, or null after a call of `fail`. */
  void* (*build)(const ranvier_request*);
  /* [any thread, several at once] Puts rows first..first+count-1, the same each time it is asked. Only a
   * connection needs it. */
  void (*rows)(const void* instance, uint32_t first, uint32_t count, ranvier_sink*);
  void (*release)(void* instance);
} ranvier_model;

typedef struct ranvier_plugin {
  uint32_t abi; /* RANVIER_PLUGIN_ABI. The host reads nothing else unless it knows this version */
  uint32_t size;
  /* Returns the models, which live as long as the library; or null, with the cause in *error. */
  const ranvier_model* const* (*models)(uint32_t* count, const char** error);
} ranvier_plugin;

#endif
