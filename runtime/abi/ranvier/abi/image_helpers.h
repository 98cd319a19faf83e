/* Inline functions for a driver that reads images: finding the sections, the rows and the fields of synapses,
 * and random numbers. They allocate nothing, and need no library to be linked.
 *
 * Only ranvier_locate_sections checks its input. The rest rely on the host, which verifies every table of an
 * image before it calls `load`. */
#ifndef RANVIER_ABI_IMAGE_HELPERS_H
#define RANVIER_ABI_IMAGE_HELPERS_H

#include <ranvier/abi/image.h>
#include <stddef.h>
#include <string.h>

/* The sections that a device reads, in place. */
typedef struct ranvier_sections {
  const ranvier_image_header* header;
  const ranvier_image_profile* profile;
  const ranvier_image_group* groups;
  const ranvier_image_variable* variables;
  const ranvier_image_phase* phases;
  const ranvier_image_collective* collectives;
  const ranvier_image_connection* connections;
  const ranvier_image_field* fields;
  const ranvier_image_pass* passes;
  const ranvier_instruction* code;
  const ranvier_image_core* cores;
  const ranvier_image_segment* segments;
  const int32_t* initial;
  const char* text;
  const ranvier_image_axon* axons;
  const uint64_t* synmem;
  const uint64_t* saved_state;
  uint32_t group_count;
  uint32_t variable_count;
  uint32_t connection_count;
  uint64_t instruction_count;
  uint64_t synmem_words;
  uint64_t saved_state_words;
} ranvier_sections;

/* Checks the magic, the version and the length of 8-aligned bytes, and finds their sections. Returns null, or
 * the cause of a refusal. */
static inline const char* ranvier_locate_sections(const void* image, uint64_t bytes, ranvier_sections* out) {
  const ranvier_image_header* header = (const ranvier_image_header*)image;
  if (bytes < sizeof *header || memcmp(header->magic, RANVIER_IMAGE_MAGIC, sizeof header->magic) != 0)
    return "it does not begin as an image does";
  if (header->version < 1 || header->version > RANVIER_IMAGE_VERSION)
    return "its format version is not known";

  const uint64_t* sizes = header->section_bytes;
  const void* starts[RANVIER_SECTION_COUNT];
  uint64_t used = sizeof *header;
  for (int i = 0; i < RANVIER_SECTION_COUNT; ++i) {
    if (used > bytes || sizes[i] > bytes - used) return "it is shorter than its header says";
    starts[i] = (const char*)image + used;
    used += (sizes[i] + 7) / 8 * 8;
  }
  if (used != bytes) return "its length is not the one in its header";

  out->header = header;
  out->profile = (const ranvier_image_profile*)starts[RANVIER_SECTION_PROFILE];
  out->groups = (const ranvier_image_group*)starts[RANVIER_SECTION_GROUPS];
  out->variables = (const ranvier_image_variable*)starts[RANVIER_SECTION_VARIABLES];
  out->phases = (const ranvier_image_phase*)starts[RANVIER_SECTION_PHASES];
  out->collectives = (const ranvier_image_collective*)starts[RANVIER_SECTION_COLLECTIVES];
  out->connections = (const ranvier_image_connection*)starts[RANVIER_SECTION_CONNECTIONS];
  out->fields = (const ranvier_image_field*)starts[RANVIER_SECTION_FIELDS];
  out->passes = (const ranvier_image_pass*)starts[RANVIER_SECTION_PASSES];
  out->code = (const ranvier_instruction*)starts[RANVIER_SECTION_CODE];
  out->cores = (const ranvier_image_core*)starts[RANVIER_SECTION_CORES];
  out->segments = (const ranvier_image_segment*)starts[RANVIER_SECTION_SEGMENTS];
  out->initial = (const int32_t*)starts[RANVIER_SECTION_INITIAL];
  out->text = (const char*)starts[RANVIER_SECTION_TEXT];
  out->axons = (const ranvier_image_axon*)starts[RANVIER_SECTION_AXONS];
  out->synmem = (const uint64_t*)starts[RANVIER_SECTION_SYNMEM];
  out->saved_state = (const uint64_t*)starts[RANVIER_SECTION_SAVED_STATE];
  out->group_count = (uint32_t)(sizes[RANVIER_SECTION_GROUPS] / sizeof *out->groups);
  out->variable_count = (uint32_t)(sizes[RANVIER_SECTION_VARIABLES] / sizeof *out->variables);
  out->connection_count = (uint32_t)(sizes[RANVIER_SECTION_CONNECTIONS] / sizeof *out->connections);
  out->instruction_count = sizes[RANVIER_SECTION_CODE] / sizeof *out->code;
  out->synmem_words = sizes[RANVIER_SECTION_SYNMEM] / 8;
  out->saved_state_words = sizes[RANVIER_SECTION_SAVED_STATE] / 8;
  return NULL; /* NOLINT(modernize-use-nullptr): this is C too */
}

/* Variables */

static inline uint64_t ranvier_variable_words(const ranvier_image_variable* variable) {
  return (uint64_t)variable->lanes * variable->width;
}

/* The 32-bit words that hold every variable. */
static inline uint64_t ranvier_state_words(const ranvier_sections* image) {
  if (image->variable_count == 0) return 0;
  const ranvier_image_variable* last = &image->variables[image->variable_count - 1];
  return last->offset + ranvier_variable_words(last);
}

/* Writes a variable's values as they are before step 1. */
static inline void ranvier_initial_values(const ranvier_sections* image,
                                          const ranvier_image_variable* variable, int32_t* values) {
  for (uint64_t i = 0; i < ranvier_variable_words(variable); ++i)
    values[i] = variable->initial == RANVIER_NONE ? variable->fill : image->initial[variable->initial + i];
}

/* The variable that counts the carries out of a DA's 32 bits, or RANVIER_NONE. */
static inline uint32_t ranvier_carries_of(const ranvier_sections* image, uint32_t accumulator) {
  if (accumulator + 1 >= image->variable_count) return RANVIER_NONE;
  const ranvier_image_variable* next = &image->variables[accumulator + 1];
  const int holds_carries =
      next->role == RANVIER_ACCUMULATOR && next->name.count == 0 && next->max < next->min;
  return holds_carries ? accumulator + 1 : RANVIER_NONE;
}

/* How many times 2^32 is lost when a term is added to a 32-bit sum. */
static inline int32_t ranvier_carry(int32_t sum, int64_t term) {
  return (int32_t)(((uint64_t)term + (uint64_t)(int64_t)sum + UINT64_C(0x80000000)) >> 32);
}

/* A carry out of a connection's own sum, ahead of its finish hook, counts this many times in the DA's
 * carries. */
static inline int32_t ranvier_finish_carry_factor(const ranvier_image_connection* connection) {
  return (int32_t)(connection->stream & 0xfffe) + 0x101;
}

/* Rows and synapses */

/* Where a synapse lies: its first word, counted from its connection's first, and its lowest bit there. */
typedef struct ranvier_place {
  uint64_t word;
  uint32_t bit;
} ranvier_place;

/* Row `index` of a segment, whatever the addressing. In a shared kernel `source` is the kernel's row, and
 * among slots it is the slots' number. */
static inline ranvier_image_axon ranvier_segment_row(const ranvier_sections* image,
                                                     const ranvier_image_connection* connection,
                                                     const ranvier_image_segment* segment, uint32_t index) {
  if (connection->addressing == RANVIER_INDEXED_ROWS) return image->axons[segment->first_axon + index];
  const ranvier_image_axon row = {segment->first_word + segment->words / segment->rows * index, index,
                                  (uint32_t)(segment->synapses / segment->rows)};
  return row;
}

/* The index of a source's row in a segment of dense or indexed rows, or RANVIER_NONE if it has none. */
static inline uint32_t ranvier_find_row(const ranvier_sections* image,
                                        const ranvier_image_connection* connection,
                                        const ranvier_image_segment* segment, uint32_t source) {
  if (connection->addressing != RANVIER_INDEXED_ROWS) return source;
  const ranvier_image_axon* axons = image->axons + segment->first_axon;
  for (uint32_t low = 0, high = segment->rows; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (axons[middle].source == source) return middle;
    if (axons[middle].source < source) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return RANVIER_NONE;
}

/* Synapse `index` of a row. A row starts on a word, and only a wide synapse lies in more than one. */
static inline ranvier_place ranvier_synapse_place(const ranvier_image_connection* connection,
                                                  const ranvier_image_axon* row, uint32_t index) {
  ranvier_place place = {row->first_word, 0};
  if (connection->synapse_bits == 0) return place;
  if (connection->synapse_bits > 64) {
    place.word += (uint64_t)index * (connection->synapse_bits / 64);
    return place;
  }
  const uint32_t per_word = 64 / connection->synapse_bits;
  place.word += index / per_word;
  place.bit = index % per_word * connection->synapse_bits;
  return place;
}

/* The neuron that synapse `index` of a row ends in, numbered within its population. Not for a kernel. */
static inline uint32_t ranvier_synapse_target(const ranvier_sections* image,
                                              const ranvier_image_connection* connection,
                                              const ranvier_image_segment* segment,
                                              const ranvier_image_axon* row, uint32_t index) {
  const uint32_t first = image->cores[segment->core].neurons.first;
  if (connection->addressing != RANVIER_INDEXED_ROWS) return first + index;
  const ranvier_place place = ranvier_synapse_place(connection, row, index);
  const uint64_t bits = image->synmem[connection->first_word + place.word] >> place.bit;
  return first + (uint32_t)(bits & ((UINT64_C(1) << connection->index_bits) - 1));
}

/* `words` are the connection's own. */
static inline int32_t ranvier_read_field(const ranvier_image_field* field, const uint64_t* words,
                                         ranvier_place place) {
  if (field->width == 0) return field->min;
  const uint64_t bits = words[place.word + field->offset / 64] >> (place.bit + field->offset % 64) &
                        ((UINT64_C(1) << field->width) - 1);
  const uint64_t sign = field->is_signed ? UINT64_C(1) << (field->width - 1) : 0;
  return (int32_t)(uint32_t)(((bits ^ sign) - sign) << field->shift);
}

/* Stores value / 2^shift, rounded down and wrapped to the field's bits. */
static inline void ranvier_write_field(const ranvier_image_field* field, uint64_t* words, ranvier_place place,
                                       int32_t value) {
  if (field->width == 0) return;
  const uint64_t mask = (UINT64_C(1) << field->width) - 1;
  const uint32_t low = place.bit + field->offset % 64;
  uint64_t* word = &words[place.word + field->offset / 64];
  *word = (*word & ~(mask << low)) | ((uint32_t)value >> field->shift & mask) << low;
}

/* Whether a pass or the host may change a field, which is counted from its connection's first. */
static inline int ranvier_is_changeable(const ranvier_sections* image,
                                        const ranvier_image_connection* connection, uint32_t field) {
  const ranvier_image_field* record = &image->fields[connection->fields.first + field];
  return record->width != 0 && (field != connection->delay_field || record->is_learnt_delay);
}

/* The longest delay that a synapse may have, now or later. */
static inline uint32_t ranvier_longest_delay(const ranvier_sections* image,
                                             const ranvier_image_connection* connection) {
  if (connection->delay_field == RANVIER_NONE) return 0;
  const ranvier_image_field* field = &image->fields[connection->fields.first + connection->delay_field];
  return field->is_learnt_delay ? (UINT32_C(1) << field->width) - 1 : (uint32_t)field->max;
}

/* The source of a slot in a connection of RANVIER_SLOTS, or RANVIER_NONE if it is free. `words` are the
 * connection's own, as they are now. */
static inline uint32_t ranvier_slot_source(const ranvier_sections* image,
                                           const ranvier_image_connection* connection, const uint64_t* words,
                                           ranvier_place place) {
  const uint32_t source =
      (uint32_t)ranvier_read_field(&image->fields[connection->fields.first], words, place);
  return source < image->groups[connection->source].size ? source : RANVIER_NONE;
}

/* The target position along one axis that a tap joins to a source neuron, or -1. */
static inline int32_t ranvier_kernel_position(const ranvier_kernel_axis* axis, int32_t source, int32_t tap) {
  const int32_t offset =
      source / axis->source_pitch % axis->source_size + axis->padding - tap * axis->dilation;
  const int hits = offset >= 0 && offset % axis->stride == 0 && offset / axis->stride < axis->target_size;
  return hits ? offset / axis->stride : -1;
}

/* Follows one of the x.taps * y.taps taps of a shared kernel from a source neuron. Returns the kernel's row,
 * or RANVIER_NONE if the tap misses. Synapse i of that row reaches neuron *first_target + i * target_pitch.
 */
static inline uint32_t ranvier_kernel_reach(const ranvier_kernel* kernel, uint32_t source, int32_t tap,
                                            uint32_t* first_target) {
  const int32_t x = ranvier_kernel_position(&kernel->x, (int32_t)source, tap / kernel->y.taps);
  const int32_t y = ranvier_kernel_position(&kernel->y, (int32_t)source, tap % kernel->y.taps);
  if (x < 0 || y < 0) return RANVIER_NONE;
  const int32_t channel = (int32_t)source / kernel->source_pitch % kernel->source_channels;
  const int32_t group = channel / (kernel->source_channels / kernel->groups);
  const int32_t first_channel = group * (kernel->target_channels / kernel->groups);
  *first_target = (uint32_t)(x * kernel->x.target_pitch + y * kernel->y.target_pitch +
                             first_channel * kernel->target_pitch);
  return (uint32_t)(channel * kernel->x.taps * kernel->y.taps + tap);
}

/* Random numbers */

/* Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011). Replaces the counter with its four random words. */
static inline void ranvier_philox(uint32_t counter[4], uint64_t key) {
  uint32_t key_low = (uint32_t)key;
  uint32_t key_high = (uint32_t)(key >> 32);
  for (int round = 0; round < 10; ++round) {
    const uint64_t even = UINT64_C(0xD2511F53) * counter[0];
    const uint64_t odd = UINT64_C(0xCD9E8D57) * counter[2];
    counter[0] = (uint32_t)(odd >> 32) ^ counter[1] ^ key_low;
    counter[1] = (uint32_t)odd;
    counter[2] = (uint32_t)(even >> 32) ^ counter[3] ^ key_high;
    counter[3] = (uint32_t)even;
    key_low += 0x9E3779B9;
    key_high += 0xBB67AE85;
  }
}

/* The opcode RANDOM, whose immediate is `draw`. `ordinal` counts the earlier synapses of the same source and
 * target, or is a slot's number, and `iter` is the round of a repeated pass. What a hook does not have is 0.
 */
static inline int32_t ranvier_random_bits(uint64_t stream, uint64_t step, uint32_t source, uint32_t target,
                                          uint32_t ordinal, uint32_t iter, uint32_t draw) {
  uint32_t counter[4] = {target, source, ((uint32_t)step & ~UINT32_C(3)) | draw % 4,
                         draw / 4 | iter << 8 | ordinal << 16};
  ranvier_philox(counter, stream + (step >> 32));
  return (int32_t)counter[step % 4];
}

#endif
