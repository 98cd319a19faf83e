/* A driver as the first release's header allowed one to be written. That release described no image, so the
 * device relay:PATH passes each call on to the driver at PATH. Like every driver of that release, it knows
 * only version 1 of the image format, and nothing of overflows. With -DIGNORES_VERSION it fails to check
 * that. */
#include <dlfcn.h>
#include <ranvier/abi/driver.h>
#include <stddef.h>
#include <stdlib.h>

struct ranvier_device {
  const ranvier_listener* listener;
  const ranvier_driver* table;
  ranvier_device* inner;
};

static int32_t refuse(const ranvier_listener* listener, const char* cause) {
  listener->log(listener->context, RANVIER_LOG_FAILURE, cause);
  return RANVIER_BAD_INPUT;
}

static int32_t relay_list(const ranvier_listener* listener) {
  listener->found(listener->context, "relay", "a driver of the first release", "emulator");
  return RANVIER_OK;
}

/* The other driver stays loaded until the program ends. */
static int32_t relay_open(const char* address, const ranvier_settings* settings,
                          const ranvier_listener* listener, ranvier_device** out) {
  void* library = dlopen(address, RTLD_NOW);
  const ranvier_driver* table = library != NULL ? dlsym(library, "ranvier_driver_entry") : NULL;
  if (table == NULL) return refuse(listener, "its address is not the path of a driver");
  ranvier_device* inner = NULL;
  const int32_t status = table->open("", settings, listener, &inner);
  if (status != RANVIER_OK) return status;
  *out = malloc(sizeof **out);
  if (*out == NULL) abort();
  **out = (ranvier_device){listener, table, inner};
  return relay_list(listener);
}

static void relay_close(ranvier_device* device) {
  device->table->close(device->inner);
  free(device);
}

static int32_t relay_load(ranvier_device* device, const void* image, uint64_t bytes) {
#ifndef IGNORES_VERSION
  if (bytes < 12 || ((const uint32_t*)image)[2] != 1)
    return refuse(device->listener, "the image's format version is not known");
#endif
  return device->table->load(device->inner, image, bytes);
}

static int32_t relay_run(ranvier_device* device, ranvier_run* run) {
  ranvier_run known = *run;
  known.size = sizeof known;
  const int32_t status = device->table->run(device->inner, &known);
  run->seconds = known.seconds;
  return status;
}

static int32_t relay_read(ranvier_device* device, const ranvier_piece* pieces, uint32_t count,
                          uint64_t* words, uint64_t* steps_done) {
  return device->table->read(device->inner, pieces, count, words, steps_done);
}

static int32_t relay_seek(ranvier_device* device, uint64_t steps_done) {
  return device->table->seek(device->inner, steps_done);
}

static int32_t relay_write_variable(ranvier_device* device, uint32_t variable, const int32_t* values) {
  return device->table->write_variable(device->inner, variable, values);
}

static int32_t relay_write_synmem(ranvier_device* device, uint32_t connection, const uint64_t* words) {
  return device->table->write_synmem(device->inner, connection, words);
}

const ranvier_driver ranvier_driver_entry = {
    .abi = RANVIER_DRIVER_ABI,
    .size = sizeof(ranvier_driver),
    .list = relay_list,
    .open = relay_open,
    .close = relay_close,
    .load = relay_load,
    .run = relay_run,
    .read = relay_read,
    .seek = relay_seek,
    .write_variable = relay_write_variable,
    .write_synmem = relay_write_synmem,
};
