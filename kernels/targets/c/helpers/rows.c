/*! add_row_TYPE */
static void rv_add_row_TYPE(int32_t* sums, uint32_t count, const rv_FLASH TYPE_t* row, int32_t payload) {
  for (uint32_t i = 0; i < count; ++i) sums[i] = rv_add(sums[i], rv_mul(row[i], payload));
}

/*! add_rows_TYPE */
/* Adds four rows of weights, each times its payload, so that a sum is loaded and stored once for all four. */
static void rv_add_rows_TYPE(int32_t* sums, uint32_t first, uint32_t end, const rv_FLASH TYPE_t* const* rows,
                             const int32_t* payloads) {
  const rv_FLASH TYPE_t *a = rows[0] + first, *b = rows[1] + first, *c = rows[2] + first,
                        *d = rows[3] + first;
  const int32_t p = payloads[0], q = payloads[1], r = payloads[2], s = payloads[3];
  for (int32_t* sum = sums + first; sum != sums + end; ++sum)
    *sum = rv_add(rv_add(rv_add(rv_add(*sum, rv_mul(*a++, p)), rv_mul(*b++, q)), rv_mul(*c++, r)),
                  rv_mul(*d++, s));
}

/*! add_rows_with_carries_TYPE */
/* Adds four rows of weights, each times its payload, to sums that may wrap. */
static void rv_add_rows_with_carries_TYPE(int32_t* sums, int32_t* carries, uint32_t count,
                                          const rv_FLASH TYPE_t* const* rows, const int32_t* payloads) {
  const rv_FLASH TYPE_t *a = rows[0], *b = rows[1], *c = rows[2], *d = rows[3];
  const int32_t p = payloads[0], q = payloads[1], r = payloads[2], s = payloads[3];
  for (const int32_t* end = sums + count; sums != end; ++sums, ++carries) {
    uint64_t term = (uint64_t)((int64_t)*a++ * p);
    term += (uint64_t)((int64_t)*b++ * q);
    term += (uint64_t)((int64_t)*c++ * r);
    term += (uint64_t)((int64_t)*d++ * s);
    rv_accumulate(sums, carries, (int64_t)term);
  }
}

/*! headroom */
/* How much can be added to, or taken from, any of the sums. */
static uint32_t rv_headroom(const int32_t* sums, uint32_t count) {
  int32_t bits = 0;
  for (uint32_t i = 0; i < count; ++i) bits |= sums[i] ^ (sums[i] >> 31);
  return (uint32_t)(INT32_MAX - bits);
}

/*! spend */
/* Takes the sizes of some payloads from *room. If it has too little, it returns 0 and leaves none. */
static int rv_spend(uint32_t* room, const int32_t* payloads, int count) {
  for (int i = 0; i < count; ++i) {
    const uint32_t size = (uint32_t)(payloads[i] < 0 ? rv_sub(0, payloads[i]) : payloads[i]);
    if (size > *room) {
      *room = 0;
      return 0;
    }
    *room -= size;
  }
  return 1;
}

/*! dsp_word */
#if rv_HAS_DSP
/* Two 16-bit weights, or four of 8 bits. */
typedef uint32_t __attribute__((may_alias)) rv_dsp_word;

/* sum + the product of the low halves of a and b + that of their high halves. */
static inline int32_t rv_dsp_smlad(uint32_t a, uint32_t b, int32_t sum) {
  __asm__("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(a), "r"(b), "r"(sum));
  return sum;
}

/* The low halves of a and b as one word. */
static inline uint32_t rv_dsp_lows(uint32_t a, uint32_t b) {
  __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

/* Their high halves. */
static inline uint32_t rv_dsp_highs(uint32_t a, uint32_t b) {
  __asm__("pkhtb %0, %2, %1, asr #16" : "=r"(a) : "r"(a), "r"(b));
  return a;
}

/* Whether four payloads fit 16 bits each. */
static inline int rv_dsp_takes(const int32_t* payloads) {
  uint32_t bits = 0;
  for (int i = 0; i < 4; ++i) bits |= (uint32_t)payloads[i] + 0x8000;
  return bits <= 0xffff;
}
#endif

/*! add_aligned_rows_int16 */
static void rv_add_aligned_rows_int16(int32_t* sums, uint32_t count, const rv_FLASH int16_t* const* rows,
                                      const int32_t* payloads) {
  uint32_t done = 0;
#if rv_HAS_DSP
  if (rv_dsp_takes(payloads)) {
    const rv_dsp_word *a = (const void*)rows[0], *b = (const void*)rows[1];
    const rv_dsp_word *c = (const void*)rows[2], *d = (const void*)rows[3];
    const uint32_t pq = rv_dsp_lows((uint32_t)payloads[0], (uint32_t)payloads[1]);
    const uint32_t rs = rv_dsp_lows((uint32_t)payloads[2], (uint32_t)payloads[3]);
    done = count / 2 * 2;
    for (int32_t* sum = sums; sum != sums + done; sum += 2) {
      uint32_t x = *a++, y = *b++;
      const int32_t even = rv_dsp_smlad(rv_dsp_lows(x, y), pq, sum[0]);
      const int32_t odd = rv_dsp_smlad(rv_dsp_highs(x, y), pq, sum[1]);
      x = *c++;
      y = *d++;
      sum[0] = rv_dsp_smlad(rv_dsp_lows(x, y), rs, even);
      sum[1] = rv_dsp_smlad(rv_dsp_highs(x, y), rs, odd);
    }
  }
#endif
  if (done != count) rv_add_rows_int16(sums, done, count, rows, payloads);
}

/*! dsp_add_bytes */
#if rv_HAS_DSP
/* Adds to two sums the bytes a0 * p + b0 * q and a1 * p + b1 * q, given as the words a0 a1 b0 b1 and p q. */
static inline void rv_dsp_add_bytes(int32_t* sums, uint32_t weights, uint32_t payloads) {
  uint32_t even, odd;
  __asm__("sxtb16 %0, %1" : "=r"(even) : "r"(weights));
  __asm__("sxtb16 %0, %1, ror #8" : "=r"(odd) : "r"(weights));
  sums[0] = rv_dsp_smlad(even, payloads, sums[0]);
  sums[1] = rv_dsp_smlad(odd, payloads, sums[1]);
}
#endif

/*! add_aligned_rows_int8 */
static void rv_add_aligned_rows_int8(int32_t* sums, uint32_t count, const rv_FLASH int8_t* const* rows,
                                     const int32_t* payloads) {
  uint32_t done = 0;
#if rv_HAS_DSP
  if (rv_dsp_takes(payloads)) {
    const rv_dsp_word *a = (const void*)rows[0], *b = (const void*)rows[1];
    const rv_dsp_word *c = (const void*)rows[2], *d = (const void*)rows[3];
    const uint32_t pq = rv_dsp_lows((uint32_t)payloads[0], (uint32_t)payloads[1]);
    const uint32_t rs = rv_dsp_lows((uint32_t)payloads[2], (uint32_t)payloads[3]);
    done = count / 4 * 4;
    for (int32_t* sum = sums; sum != sums + done; sum += 4) {
      const uint32_t w = *a++, x = *b++, y = *c++, z = *d++;
      rv_dsp_add_bytes(sum, rv_dsp_lows(w, x), pq);
      rv_dsp_add_bytes(sum, rv_dsp_lows(y, z), rs);
      rv_dsp_add_bytes(sum + 2, rv_dsp_highs(w, x), pq);
      rv_dsp_add_bytes(sum + 2, rv_dsp_highs(y, z), rs);
    }
  }
#endif
  if (done != count) rv_add_rows_int8(sums, done, count, rows, payloads);
}
