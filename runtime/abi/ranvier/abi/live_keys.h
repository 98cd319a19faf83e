/* Live keys that programs read in fixed point. ranvier_host.extension gives the table.
 *
 * A key has a variable that holds what users get and set. Its *words* are further variables, which the host
 * computes from that by a conversion. The image keeps the conversions, so a host needs no plugin to set a
 * key.
 *
 * A checkpoint identifies a network by its programs with the keys fixed. The role with which a model declares
 * a key's or a word's variable says what it is there: with RANVIER_PARAMETER a constant, and with
 * RANVIER_SCRATCH or RANVIER_TABLE the variable as declared. In the image each of them is a parameter. */
#ifndef RANVIER_ABI_LIVE_KEYS_H
#define RANVIER_ABI_LIVE_KEYS_H

#include <ranvier/abi/plugin.h>

#define RANVIER_LIVE_KEYS "ranvier.live_keys/1"

/* What a step of a conversion makes of the double x, with its operand a. */
enum ranvier_conversion_op {
  RANVIER_TIMES = 0,    /* x a */
  RANVIER_PLUS = 1,     /* x + a */
  RANVIER_DIVIDES = 2,  /* a / x */
  RANVIER_EXP = 3,      /* e^x */
  RANVIER_LOG2 = 4,     /* log2 x */
  RANVIER_ROUND = 5,    /* the nearest integer, with halves away from 0 */
  RANVIER_TRUNCATE = 6, /* toward 0 */
  RANVIER_FRACTION = 7, /* x - floor(x) */
  /* For a Poisson distribution with the mean x, in 0..1e6, that is sampled by a uniform int32: */
  RANVIER_POISSON_LEAST = 8, /* the least count that a draw gives */
  RANVIER_POISSON_CDF = 9,   /* a list: for each count from there, the greatest draw that gives it */
  /* That list, without an upper tail of less than 2^-26, as a binary search tree whose node n has the
   * children 2n and 2n + 1. It has 2^a nodes, or as few as will do if a is 0. */
  RANVIER_POISSON_TREE = 10
};

typedef struct ranvier_conversion_step {
  uint32_t op;
  uint32_t reserved; /* 0 */
  double operand;
} ranvier_conversion_step;

/* A step that gives a list must be the last. */
typedef struct ranvier_conversion {
  const ranvier_conversion_step* steps;
  uint32_t count;
} ranvier_conversion;

typedef struct ranvier_live_key {
  uint32_t size;
  int32_t variable; /* of integers or reals. Programs may read one of integers */
  const char* name;
  double least; /* what users may set */
  double greatest;
  const char* reason;    /* for a user whose value is refused: why, and what to do. It may be empty */
  int32_t divisor;       /* the variable of an earlier uniform key, or RANVIER_NO_VARIABLE */
  double greatest_ratio; /* of this key to that one */
} ranvier_live_key;

typedef struct ranvier_key_word {
  uint32_t size;
  int32_t
      variable; /* with the lanes of the key's, and an element for each number that the conversion gives */
  int32_t key;  /* the key's variable */
  int32_t min;  /* a value of the key is refused unless it gives integers in this range */
  int32_t max;
  ranvier_conversion conversion;
} ranvier_key_word;

typedef struct ranvier_live_keys_host {
  uint32_t size;

  /* [any time, any thread] Returns how many numbers the conversion gives, of which it writes the first
   * `room`. That is 0 if it has no result. */
  uint32_t (*convert)(ranvier_conversion, double x, uint32_t room, double* out);

  /* [during build] A key comes before its words. */
  void (*add_key)(ranvier_builder*, const ranvier_live_key*);
  void (*add_word)(ranvier_builder*, const ranvier_key_word*);
  /* [during build] A uniform variable that the compiler replaces by 1, or by 0 where it fixes the keys. */
  int32_t (*live_flag)(ranvier_builder*);
} ranvier_live_keys_host;

#endif
