/*! add */
static inline int32_t rv_add(int32_t a, int32_t b) { return (int32_t)((uint32_t)a + (uint32_t)b); }

/*! sub */
static inline int32_t rv_sub(int32_t a, int32_t b) { return (int32_t)((uint32_t)a - (uint32_t)b); }

/*! mul */
static inline int32_t rv_mul(int32_t a, int32_t b) { return (int32_t)((uint32_t)a * (uint32_t)b); }

/*! divide */
static inline int32_t rv_divide(int32_t a, int32_t b) { return b == 0 ? 0 : b == -1 ? rv_sub(0, a) : a / b; }

/*! min */
static inline int32_t rv_min(int32_t a, int32_t b) { return a < b ? a : b; }

/*! max */
static inline int32_t rv_max(int32_t a, int32_t b) { return a < b ? b : a; }

/*! shl */
static inline int32_t rv_shl(int32_t a, int32_t n) {
  return (uint32_t)n < 32 ? (int32_t)((uint32_t)a << n) : 0;
}

/*! shr */
static inline int32_t rv_shr(int32_t a, int32_t n) {
  return (uint32_t)n < 32 ? (int32_t)((uint32_t)a >> n) : 0;
}

/*! sar */
static inline int32_t rv_sar(int32_t a, int32_t n) { return a >> ((uint32_t)n < 32 ? n : 31); }

/*! saturate */
static inline int32_t rv_saturate(int64_t wide) {
  return wide == (int32_t)wide ? (int32_t)wide : wide < 0 ? INT32_MIN : INT32_MAX;
}

/*! scale_down */
/* a * b / 2^shift, rounded down. */
static inline int64_t rv_scale_down(int32_t a, int32_t b, int shift) { return ((int64_t)a * b) >> shift; }

/*! scale_to_zero */
/* a * b / 2^shift, rounded toward zero. */
static inline int64_t rv_scale_to_zero(int32_t a, int32_t b, int shift) {
  const int64_t product = (int64_t)a * b;
  return (product + ((product >> 63) & ((INT64_C(1) << shift) - 1))) >> shift;
}

/*! add_wraps */
static inline int32_t rv_add_wraps(int32_t a, int32_t b) {
  return ((a ^ rv_add(a, b)) & (b ^ rv_add(a, b))) < 0;
}

/*! sub_wraps */
static inline int32_t rv_sub_wraps(int32_t a, int32_t b) { return ((a ^ rv_sub(a, b)) & (a ^ b)) < 0; }

/*! mul_wraps */
static inline int32_t rv_mul_wraps(int32_t a, int32_t b) { return (int64_t)a * b != rv_mul(a, b); }

/*! shl_wraps */
static inline int32_t rv_shl_wraps(int32_t a, int32_t n) { return rv_sar(rv_shl(a, n), n) != a; }

/*! accumulate */
/* Adds to a sum, and counts how often it wraps: the exact total is *sum + 2^32 * *carries. */
static inline void rv_accumulate(int32_t* sum, int32_t* carries, int64_t term) {
  const uint64_t total = (uint64_t)term + (uint64_t)(int64_t)*sum;
  *sum = (int32_t)(uint32_t)total;
  *carries = rv_add(*carries, (int32_t)(uint32_t)((total + UINT32_C(0x80000000)) >> 32));
}

/*! modulo */
/* The first 2^32 steps need no 64-bit division. */
static inline uint32_t rv_modulo(uint64_t step, uint32_t period) {
  return (step >> 32) == 0 ? (uint32_t)step % period : (uint32_t)(step % period);
}

/*! random */
/* 32 bits from Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). They depend on the arguments alone. */
static int32_t rv_random(uint64_t stream, uint64_t step, uint32_t source, uint32_t target, uint32_t ordinal,
                         uint32_t iter, uint32_t draw) {
  const uint64_t key = stream + (step >> 32);
  uint32_t key_low = (uint32_t)key, key_high = (uint32_t)(key >> 32);
  uint32_t a = target, b = source, c = ((uint32_t)step & ~UINT32_C(3)) | (draw % 4);
  uint32_t d = (draw / 4) | (iter << 8) | (ordinal << 16);
  for (int i = 0; i < 10; ++i) {
    const uint64_t even = (uint64_t)a * UINT32_C(0xd2511f53), odd = (uint64_t)c * UINT32_C(0xcd9e8d57);
    a = (uint32_t)(odd >> 32) ^ b ^ key_low;
    b = (uint32_t)odd;
    c = (uint32_t)(even >> 32) ^ d ^ key_high;
    d = (uint32_t)even;
    key_low += UINT32_C(0x9e3779b9);
    key_high += UINT32_C(0xbb67ae85);
  }
  return (int32_t)((step & 2) != 0 ? ((step & 1) != 0 ? d : c) : ((step & 1) != 0 ? b : a));
}
