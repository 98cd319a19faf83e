/* The driver ABI. A library named SCHEME.so exports one data symbol, `ranvier_driver_entry`, of type
 * ranvier_driver, and serves the devices SCHEME and SCHEME:ADDRESS.
 *
 * Drivers see images (image.h) and never plugins. One thread at a time uses a device. A struct that begins
 * with `size` may be shorter or longer than this header has it: see sizes.h. No exception crosses this
 * interface. */
#ifndef RANVIER_ABI_DRIVER_H
#define RANVIER_ABI_DRIVER_H

#include <ranvier/abi/sizes.h>
#include <stdint.h>

#define RANVIER_DRIVER_ABI 1

/* Every call that fails first reports its cause as RANVIER_LOG_FAILURE. */
enum ranvier_status { RANVIER_OK = 0, RANVIER_BAD_INPUT = 2, RANVIER_DEVICE_FAILED = 3 };

enum ranvier_log_level { RANVIER_LOG_DEBUG = 0, RANVIER_LOG_WARNING = 1, RANVIER_LOG_FAILURE = 2 };

/* The host's callbacks, for one call of `list` or for an open device. Strings need only outlive the callback.
 */
typedef struct ranvier_listener {
  uint32_t size;
  void* context;
  void (*log)(void* context, uint32_t level, const char* message);
  /* Called by `list` for each device, and by `open` for the one that it opened. A device that cannot be
   * used has an empty profile, and the cause as its description. Otherwise `profile` names the board profile
   * that networks are compiled for, such as "emulator". */
  void (*found)(void* context, const char* device, const char* description, const char* profile);
  void (*progress)(void* context, const char* activity, double fraction);
  /* Null, or absent if `size` is too small. A driver may ask this during `attach` and `flash`. If it returns
   * 0, the user has interrupted: the driver leaves the board as it found it, and fails the call. */
  uint32_t (*go_on)(void* context);
} ranvier_listener;

typedef struct ranvier_settings {
  uint32_t size;
  uint32_t threads;       /* 0 for the driver's choice */
  const char* key_file;   /* empty for none */
  double timeout_seconds; /* how long a board may fail to answer */
} ranvier_settings;

#define RANVIER_NO_PERIOD UINT64_MAX

/* One of the two places for an image in a board's store. */
typedef struct ranvier_slot {
  uint64_t sequence; /* 0 if the slot holds no confirmed image. The highest whole one boots */
  uint64_t map_hash;
  uint64_t bytes;
  uint64_t period_us; /* at which it runs on its own after a boot, or RANVIER_NO_PERIOD */
} ranvier_slot;

/* Also a record of the wire protocol, so it never changes. Texts are padded with zero bytes. */
typedef struct ranvier_board_status {
  char serial[32];
  char kind[96];
  char profile[64];
  uint32_t chips;
  uint32_t cores_per_chip;
  uint64_t core_limits[7]; /* neurons, state words, DAs, SynMem words, axons, delay, microcode */
  uint64_t memory_bytes;   /* 0 for no limit */

  uint64_t image_bytes; /* of the loaded image; 0 if there is none */
  uint64_t map_hash;
  uint64_t steps_done;
  uint64_t period_us; /* at which it is running on its own, or RANVIER_NO_PERIOD */
  uint64_t missed_deadlines;
  uint64_t message_room; /* bytes for a request and its answer together */
  uint32_t piece_limit;  /* of a frame's payload */
  uint32_t lease_left_ms;

  uint64_t slot_bytes; /* the largest image that can be flashed */
  uint32_t store_is_volatile;
  int32_t booted_slot; /* that the loaded image came from, or -1 */
  ranvier_slot slots[2];
} ranvier_board_status;

/* Payloads for one input. The input emits the next row in each step in which it is due, and is silent once
 * the rows are used up. */
typedef struct ranvier_feed {
  uint32_t group;
  uint32_t rows;
  const int32_t* values; /* [rows][size of the input] */
} ranvier_feed;

/* A probe: records a per-neuron, per-source or per-target variable after each step that is a multiple of
 * `every`. */
typedef struct ranvier_tap {
  uint32_t variable;
  uint32_t as_bits; /* a row is one bit a lane, set where element 0 is not 0, padded to 32 bits */
  uint64_t every;
  int32_t* rows; /* the host's buffer, with room for every row that falls due; [rows][width][lanes] */
} ranvier_tap;

/* The check of an image that failed first: in the earliest step, with the lowest number, at the lowest
 * neuron. Also a record of the wire protocol. */
typedef struct ranvier_overflow {
  uint64_t step; /* 0 if none has failed */
  uint32_t check;
  uint32_t neuron; /* the source in a source pass, and otherwise the neuron or target */
} ranvier_overflow;

typedef struct ranvier_run {
  uint32_t size;
  uint32_t steps; /* at most 2^30 */
  const ranvier_feed* feeds;
  uint32_t feed_count;
  const ranvier_tap* taps;
  uint32_t tap_count;
  /* Out: the time of the steps, without moving feeds and taps to and from the device. It is wall time, or
   * the processor time of the calling thread if that does all the work. */
  double seconds;
  /* Out, and absent if `size` is too small. A run that overflows still returns RANVIER_OK. The device's state
   * is then wrong, and may be that of any later step of the call, so the host loads or restores it. */
  ranvier_overflow overflow;
} ranvier_run;

enum ranvier_piece_kind { RANVIER_VARIABLE_PIECE = 0, RANVIER_SYNMEM_PIECE = 1 };

/* A region to read: a whole variable, as [width][lanes], or a range of a connection's words as the image lays
 * them out. Also a record of the wire protocol. */
typedef struct ranvier_piece {
  uint32_t kind;
  uint32_t index; /* of the variable or the connection */
  uint64_t first; /* counted from the connection's first word; 0 for a variable */
  uint64_t count; /* of 64-bit words, or of all of a variable's 32-bit values */
} ranvier_piece;

typedef struct ranvier_device ranvier_device;

/* `list`, `open`, `close`, `load` and `run` are required. A later slot may be null or lie beyond `size`, and
 * the host then refuses what needs it. The table gains no more slots: new abilities are extensions. */
typedef struct ranvier_driver {
  uint32_t abi; /* RANVIER_DRIVER_ABI. The host reads nothing else unless it knows this version */
  uint32_t size;

  /* Reports each device that can be found without being named. */
  int32_t (*list)(const ranvier_listener*);
  /* `address` is empty for the default device. The listener lives until `close`. */
  int32_t (*open)(const char* address, const ranvier_settings*, const ranvier_listener*,
                  ranvier_device** out);
  void (*close)(ranvier_device*);

  /* Verifies an image and starts it before step 1, or from the checkpoint that it carries. The bytes are
   * 8-aligned, and live until `close` or until a later `load` has succeeded. */
  int32_t (*load)(ranvier_device*, const void* image, uint64_t bytes);
  /* Takes the next steps. */
  int32_t (*run)(ranvier_device*, ranvier_run*);

  /* Reads all the pieces between the same two steps, and says which. They follow each other in `words`, each
   * padded to 64 bits. */
  int32_t (*read)(ranvier_device*, const ranvier_piece* pieces, uint32_t count, uint64_t* words,
                  uint64_t* steps_done);
  /* Sets the step counter. The host then writes every variable, since the DAs' rings turn with the step. */
  int32_t (*seek)(ranvier_device*, uint64_t steps_done);
  /* A whole variable, as [width][lanes]. */
  int32_t (*write_variable)(ranvier_device*, uint32_t variable, const int32_t* values);
  /* All of a connection's SynMem words, as the image lays them out. A write that would change an index or a
   * delay is refused. */
  int32_t (*write_synmem)(ranvier_device*, uint32_t connection, const uint64_t* words);

  /* The rest is for boards, which outlive their hosts. In an emulator's driver these are null. */
  int32_t (*status)(ranvier_device*, ranvier_board_status*);
  /* In place of `load`: goes on with the board's image, which lives until the next call of either. Without
   * `to_control`, only reads may follow. */
  int32_t (*attach)(ranvier_device*, uint32_t to_control, const void** image, uint64_t* bytes,
                    uint64_t* steps_done);
  /* Succeeds only once the board has booted the image from its store, and confirmed it. */
  int32_t (*flash)(ranvier_device*, const void* image, uint64_t bytes, uint64_t period_us);
  /* Makes the board take a step of its own in each period, or with RANVIER_NO_PERIOD stop. */
  int32_t (*set_period)(ranvier_device*, uint64_t period_us);
  /* Takes the lease or gives it up, and says which step the board is at. */
  int32_t (*control)(ranvier_device*, uint32_t to_control, uint64_t* steps_done);

  const void* reserved[2]; /* null */

  /* Returns the table of an optional ability, by a name such as "ranvier.partial-writes/1", or null if the
   * device lacks it. The device is null before `open`. The table begins with its size and lives as long as
   * the library. A table that changes gets a new revision in its name. */
  const void* (*get_extension)(ranvier_device*, const char* name);
} ranvier_driver;

#endif
