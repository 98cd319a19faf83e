// The device "counting:LIBRARY" is the driver in that library, with a count of the words that pass.
#include "counting_driver.hpp"

#include <dlfcn.h>
#include <ranvier/abi/partial_writes.h>

#include <span>
#include <string_view>

#include "core/requests.hpp"

extern "C" {
__attribute__((visibility("default"))) DriverCounts ranvier_driver_counts;
}

namespace {

using std::uint32_t;
using std::uint64_t;

const ranvier_driver* inner = nullptr;
ranvier::core::ImageView image;

template <auto Slot, class... Arguments>
auto forward(Arguments... arguments) {
  return (inner->*Slot)(arguments...);
}

int32_t list(const ranvier_listener* /*listener*/) { return RANVIER_OK; }

int32_t open(const char* address, const ranvier_settings* settings, const ranvier_listener* listener,
             ranvier_device** out) {
  inner = static_cast<const ranvier_driver*>(
      dlsym(dlopen(address, RTLD_NOW | RTLD_NODELETE), "ranvier_driver_entry"));
  return inner->open("", settings, listener, out);
}

int32_t load(ranvier_device* device, const void* bytes, uint64_t size) {
  ranvier::core::locate_sections({static_cast<const std::byte*>(bytes), size}, image);
  return inner->load(device, bytes, size);
}

int32_t run(ranvier_device* device, ranvier_run* request) {
  for (const ranvier_feed& feed : std::span(request->feeds, request->feed_count))
    ranvier_driver_counts.row_words += uint64_t{feed.rows} * image.groups[feed.group].size;
  for (const ranvier_tap& tap : std::span(request->taps, request->tap_count))
    ranvier_driver_counts.row_words +=
        request->steps * ranvier::core::row_words(image.variables[tap.variable], tap);
  return inner->run(device, request);
}

int32_t read(ranvier_device* device, const ranvier_piece* regions, uint32_t count, uint64_t* words,
             uint64_t* step) {
  for (const ranvier_piece& region : std::span(regions, count))
    ranvier_driver_counts.words += region.kind == RANVIER_SYNMEM_PIECE ? region.count : 0;
  return inner->read(device, regions, count, words, step);
}

int32_t write_synmem(ranvier_device* device, uint32_t connection, const uint64_t* words) {
  ranvier_driver_counts.words += image.connections[connection].words;
  return inner->write_synmem(device, connection, words);
}

int32_t write_ranges(ranvier_device* device, uint32_t connection, const ranvier_word_range* ranges,
                     uint32_t count, const uint64_t* words) {
  for (const ranvier_word_range& range : std::span(ranges, count)) ranvier_driver_counts.words += range.count;
  return static_cast<const ranvier_partial_writes*>(inner->get_extension(device, RANVIER_PARTIAL_WRITES))
      ->write_ranges(device, connection, ranges, count, words);
}

const void* get_extension(ranvier_device* device, const char* name) {
  static constexpr ranvier_partial_writes table{sizeof table, &write_ranges};
  if (std::string_view(name) == RANVIER_PARTIAL_WRITES)
    return ranvier_driver_counts.has_partial_writes ? &table : nullptr;
  return device != nullptr ? inner->get_extension(device, name) : nullptr;
}

}  // namespace

extern "C" __attribute__((visibility("default")))
const ranvier_driver ranvier_driver_entry{.abi = RANVIER_DRIVER_ABI,
                                          .size = sizeof(ranvier_driver),
                                          .list = &list,
                                          .open = &open,
                                          .close = &forward<&ranvier_driver::close>,
                                          .load = &load,
                                          .run = &run,
                                          .read = &read,
                                          .seek = &forward<&ranvier_driver::seek>,
                                          .write_variable = &forward<&ranvier_driver::write_variable>,
                                          .write_synmem = &write_synmem,
                                          .get_extension = &get_extension};
