/*! FPU */
/* Floats are kept as their bits, and no C float arithmetic is done on them, so that options such as
 * -ffast-math or -ffp-contract cannot change a result. The FPU of an Arm or a RISC-V is reached through
 * inline assembly. Any other processor computes the same bits in integers. */
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FP) && (__ARM_FP & 4)
#define rv_FPU 1
#define rv_FPU_2(name, r, a, b) __asm__ volatile("v" name ".f32 %0, %1, %2" : "=t"(r) : "t"(a), "t"(b))
#define rv_FPU_SQRT(r, a) __asm__ volatile("vsqrt.f32 %0, %1" : "=t"(r) : "t"(a))
#elif defined(__GNUC__) && defined(__riscv_flen) && defined(__riscv_fdiv)
#define rv_FPU 1
#define rv_FPU_2(name, r, a, b) __asm__ volatile("f" name ".s %0, %1, %2, rne" : "=f"(r) : "f"(a), "f"(b))
#define rv_FPU_SQRT(r, a) __asm__ volatile("fsqrt.s %0, %1, rne" : "=f"(r) : "f"(a))
#else
#define rv_FPU 0
#endif

#if rv_FPU
typedef union {
  int32_t bits;
  float real;
} rv_real;
#endif

/*! swap_float_mode */
/* Returns the earlier mode. A step runs in the mode 0x02000000: Arm's FPU then rounds to nearest, keeps
 * subnormals and gives every NaN the same bits. RISC-V's instructions do that in any mode. */
static inline uint32_t rv_swap_float_mode(uint32_t mode) {
#if rv_FPU && defined(__arm__)
  uint32_t earlier;
  __asm__ volatile("vmrs %0, fpscr\n\tvmsr fpscr, %1" : "=&r"(earlier) : "r"(mode) : "memory");
  return earlier;
#else
  return mode;
#endif
}

/*! WITHOUT_FPU */
/* Marks what a processor with an FPU may not need. */
#if defined(__GNUC__)
#define rv_WITHOUT_FPU __attribute__((unused))
#else
#define rv_WITHOUT_FPU
#endif

/*! NAN */
#define rv_NAN INT32_C(0x7fc00000)

/*! INFINITY */
#define rv_INFINITY INT32_C(0x7f800000)

/*! magnitude */
rv_WITHOUT_FPU static inline int32_t rv_magnitude(int32_t a) { return a & INT32_MAX; }

/*! either_is_nan */
rv_WITHOUT_FPU static inline int rv_either_is_nan(int32_t a, int32_t b) {
  return rv_magnitude(a) > rv_INFINITY || rv_magnitude(b) > rv_INFINITY;
}

/*! rank */
/* An integer that rises with the float. Both zeros give 0. */
static inline int32_t rv_rank(int32_t a) { return a < 0 ? -rv_magnitude(a) : a; }

/*! shift_sticky */
/* Shifts right, and sets the lowest bit if any that was set is lost. */
rv_WITHOUT_FPU static inline uint32_t rv_shift_sticky(uint32_t digits, int32_t n) {
  if (n > 31) return digits != 0;
  return (digits >> n) | ((digits & ((UINT32_C(1) << n) - 1)) != 0);
}

/*! float_round */
/* The float nearest to digits * 2^(exponent - 157), with ties to even. The sign is the top bit of `sign`. */
rv_WITHOUT_FPU static int32_t rv_float_round(int32_t sign, int32_t exponent, uint32_t digits) {
  sign &= INT32_MIN;
  if (digits == 0) return sign;
  for (; (digits >> 31) != 0; ++exponent) digits = rv_shift_sticky(digits, 1);
  for (; (digits >> 30) == 0; --exponent) digits <<= 1;
  if (exponent > 254) return sign | rv_INFINITY;
  if (exponent < 1) {
    digits = rv_shift_sticky(digits, 1 - exponent);
    exponent = 1;
  }
  return sign | (((exponent - 1) << 23) + (int32_t)((digits + 63 + ((digits >> 7) & 1)) >> 7));
}

/*! float_digits */
#if !rv_FPU
/* The reverse of rounding, for a finite float that is not 0. Its leading one comes to bit 30. */
static uint32_t rv_float_digits(int32_t a, int32_t* exponent) {
  uint32_t digits = ((uint32_t)a & UINT32_C(0x7fffff)) << 7;
  *exponent = rv_magnitude(a) >> 23;
  if (*exponent != 0) return digits | UINT32_C(0x40000000);
  for (*exponent = 1; (digits >> 30) == 0; --*exponent) digits <<= 1;
  return digits;
}
#endif

/*! int_to_float */
static int32_t rv_int_to_float(int32_t a) {
  return rv_float_round(a, 157, (uint32_t)(a < 0 ? rv_sub(0, a) : a));
}

/*! float_add */
#if rv_FPU
static inline int32_t rv_float_add(int32_t a, int32_t b) {
  rv_real x = {a}, y = {b};
  rv_FPU_2("add", x.real, x.real, y.real);
  return x.bits;
}
#else
static int32_t rv_float_add(int32_t a, int32_t b) {
  const int32_t large = rv_magnitude(a) < rv_magnitude(b) ? b : a, small = large ^ a ^ b;
  int32_t exponent, small_exponent;
  uint32_t digits, small_digits;
  if (rv_either_is_nan(a, b)) return rv_NAN;
  if ((a ^ b) == INT32_MIN) return rv_magnitude(a) == rv_INFINITY ? rv_NAN : 0;
  if (rv_magnitude(large) == rv_INFINITY || rv_magnitude(small) == 0) return large;
  digits = rv_float_digits(large, &exponent);
  small_digits = rv_float_digits(small, &small_exponent);
  small_digits = rv_shift_sticky(small_digits, exponent - small_exponent);
  return rv_float_round(large, exponent, (a ^ b) < 0 ? digits - small_digits : digits + small_digits);
}
#endif

/*! float_sub */
static inline int32_t rv_float_sub(int32_t a, int32_t b) { return rv_float_add(a, b ^ INT32_MIN); }

/*! float_mul */
#if rv_FPU
static inline int32_t rv_float_mul(int32_t a, int32_t b) {
  rv_real x = {a}, y = {b};
  rv_FPU_2("mul", x.real, x.real, y.real);
  return x.bits;
}
#else
static int32_t rv_float_mul(int32_t a, int32_t b) {
  const int32_t sign = (a ^ b) & INT32_MIN;
  const int has_zero = rv_magnitude(a) == 0 || rv_magnitude(b) == 0;
  int32_t a_exponent, b_exponent;
  uint64_t product;
  if (rv_either_is_nan(a, b)) return rv_NAN;
  if (rv_magnitude(a) == rv_INFINITY || rv_magnitude(b) == rv_INFINITY)
    return has_zero ? rv_NAN : sign | rv_INFINITY;
  if (has_zero) return sign;
  product = (uint64_t)rv_float_digits(a, &a_exponent) * rv_float_digits(b, &b_exponent);
  return rv_float_round(sign, a_exponent + b_exponent - 125,
                        (uint32_t)(product >> 32) | ((uint32_t)product != 0));
}
#endif

/*! float_divide */
#if rv_FPU
static inline int32_t rv_float_divide(int32_t a, int32_t b) {
  rv_real x = {a}, y = {b};
  rv_FPU_2("div", x.real, x.real, y.real);
  return x.bits;
}
#else
static int32_t rv_float_divide(int32_t a, int32_t b) {
  const int32_t sign = (a ^ b) & INT32_MIN;
  int32_t a_exponent, b_exponent;
  uint32_t rest, divisor, digits = 0;
  if (rv_either_is_nan(a, b)) return rv_NAN;
  if (rv_magnitude(a) == rv_INFINITY || rv_magnitude(b) == 0)
    return rv_magnitude(a) == rv_magnitude(b) ? rv_NAN : sign | rv_INFINITY;
  if (rv_magnitude(b) == rv_INFINITY || rv_magnitude(a) == 0) return sign;
  rest = rv_float_digits(a, &a_exponent);
  divisor = rv_float_digits(b, &b_exponent);
  for (int i = 0; i < 31; ++i, rest <<= 1) {
    digits = (digits << 1) | (rest >= divisor);
    if (rest >= divisor) rest -= divisor;
  }
  return rv_float_round(sign, a_exponent - b_exponent + 127, digits | (rest != 0));
}
#endif

/*! float_sqrt */
#if rv_FPU
static inline int32_t rv_float_sqrt(int32_t a) {
  rv_real x = {a};
  rv_FPU_SQRT(x.real, x.real);
  return x.bits;
}
#else
static int32_t rv_float_sqrt(int32_t a) {
  int32_t exponent;
  uint64_t rest, root = 0;
  if (rv_magnitude(a) == 0 || a == rv_INFINITY) return a;
  if (a < 0 || a > rv_INFINITY) return rv_NAN;
  rest = rv_float_digits(a, &exponent);
  rest <<= exponent % 2 != 0 ? 30 : 31;
  for (uint64_t bit = UINT64_C(1) << 60; bit != 0; bit >>= 2) {
    const int fits = rest >= root + bit;
    if (fits) rest -= root + bit;
    root = (root >> 1) + (fits ? bit : 0);
  }
  return rv_float_round(0, (exponent + 127) / 2, (uint32_t)root | (rest != 0));
}
#endif

/*! float_min */
static inline int32_t rv_float_min(int32_t a, int32_t b) {
  return rv_either_is_nan(a, b) ? rv_NAN : rv_rank(b) < rv_rank(a) ? b : a;
}

/*! float_max */
static inline int32_t rv_float_max(int32_t a, int32_t b) {
  return rv_either_is_nan(a, b) ? rv_NAN : rv_rank(a) < rv_rank(b) ? b : a;
}

/*! float_eq */
static inline int32_t rv_float_eq(int32_t a, int32_t b) {
  return !rv_either_is_nan(a, b) && rv_rank(a) == rv_rank(b);
}

/*! float_lt */
static inline int32_t rv_float_lt(int32_t a, int32_t b) {
  return !rv_either_is_nan(a, b) && rv_rank(a) < rv_rank(b);
}

/*! float_le */
static inline int32_t rv_float_le(int32_t a, int32_t b) {
  return !rv_either_is_nan(a, b) && rv_rank(a) <= rv_rank(b);
}

/*! float_to_int */
/* Toward zero and saturated; 0 for a NaN. */
static int32_t rv_float_to_int(int32_t a) {
  const int32_t exponent = rv_magnitude(a) >> 23;
  int32_t whole;
  if (rv_magnitude(a) > rv_INFINITY || exponent < 127) return 0;
  if (exponent > 157) return a < 0 ? INT32_MIN : INT32_MAX;
  whole = (((a & INT32_C(0x7fffff)) << 7) | INT32_C(0x40000000)) >> (157 - exponent);
  return a < 0 ? -whole : whole;
}
