/*! fill */
static void rv_fill(int32_t* values, uint32_t count, int32_t value) {
  for (uint32_t i = 0; i < count; ++i) values[i] = value;
}

/*! block_sum */
static void rv_block_sum(const int32_t* keys, int32_t* results, uint32_t count) {
  int32_t sum = 0;
  for (uint32_t i = 0; i < count; ++i) sum = rv_add(sum, keys[i]);
  rv_fill(results, count, sum);
}

/*! block_min */
static void rv_block_min(const int32_t* keys, int32_t* results, uint32_t count) {
  int32_t least = INT32_MAX;
  for (uint32_t i = 0; i < count; ++i) least = rv_min(least, keys[i]);
  rv_fill(results, count, least);
}

/*! block_max */
static void rv_block_max(const int32_t* keys, int32_t* results, uint32_t count) {
  int32_t greatest = INT32_MIN;
  for (uint32_t i = 0; i < count; ++i) greatest = rv_max(greatest, keys[i]);
  rv_fill(results, count, greatest);
}

/*! top_k */
/* Marks the k largest keys among those whose mask is not 0. Ties go to the first or to the last. */
static void rv_top_k(const int32_t* keys, const int32_t* masks, int32_t* results, uint32_t count, uint32_t k,
                     int ties_to_last) {
  /* Bisection finds the largest value that k keys reach, and needs no memory. */
  int32_t low = INT32_MAX, high = INT32_MIN;
  for (uint32_t i = 0; i < count; ++i) {
    if (masks[i] == 0) continue;
    low = rv_min(low, keys[i]);
    high = rv_max(high, keys[i]);
  }
  if (k == 1) low = high;
  while (low < high) {
    const int32_t middle = high - (int32_t)((uint32_t)rv_sub(high, low) / 2);
    uint32_t reaching = 0;
    for (uint32_t i = 0; i < count; ++i) reaching += masks[i] != 0 && keys[i] >= middle;
    if (reaching >= k) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  for (uint32_t i = 0; i < count; ++i) {
    results[i] = masks[i] != 0 && keys[i] > low;
    k -= (uint32_t)results[i];
  }
  for (uint32_t i = 0; i < count && k != 0; ++i) {
    const uint32_t at = ties_to_last ? count - 1 - i : i;
    if (masks[at] == 0 || keys[at] != low) continue;
    results[at] = 1;
    --k;
  }
}

/*! are_within */
static int rv_are_within(const int32_t* values, uint32_t count, int32_t least, int32_t greatest) {
  const uint32_t span = (uint32_t)rv_sub(greatest, least);
  for (const int32_t* end = values + count; values != end; ++values) {
    if ((uint32_t)rv_sub(*values, least) > span) return 0;
  }
  return 1;
}

/*! insert_synapse */
/* Adds post, pre and value to a list of `count` such entries. A post's entries stay sorted by pre. */
static void rv_insert_synapse(int32_t* list, uint32_t count, int32_t post, int32_t pre, int32_t value) {
  int32_t* entry = list + 3 * count;
  for (; entry != list && entry[-3] == post && entry[-2] > pre; entry -= 3) {
    for (int i = 0; i < 3; ++i) entry[i] = entry[i - 3];
  }
  entry[0] = post;
  entry[1] = pre;
  entry[2] = value;
}

/*! hash */
static uint32_t rv_hash(uint32_t hash, const int32_t* words, uint32_t count) {
  for (uint32_t i = 0; i < count; ++i) {
    hash = (hash ^ (uint32_t)words[i]) * UINT32_C(0x9e3779b1);
    hash = (hash ^ (hash >> 15)) + 1;
  }
  return hash;
}
