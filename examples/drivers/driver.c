/* An example driver in plain C, for the device "tiny". This file is its side of the driver ABI: it checks
 * each call's arguments, and hands the work to the engine of machine.h. */
#include <ranvier/abi/capabilities.h>
#include <stdlib.h>
#include <time.h>

#include "machine.h"

#define LAST_OPCODE RANVIER_OP_ASSUME_RANGE /* the engine runs every opcode up to this one */

struct ranvier_device {
  const ranvier_listener* listener;
  machine machine; /* all zeros until an image is loaded */
};

static int32_t fail(const ranvier_listener* listener, int32_t status, const char* cause) {
  listener->log(listener->context, RANVIER_LOG_FAILURE, cause);
  return status;
}

static int32_t refuse(const ranvier_device* device, const char* cause) {
  return fail(device->listener, RANVIER_BAD_INPUT, cause);
}

static int32_t lack_memory(const ranvier_listener* listener) {
  return fail(listener, RANVIER_DEVICE_FAILED, "there is not enough memory");
}

/* Opening and loading */

static int32_t tiny_list(const ranvier_listener* listener) {
  listener->found(listener->context, "tiny", "the example driver's interpreter", "emulator");
  return RANVIER_OK;
}

static int32_t tiny_open(const char* address, const ranvier_settings* settings,
                         const ranvier_listener* listener, ranvier_device** out) {
  (void)settings;
  if (*address != 0) return fail(listener, RANVIER_BAD_INPUT, "it takes nothing after a ':'");
  *out = calloc(1, sizeof **out);
  if (*out == NULL) return lack_memory(listener);
  (*out)->listener = listener;
  return tiny_list(listener);
}

static void tiny_close(ranvier_device* device) {
  machine_free(&device->machine);
  free(device);
}

static int32_t tiny_load(ranvier_device* device, const void* bytes, uint64_t size) {
  ranvier_sections image;
  const char* cause = ranvier_locate_sections(bytes, size, &image);
  if (cause != NULL) return refuse(device, cause);
  machine_free(&device->machine);
  if (machine_start(&device->machine, &image)) return RANVIER_OK;
  machine_free(&device->machine);
  return lack_memory(device->listener);
}

/* Running */

static const char* check_run(const machine* m, const ranvier_run* run) {
  if (m->state == NULL) return "no image is loaded";
  if (run->steps > RANVIER_MAX_RUN_STEPS) return "too many steps are asked for at once";
  for (uint32_t i = 0; i < run->feed_count; ++i) {
    const uint32_t group = run->feeds[i].group;
    if (group >= m->image.group_count || m->image.groups[group].phases.count != 0)
      return "a feed names no input";
  }
  for (uint32_t i = 0; i < run->tap_count; ++i) {
    if (run->taps[i].variable >= m->image.variable_count) return "a tap names no variable";
    const ranvier_image_variable* variable = &m->image.variables[run->taps[i].variable];
    if (run->taps[i].every == 0 || variable->side == RANVIER_UNIFORM || variable->role == RANVIER_ACCUMULATOR)
      return "a tap has no period, or names a variable that cannot be recorded";
  }
  return NULL;
}

/* Sets each input's payloads for the next step. `start` is the number of steps done before the run. */
static void present_inputs(machine* m, const ranvier_run* run, uint64_t start) {
  for (uint32_t i = 0; i < m->image.group_count; ++i) {
    const ranvier_image_group* group = &m->image.groups[i];
    if (group->phases.count == 0) memset(values_of(m, group->variables.first), 0, 4 * (size_t)group->size);
  }
  for (uint32_t i = 0; i < run->feed_count; ++i) {
    const ranvier_feed* feed = &run->feeds[i];
    const ranvier_image_group* input = &m->image.groups[feed->group];
    const uint64_t row = m->step / input->every - (start + input->every - 1) / input->every;
    if (m->step % input->every != 0 || row >= feed->rows) continue;
    memcpy(values_of(m, input->variables.first), feed->values + row * input->size, 4 * (size_t)input->size);
  }
}

static void record(const machine* m, const ranvier_tap* tap, uint64_t start) {
  if (m->step % tap->every != 0) return;
  const ranvier_image_variable* variable = &m->image.variables[tap->variable];
  const int32_t* values = values_of(m, tap->variable);
  const uint64_t length = tap->as_bits ? (variable->lanes + 31) / 32 : ranvier_variable_words(variable);
  int32_t* row = tap->rows + (m->step / tap->every - start / tap->every - 1) * length;
  if (!tap->as_bits) {
    memcpy(row, values, 4 * length);
    return;
  }
  memset(row, 0, 4 * length);
  for (uint32_t i = 0; i < variable->lanes; ++i)
    row[i / 32] |= (int32_t)((uint32_t)(values[i] != 0) << i % 32);
}

static int32_t tiny_run(ranvier_device* device, ranvier_run* run) {
  machine* m = &device->machine;
  const char* cause = check_run(m, run);
  if (cause != NULL) return refuse(device, cause);
  const clock_t began = clock();
  const uint64_t start = m->step;
  m->overflow = (ranvier_overflow){0};
  while (m->step < start + run->steps && m->overflow.step == 0) {
    present_inputs(m, run, start);
    machine_step(m);
    for (uint32_t i = 0; i < run->tap_count; ++i) record(m, &run->taps[i], start);
  }
  run->seconds = (double)(clock() - began) / CLOCKS_PER_SEC;
  /* A host of the first release has no room for this member. */
  if (RANVIER_HAS_MEMBER(run, ranvier_run, overflow)) run->overflow = m->overflow;
  return RANVIER_OK;
}

/* Reading and writing. Before a load the counts of variables and connections are 0, so all is refused. */

static int is_in_image(const ranvier_sections* image, const ranvier_piece* piece) {
  if (piece->kind == RANVIER_VARIABLE_PIECE) {
    return piece->index < image->variable_count && piece->first == 0 &&
           piece->count == ranvier_variable_words(&image->variables[piece->index]);
  }
  if (piece->kind != RANVIER_SYNMEM_PIECE || piece->index >= image->connection_count) return 0;
  const uint64_t words = image->connections[piece->index].words;
  return piece->first <= words && piece->count <= words - piece->first;
}

static int32_t tiny_read(ranvier_device* device, const ranvier_piece* pieces, uint32_t count, uint64_t* words,
                         uint64_t* steps_done) {
  const machine* m = &device->machine;
  for (uint32_t i = 0; i < count; ++i) {
    const ranvier_piece* piece = &pieces[i];
    if (!is_in_image(&m->image, piece))
      return refuse(device, "a piece is no whole variable or range of SynMem");
    if (piece->kind == RANVIER_VARIABLE_PIECE) {
      words[(piece->count - 1) / 2] = 0; /* the padding after an odd number of values */
      memcpy(words, values_of(m, piece->index), 4 * piece->count);
      words += (piece->count + 1) / 2;
    } else if (piece->count != 0) {
      memcpy(words, words_of(m, &m->image.connections[piece->index]) + piece->first, 8 * piece->count);
      words += piece->count;
    }
  }
  *steps_done = m->step;
  return RANVIER_OK;
}

static int32_t tiny_seek(ranvier_device* device, uint64_t steps_done) {
  if (steps_done > RANVIER_MAX_STEP) return refuse(device, "the step is too late");
  device->machine.step = steps_done;
  return RANVIER_OK;
}

static int32_t tiny_write_variable(ranvier_device* device, uint32_t variable, const int32_t* values) {
  const machine* m = &device->machine;
  if (variable >= m->image.variable_count) return refuse(device, "the image has no such variable");
  memcpy(values_of(m, variable), values, 4 * ranvier_variable_words(&m->image.variables[variable]));
  return RANVIER_OK;
}

/* Whether new words keep a row's indices, delays and padding. */
static int keeps_row(const ranvier_sections* image, const ranvier_image_connection* c,
                     const ranvier_image_axon* row, const uint64_t* words) {
  uint64_t writable = 0; /* the bits of one synapse that may change */
  for (uint32_t i = 0; i < c->fields.count; ++i) {
    const ranvier_image_field* field = &image->fields[c->fields.first + i];
    if (i != c->delay_field && field->width != 0)
      writable |= ((UINT64_C(1) << field->width) - 1) << field->offset;
  }
  uint64_t changed = 0;
  for (uint32_t i = 0; i < row->synapses; ++i) {
    const ranvier_place place = ranvier_synapse_place(c, row, i);
    if (place.bit == 0 && changed != 0) return 0;
    if (place.bit == 0) changed = words[place.word] ^ image->synmem[c->first_word + place.word];
    changed &= ~(writable << place.bit);
  }
  return changed == 0;
}

static int32_t tiny_write_synmem(ranvier_device* device, uint32_t connection, const uint64_t* words) {
  const ranvier_sections* image = &device->machine.image;
  if (connection >= image->connection_count) return refuse(device, "the image has no such connection");
  const ranvier_image_connection* c = &image->connections[connection];
  if (c->words == 0) return RANVIER_OK;
  for (uint32_t s = 0; s < c->segments.count; ++s) {
    const ranvier_image_segment* segment = &image->segments[c->segments.first + s];
    if (c->addressing == RANVIER_SHARED_KERNEL &&
        memcmp(words, words + segment->first_word, 8 * segment->words))
      return refuse(device, "the write makes the cores' copies of a kernel differ");
    for (uint32_t i = 0; i < segment->rows; ++i) {
      const ranvier_image_axon row = ranvier_segment_row(image, c, segment, i);
      if (!keeps_row(image, c, &row, words))
        return refuse(device, "the write changes an index, a delay or padding");
    }
  }
  memcpy(words_of(&device->machine, c), words, 8 * c->words);
  return RANVIER_OK;
}

/* Extensions */

/* The numbers are the engine's own and not the headers', which a later release may raise. */
static int32_t tiny_capabilities(ranvier_device* device, ranvier_capabilities* out) {
  (void)device;
  out->image_version = 2;
  for (uint32_t op = 0; op <= LAST_OPCODE; ++op) ranvier_add_opcode(out, op);
  return RANVIER_OK;
}

static const void* tiny_get_extension(ranvier_device* device, const char* name) {
  static const ranvier_capabilities_extension capabilities = {sizeof capabilities, tiny_capabilities};
  (void)device;
  return strcmp(name, RANVIER_CAPABILITIES) == 0 ? &capabilities : NULL;
}

/* The slots for boards stay null, since this device ends with its host. */
__attribute__((visibility("default"))) const ranvier_driver ranvier_driver_entry = {
    .abi = RANVIER_DRIVER_ABI,
    .size = sizeof(ranvier_driver),
    .list = tiny_list,
    .open = tiny_open,
    .close = tiny_close,
    .load = tiny_load,
    .run = tiny_run,
    .read = tiny_read,
    .seek = tiny_seek,
    .write_variable = tiny_write_variable,
    .write_synmem = tiny_write_synmem,
    .get_extension = tiny_get_extension,
};
