/*! prelude */
/* C leaves two things to the compiler, and this file needs what all common ones do: a right shift keeps the
 * sign, and a conversion to a signed type wraps. */
typedef char rv_needs_twos_complement[(int32_t)UINT32_C(0xfffffffc) >> 1 == -2 ? 1 : -1];

/*! FLASH */
/* An AVR copies constants to its RAM unless they have this qualifier. */
#if defined(__AVR__) && defined(__FLASH) && !defined(__STRICT_ANSI__)
#define rv_FLASH __flash
#else
#define rv_FLASH
#endif

/*! NOINLINE */
/* A compiler that merged all stages into one function would take long over a network that has many.
 * gcc 12 can also take a loop's own address for a null pointer, and would then drop the stage's call. */
#if defined(__GNUC__) && __GNUC__ >= 8 && !defined(__clang__)
#define rv_NOINLINE __attribute__((noipa))
#elif defined(__GNUC__)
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
