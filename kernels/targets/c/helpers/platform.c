/*! prelude */
/* C leaves two things to the compiler, and this file needs what all common ones do: a right shift keeps the
 * sign, and a conversion to a signed type wraps. */
typedef char rv_needs_twos_complement[(int32_t)UINT32_C(0xfffffffc) >> 1 == -2 ? 1 : -1];

/* gcc 12 can give a loop's address the base 0, take that for a null pointer, and drop the calls of the
 * function. The second option keeps this pragma from turning loops into calls of the C library. */
#if defined(__GNUC__) && !defined(__clang__) && __GNUC__ >= 12
#pragma GCC optimize("no-delete-null-pointer-checks", "no-tree-loop-distribute-patterns")
#endif

/*! FLASH */
/* An AVR copies constants to its RAM unless they have this qualifier. */
#if defined(__AVR__) && defined(__FLASH) && !defined(__STRICT_ANSI__)
#define rv_FLASH __flash
#else
#define rv_FLASH
#endif

/*! NOINLINE */
/* A compiler that merged all stages into one function would take long over a network that has many. */
#if defined(__GNUC__)
#define rv_NOINLINE __attribute__((noinline))
#else
#define rv_NOINLINE
#endif

/*! HAS_DSP */
/* The DSP instructions of Cortex-M4, M7, M33 and others take weights a word at a time. */
#if defined(__GNUC__) && defined(__arm__) && defined(__ARM_FEATURE_SIMD32) && defined(__ARMEL__)
#define rv_HAS_DSP 1
#else
#define rv_HAS_DSP 0
#endif

/*! ALIGNED */
#if rv_HAS_DSP
#define rv_ALIGNED __attribute__((aligned(4)))
#else
#define rv_ALIGNED
#endif
