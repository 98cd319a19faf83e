#include "adapter.hpp"

#include "core/segment_view.hpp"
#include "support/fault_text.hpp"

struct ranvier_device {
  const ranvier_listener& listener;
  ranvier::drivers::Emulator emulator;
  ranvier::core::ImageView image = {};
  std::unique_ptr<ranvier::kernels::Engine> engine = nullptr;
  std::uint64_t steps_done = 0;
};

namespace ranvier::drivers {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr const char* profile = "emulator";

template <class Action>
std::int32_t guarded(const ranvier_listener& listener, Action action) noexcept {
  try {
    action();
    return RANVIER_OK;
  } catch (const InputError& error) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, error.what());
    return RANVIER_BAD_INPUT;
  } catch (const std::bad_alloc&) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, "there is not enough memory");
  } catch (const std::exception& error) {
    listener.log(listener.context, RANVIER_LOG_FAILURE, error.what());
  }
  return RANVIER_DEVICE_FAILED;
}

template <class Action>
std::int32_t when_loaded(ranvier_device* device, Action action) noexcept {
  return guarded(device->listener, [&] {
    if (!device->engine) refuse("no image is loaded");
    action(*device->engine, device->image);
  });
}

template <class Record>
const Record& existing(std::span<const Record> table, uint32_t index, const char* kind) {
  if (index >= table.size()) refuse("there is no {} {}; the image has {}", kind, index, table.size());
  return table[index];
}

void check_slice(const core::ImageView& image, const kernels::Slice& slice) {
  if (slice.steps > core::max_period)
    refuse("{} steps at once are past the limit of {}", slice.steps, core::max_period);
  for (const ranvier_feed& feed : slice.feeds) {
    if (!existing(image.groups, feed.group, "group").is_input())
      refuse("group {} is not an input", feed.group);
  }
  for (const ranvier_tap& tap : slice.taps) {
    const core::Variable& variable = existing(image.variables, tap.variable, "variable");
    if (tap.every == 0 || variable.side == RANVIER_UNIFORM || variable.role == RANVIER_ACCUMULATOR) {
      refuse("variable {} cannot be recorded every {} steps", tap.variable, tap.every);
    }
  }
}

// The words must be the image's own, but for the fields that may change.
void check_words(const core::ImageView& image, const core::Connection& connection, const uint64_t* words) {
  const core::Field delay = image.delay_field(connection);
  const uint64_t synapse =
      connection.synapse_bits == 64 ? ~uint64_t{0} : core::low_bits(connection.synapse_bits);
  const uint64_t changeable =
      synapse & ~core::low_bits(connection.index_bits) & ~(core::low_bits(delay.width) << delay.offset % 64);
  std::vector<uint64_t> expected(image.words(connection).begin(), image.words(connection).end());
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    const core::SegmentView view(image, connection, segment);
    // Every copy of a kernel must follow the first.
    const uint64_t back = connection.addressing == RANVIER_SHARED_KERNEL ? segment.first_word : 0;
    for (uint32_t i = 0; changeable != 0 && i < view.row_count(); ++i) {
      view.for_each_stored(view.row(i), [&](uint32_t, core::Slot slot) {
        expected[slot.word] ^= (expected[slot.word] ^ words[slot.word - back]) & changeable << slot.bit;
      });
    }
  }
  if (const auto first = std::mismatch(expected.begin(), expected.end(), words).first;
      first != expected.end()) {
    refuse("word {} changes an index, a delay, padding, or one copy of a kernel alone",
           first - expected.begin());
  }
}

std::int32_t list(const ranvier_listener* listener) {
  return guarded(*listener, [&] {
    for (const Found& found : list_emulators())
      listener->found(listener->context, found.name.c_str(), found.description.c_str(), profile);
  });
}

std::int32_t open(const char* address, uint32_t threads, const ranvier_listener* listener,
                  ranvier_device** out) {
  return guarded(*listener, [&] {
    *out = new ranvier_device{*listener, open_emulator(address, threads)};
    const Found& found = (*out)->emulator.found;
    listener->found(listener->context, found.name.c_str(), found.description.c_str(), profile);
  });
}

void close(ranvier_device* device) { delete device; }

std::int32_t load(ranvier_device* device, const void* bytes, uint64_t size) {
  const ranvier_listener& listener = device->listener;
  return guarded(listener, [&] {
    core::ImageView image;
    if (const core::Fault fault = core::verify({static_cast<const std::byte*>(bytes), size}, image)) {
      refuse("the image is refused: {}", fault_text(fault, image));
    }
    device->engine.reset();
    device->image = image;
    device->steps_done = 0;
    device->engine = device->emulator.load(device->image, [&](const std::string& warning) {
      listener.log(listener.context, RANVIER_LOG_WARNING, warning.c_str());
    });
  });
}

std::int32_t run(ranvier_device* device, ranvier_run* request) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    const kernels::Slice slice{device->steps_done,
                               request->steps,
                               {request->feeds, request->feed_count},
                               {request->taps, request->tap_count}};
    check_slice(image, slice);
    request->seconds = engine.run(slice);
    device->steps_done += slice.steps;
  });
}

std::int32_t read_variable(ranvier_device* device, uint32_t variable, std::int32_t* values) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    existing(image.variables, variable, "variable");
    engine.read_variable(variable, values);
  });
}

std::int32_t write_variable(ranvier_device* device, uint32_t variable, const std::int32_t* values) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    existing(image.variables, variable, "variable");
    engine.write_variable(variable, values);
  });
}

std::int32_t read_synmem(ranvier_device* device, uint32_t connection, uint64_t* words) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    existing(image.connections, connection, "connection");
    engine.read_synmem(connection, words);
  });
}

std::int32_t write_synmem(ranvier_device* device, uint32_t connection, const uint64_t* words) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    check_words(image, existing(image.connections, connection, "connection"), words);
    engine.write_synmem(connection, words);
  });
}

}  // namespace

void require_no_address(const std::string& address) {
  if (!address.empty()) refuse("it takes nothing after a ':'");
}

extern "C" __attribute__((visibility("default"))) const ranvier_driver ranvier_driver_entry{
    RANVIER_DRIVER_ABI, sizeof(ranvier_driver), &list,        &open,        &close, &load, &run,
    &read_variable,     &write_variable,        &read_synmem, &write_synmem};

}  // namespace ranvier::drivers
