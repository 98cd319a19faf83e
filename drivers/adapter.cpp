#include "adapter.hpp"

#include <algorithm>
#include <map>

#include "core/capabilities.hpp"
#include "core/saved_state.hpp"
#include "support/batches.h"
#include "support/fault_text.hpp"
#include "support/guard.hpp"
#include "support/step_extensions.h"
#include "support/verify_on_host.hpp"

struct ranvier_device {
  const ranvier_listener& listener;
  ranvier::drivers::Emulator emulator;
  ranvier::core::ImageView image = {};
  ranvier::Shard shard = {};
  std::unique_ptr<ranvier::kernels::Engine> engine = nullptr;
  std::uint64_t steps_done = 0;
  bool times_stages = false;
  std::uint32_t members = 1;
  std::vector<std::uint64_t> streams = {};
};

namespace ranvier::drivers {
namespace {

using std::uint32_t;
using std::uint64_t;

constexpr const char* profile = "emulator";

template <class Action>
std::int32_t when_loaded(ranvier_device* device, Action action) noexcept {
  return guarded(device->listener, [&] {
    if (!device->engine) refuse("no image is loaded");
    action(*device->engine, device->image);
  });
}

void require(const core::Fault& fault, const core::ImageView& image) {
  if (fault) refuse("{}", fault_text(fault, image));
}

std::int32_t list(const ranvier_listener* listener) {
  return guarded(*listener, [&] {
    for (const Found& found : list_emulators()) {
      listener->found(listener->context, found.name.c_str(), found.description.c_str(),
                      found.is_usable ? profile : "");
    }
  });
}

std::int32_t open(const char* address, const ranvier_settings* settings, const ranvier_listener* listener,
                  ranvier_device** out) {
  return guarded(*listener, [&] {
    *out = new ranvier_device{*listener, open_emulator(address, settings->threads)};
    const Found& found = (*out)->emulator.found;
    listener->found(listener->context, found.name.c_str(), found.description.c_str(), profile);
  });
}

void close(ranvier_device* device) { delete device; }

void resume(kernels::Engine& engine, const core::ImageView& image) {
  engine.seek(core::saved_step(image));
  for (uint32_t i = 0; i < image.variables.size(); ++i) {
    std::vector<std::int32_t> values(image.variables[i].words());
    image.initialise(image.variables[i], values.data());
    engine.write_variable(i, values.data());
  }
  core::for_each_saved(image, [&](const ranvier_piece& region, const uint64_t* words) {
    if (region.kind == RANVIER_SYNMEM_PIECE) {
      engine.write_synmem(region.index, {{{region.first, region.count}}}, words);
    } else {
      engine.write_variable(region.index, reinterpret_cast<const std::int32_t*>(words));
    }
  });
}

// Checks a shard's local ranges, and returns the size of each whole population.
std::vector<uint32_t> check_local_ranges(const core::ImageView& image, Shard shard) {
  const auto suits = [](const ranvier_local_range& range, const core::Group& group) {
    const bool is_ghost = range.kind >= RANVIER_GHOST;
    return range.kind <= RANVIER_DELAYED_GHOST && range.whole <= core::max_group_size &&
           uint64_t{range.first} + group.size <= range.whole &&
           (range.kind == RANVIER_LOCAL_RANGE || is_ghost == group.is_input());
  };
  if (!std::ranges::equal(shard.ranges, image.groups, suits))
    refuse("its local ranges do not suit its groups");
  std::vector<uint32_t> sizes;
  for (const ranvier_local_range& range : shard.ranges) sizes.push_back(range.whole);
  return sizes;
}

std::int32_t load_shard(ranvier_device* device, const void* bytes, uint64_t size,
                        const ranvier_local_range* ranges, uint32_t count) {
  const ranvier_listener& listener = device->listener;
  return guarded(listener, [&] {
    const std::span whole(static_cast<const std::byte*>(bytes), size);
    const Shard shard{{ranges, count}};
    core::ImageView image;
    std::vector<uint32_t> whole_sizes;
    if (count != 0 && !core::locate_sections(whole, image)) whole_sizes = check_local_ranges(image, shard);
    if (const core::Fault fault = verify_on_host(whole, image, whole_sizes)) {
      refuse("the image is refused: {}", fault_text(fault, image));
    }
    if (!device->streams.empty() &&
        device->streams.size() != device->members * (image.groups.size() + image.connections.size()))
      refuse("the batch's streams do not suit the image");
    device->engine.reset();
    device->image = image;
    device->shard = shard;
    device->steps_done = core::saved_step(image);
    device->engine =
        device->emulator.load({device->image, shard, device->times_stages, device->members, device->streams},
                              [&](const std::string& warning) {
                                listener.log(listener.context, RANVIER_LOG_WARNING, warning.c_str());
                              });
    if (!image.saved_state.empty()) resume(*device->engine, image);
  });
}

std::int32_t load(ranvier_device* device, const void* bytes, uint64_t size) {
  return load_shard(device, bytes, size, nullptr, 0);
}

std::int32_t run_stages(ranvier_device* device, ranvier_run* request, const ranvier_stage_range* stages) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    const kernels::Slice slice{stages->steps_done,
                               request->steps,
                               {request->feeds, request->feed_count},
                               {request->taps, request->tap_count}};
    require(core::check_slice(image, slice), image);
    for (const ranvier_spike& spike : std::span(stages->spikes, stages->spike_count)) {
      if (spike.group >= image.groups.size() || !device->shard.is(spike.group, RANVIER_DELAYED_GHOST) ||
          spike.neuron >= image.groups[spike.group].size)
        refuse("a spike names no neuron of a delayed ghost");
    }
    core::answer(*request, engine.run(slice, stages));
    if (stages->entry == RANVIER_MAIN_ENTRY) device->steps_done = slice.steps_done + slice.steps;
  });
}

std::int32_t run(ranvier_device* device, ranvier_run* request) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    const kernels::Slice slice{device->steps_done,
                               request->steps,
                               {request->feeds, request->feed_count},
                               {request->taps, request->tap_count}};
    require(core::check_slice(image, slice), image);
    if (engine.members() != 1) refuse("the members of a batch run together");
    const core::Outcome outcome = engine.run(slice, nullptr);
    core::answer(*request, outcome);
    device->steps_done += outcome.steps;
  });
}

// A range that a host reads, and where its words go.
struct Destination {
  core::WordRange range;
  uint64_t* words;
};

// A host may name ranges in any order, and more than once. An engine gets them in one call, rising and
// without overlap, so that a GPU needs one transfer.
void read_connection(kernels::Engine& engine, uint32_t connection, std::vector<Destination>& destinations) {
  const auto first_word = [](const Destination& destination) { return destination.range.first; };
  if (!std::ranges::is_sorted(destinations, {}, first_word)) std::ranges::sort(destinations, {}, first_word);
  std::vector<core::WordRange> ranges;
  std::vector<uint64_t> offsets;  // of each destination's words among those of the ranges
  uint64_t before_last = 0;       // the words of all ranges but the last
  bool is_in_place = true;
  for (const auto& [range, words] : destinations) {
    if (ranges.empty() || range.first > ranges.back().end()) {
      before_last += ranges.empty() ? 0 : ranges.back().count;
      ranges.push_back(range);
    }
    ranges.back().count = std::max(ranges.back().count, range.end() - ranges.back().first);
    offsets.push_back(before_last + range.first - ranges.back().first);
    is_in_place = is_in_place && words - destinations[0].words == static_cast<std::ptrdiff_t>(offsets.back());
  }
  if (is_in_place) return engine.read_synmem(connection, ranges, destinations[0].words);
  std::vector<uint64_t> merged(core::total_words(ranges));
  engine.read_synmem(connection, ranges, merged.data());
  for (std::size_t i = 0; i < destinations.size(); ++i)
    std::copy_n(&merged[offsets[i]], destinations[i].range.count, destinations[i].words);
}

std::int32_t read(ranvier_device* device, const ranvier_piece* regions, uint32_t count, uint64_t* words,
                  uint64_t* steps_done) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    const std::span all(regions, count);
    for (const ranvier_piece& region : all) require(core::check_region(image, region), image);
    std::map<uint32_t, std::vector<Destination>> by_connection;
    for (const ranvier_piece& region : all) {
      if (region.kind == RANVIER_VARIABLE_PIECE) {
        words[core::region_words(region) - 1] = 0;
        engine.read_variable(region.index, reinterpret_cast<std::int32_t*>(words));
      } else if (region.count != 0) {
        by_connection[region.index].push_back({{region.first, region.count}, words});
      }
      words += core::region_words(region);
    }
    for (auto& [connection, destinations] : by_connection) read_connection(engine, connection, destinations);
    *steps_done = device->steps_done;
  });
}

std::int32_t seek(ranvier_device* device, uint64_t steps_done) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    require(core::check_step(steps_done), image);
    engine.seek(steps_done);
    device->steps_done = steps_done;
  });
}

std::int32_t write_variable(ranvier_device* device, uint32_t variable, const std::int32_t* values) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    require(core::check_variable(image, variable), image);
    engine.write_variable(variable, values);
  });
}

std::int32_t write_synmem(ranvier_device* device, uint32_t connection, const uint64_t* words) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    require(core::check_connection(image, connection), image);
    require(core::check_words(image, image.connections[connection], words), image);
    engine.write_synmem(connection, {{{0, image.connections[connection].words}}}, words);
  });
}

std::int32_t write_ranges(ranvier_device* device, uint32_t connection, const ranvier_word_range* first,
                          uint32_t count, const uint64_t* words) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    require(core::check_connection(image, connection), image);
    const core::Connection& record = image.connections[connection];
    const std::span given(reinterpret_cast<const core::WordRange*>(first), count);
    require(core::check_write(image, record, given, words), image);
    const uint64_t total = core::total_words(given);
    if (total == 0) return;
    // An engine is given every core's copy of a shared kernel.
    const uint64_t copy_words = core::distinct_words(image, record);
    std::vector<core::WordRange> ranges;
    std::vector<uint64_t> copies;
    for (uint64_t copy = 0; copy < record.words; copy += copy_words) {
      for (const core::WordRange& range : given) {
        if (range.count != 0) ranges.push_back({copy + range.first, range.count});
      }
      if (copy_words != record.words) copies.insert(copies.end(), words, words + total);
    }
    engine.write_synmem(connection, ranges, copies.empty() ? words : copies.data());
  });
}

std::int32_t get_gpu_limits(ranvier_device* device, uint32_t* multiprocessors, uint32_t* shared_bytes) {
  *multiprocessors = device->emulator.multiprocessors;
  *shared_bytes = device->emulator.shared_bytes;
  return RANVIER_OK;
}

std::int32_t enable_stage_times(ranvier_device* device) {
  device->times_stages = true;
  return RANVIER_OK;
}

std::int32_t take_stage_times(ranvier_device* device, void* context,
                              void (*visit)(void*, const char*, double, double)) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView&) {
    for (const auto& [title, mean, most] : engine.take_stage_times())
      visit(context, title.c_str(), mean, most);
  });
}

std::int32_t useful_members(ranvier_device* device, uint32_t* members) {
  *members = device->emulator.useful_members;
  return RANVIER_OK;
}

std::int32_t prepare_batch(ranvier_device* device, uint32_t members, const uint64_t* streams,
                           uint64_t count) {
  return guarded(device->listener, [&] {
    if (members == 0 || members > RANVIER_MOST_MEMBERS)
      refuse("a batch has 1..{} members", RANVIER_MOST_MEMBERS);
    device->members = members;
    device->streams.assign(streams, streams + count);
  });
}

std::int32_t loaded_members(ranvier_device* device, uint32_t* members) {
  return when_loaded(device,
                     [&](kernels::Engine& engine, const core::ImageView&) { *members = engine.members(); });
}

std::int32_t select_member(ranvier_device* device, uint32_t member) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView&) {
    if (member >= engine.members() && member != RANVIER_ALL_MEMBERS) refuse("there is no member {}", member);
    engine.select(member);
  });
}

std::int32_t run_members(ranvier_device* device, ranvier_run* requests) {
  return when_loaded(device, [&](kernels::Engine& engine, const core::ImageView& image) {
    std::vector<kernels::Slice> slices;
    for (const ranvier_run& request : std::span(requests, engine.members())) {
      slices.push_back({device->steps_done,
                        request.steps,
                        {request.feeds, request.feed_count},
                        {request.taps, request.tap_count}});
      require(core::check_slice(image, slices.back()), image);
      const auto kind = [](const ranvier_tap& tap) {
        return std::tuple(tap.variable, tap.as_bits, tap.every);
      };
      if (request.steps != slices[0].steps ||
          !std::ranges::equal(slices.back().taps, slices[0].taps, {}, kind, kind))
        refuse("the members of a batch have different steps or taps");
    }
    const std::vector<core::Outcome> outcomes = engine.run_members(slices);
    for (std::size_t i = 0; i < outcomes.size(); ++i) core::answer(requests[i], outcomes[i]);
    device->steps_done += outcomes[0].steps;
  });
}

constexpr ranvier_batches batches{sizeof(ranvier_batches), &useful_members, &prepare_batch,
                                  &loaded_members,         &select_member,  &run_members};
constexpr ranvier_gpu_limits gpu_limits{sizeof(ranvier_gpu_limits), &get_gpu_limits};
constexpr ranvier_stage_times stage_times{sizeof(ranvier_stage_times), &enable_stage_times,
                                          &take_stage_times};
constexpr ranvier_partial_writes partial_writes{sizeof(ranvier_partial_writes), &write_ranges};
constexpr ranvier_shards shards{sizeof(ranvier_shards), &load_shard, &run_stages};

const void* get_extension(ranvier_device* device, const char* name) {
  const bool is_gpu = device != nullptr && device->emulator.multiprocessors != 0;
  if (std::string_view(name) == RANVIER_GPU_LIMITS && is_gpu) return &gpu_limits;
  if (std::string_view(name) == RANVIER_BATCHES && device != nullptr && device->emulator.useful_members != 0)
    return &batches;
  if (std::string_view(name) == RANVIER_STAGE_TIMES) return &stage_times;
  if (std::string_view(name) == RANVIER_CAPABILITIES) return &core::own_capabilities_extension;
  if (std::string_view(name) == RANVIER_SHARDS) return &shards;
  if (std::string_view(name) == RANVIER_PARTIAL_WRITES) return &partial_writes;
  return nullptr;
}

}  // namespace

void require_no_address(const std::string& address) {
  if (!address.empty()) refuse("it takes nothing after a ':'");
}

extern "C" __attribute__((visibility("default")))
const ranvier_driver ranvier_driver_entry{.abi = RANVIER_DRIVER_ABI,
                                          .size = sizeof(ranvier_driver),
                                          .list = &list,
                                          .open = &open,
                                          .close = &close,
                                          .load = &load,
                                          .run = &run,
                                          .read = &read,
                                          .seek = &seek,
                                          .write_variable = &write_variable,
                                          .write_synmem = &write_synmem,
                                          .get_extension = &get_extension};

}  // namespace ranvier::drivers
