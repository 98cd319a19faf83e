// The mpi driver's side of the driver ABI. It checks every image and argument before a rank sees it.
#include "support/remote_rows.h"

#include <utility>

#include "core/capabilities.hpp"
#include "core/saved_state.hpp"
#include "mpi/leader.hpp"
#include "mpi/whole_image.hpp"
#include "mpi/word_map.hpp"
#include "support/fault_text.hpp"
#include "support/guard.hpp"
#include "support/verify_on_host.hpp"

struct ranvier_device {
  const ranvier_listener& listener;
  ranvier::mpi::Leader leader;
  std::optional<ranvier::core::ImageView> whole =
      {};  // the loaded image; none if the ranks wired the network
  std::uint64_t steps_done = 0;
  std::vector<ranvier::core::Axon> axons = {};
};

namespace ranvier::mpi::entry {
namespace {

constexpr const char* profile = "emulator";

template <class Action>
int32_t when_loaded(ranvier_device* device, Action action) noexcept {
  return guarded(device->listener, [&] {
    if (!device->leader.is_loaded()) refuse("no image is loaded");
    action(device->leader, device->whole ? *device->whole : device->leader.metadata().image);
  });
}

void require(const core::Fault& fault, const core::ImageView& image) {
  if (fault) refuse("{}", fault_text(fault, image));
}

int32_t list(const ranvier_listener* listener) {
  listener->found(listener->context, "mpi", "the ranks of mpirun, each with cpu; or mpi:cuda, mpi:ref",
                  profile);
  return RANVIER_OK;
}

int32_t join(const ranvier_wirer* wirer, const ranvier_listener* listener) {
  return guarded(*listener, [&] { Job::join(*wirer); });
}

int32_t open(const char* address, const ranvier_settings* settings, const ranvier_listener* listener,
             ranvier_device** out) {
  return guarded(*listener, [&] {
    const std::string scheme = *address == 0 ? "cpu" : address;
    if (scheme != "cpu" && scheme != "cuda" && scheme != "ref")
      refuse("a rank's engine is cpu, cuda or ref, as in mpi:cuda; no other driver can run a shard");
    *out = new ranvier_device{*listener, {scheme, settings->threads, *listener}};
    const uint32_t ranks = Job::current().ranks();
    listener->found(listener->context, ("mpi:" + scheme).c_str(),
                    fmt::format("{} rank{} with the {} engine", ranks, ranks == 1 ? "" : "s", scheme).c_str(),
                    profile);
  });
}

void close(ranvier_device* device) { delete device; }

void write_connection(ranvier_device& device, uint32_t connection, const uint64_t* words) {
  Leader& leader = device.leader;
  std::vector<uint64_t> converted;
  if (device.whole)
    converted = to_metadata_layout(*device.whole, leader.partition(), leader.metadata(), connection, words);
  const core::ImageView& sharded = leader.metadata().image;
  leader.write_ranges(connection, {{{0, core::distinct_words(sharded, sharded.connections[connection])}}},
                      device.whole ? converted.data() : words);
}

int32_t load(ranvier_device* device, const void* bytes, uint64_t size) {
  return guarded(device->listener, [&] {
    core::ImageView image;
    if (const core::Fault fault = verify_on_host({static_cast<const std::byte*>(bytes), size}, image))
      refuse("the image is refused: {}", fault_text(fault, image));
    device->leader.load(device->whole.emplace(image));
    device->steps_done = core::saved_step(image);
    if (image.saved_state.empty()) return;
    device->leader.seek(device->steps_done);
    // A DA's ring is indexed by the step, so after a seek its initial values are written again.
    for (uint32_t i = 0; i < image.variables.size(); ++i) {
      std::vector<int32_t> values(image.variables[i].words());
      image.initialise(image.variables[i], values.data());
      if (image.variables[i].role == RANVIER_ACCUMULATOR) device->leader.write_variable(i, values.data());
    }
    core::for_each_saved(image, [&](const ranvier_piece& piece, const uint64_t* words) {
      if (piece.kind == RANVIER_SYNMEM_PIECE) return write_connection(*device, piece.index, words);
      device->leader.write_variable(piece.index, reinterpret_cast<const int32_t*>(words));
    });
  });
}

int32_t wire(ranvier_device* device, const void* recipe, uint64_t bytes, const void** metadata,
             uint64_t* metadata_bytes) {
  return guarded(device->listener, [&] {
    device->whole.reset();
    device->steps_done = 0;
    device->leader.wire({static_cast<const char*>(recipe), bytes});
    *metadata = device->leader.metadata().bytes.data();
    *metadata_bytes = 8 * device->leader.metadata().bytes.size();
  });
}

int32_t run(ranvier_device* device, ranvier_run* request) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    const core::Slice slice{device->steps_done,
                            request->steps,
                            {request->feeds, request->feed_count},
                            {request->taps, request->tap_count}};
    require(core::check_slice(image, slice), image);
    core::answer(*request, leader.run(slice));
    device->steps_done += slice.steps;
  });
}

// Reads ranges of a connection in the loaded image's layout, which differs from the shards'.
void read_converted(ranvier_device& device, uint32_t index, std::span<const core::WordRange> ranges,
                    uint64_t* words) {
  Leader& leader = device.leader;
  const core::Connection& connection = device.whole->connections[index];
  if (connection.addressing == RANVIER_SHARED_KERNEL) {
    // Every copy of a kernel has the words of the first rank's.
    const uint64_t copy_words = core::distinct_words(*device.whole, connection);
    std::vector<ranvier_piece> pieces;
    for (const core::WordRange& range : ranges) {
      for (uint64_t first = range.first; first < range.end(); first += pieces.back().count)
        pieces.push_back({RANVIER_SYNMEM_PIECE, index, first % copy_words,
                          std::min(range.end() - first, copy_words - first % copy_words)});
    }
    return leader.read(pieces, words);
  }
  if (core::total_words(ranges) < connection.words)
    return WordMap(leader, *device.whole, index, ranges).read(words);
  // A whole connection needs no search.
  const ranvier_piece all{RANVIER_SYNMEM_PIECE, index, 0, leader.metadata().image.connections[index].words};
  std::vector<uint64_t> synmem(all.count);
  leader.read({&all, 1}, synmem.data());
  synmem = from_metadata_layout(*device.whole, leader.partition(), leader.metadata(), index, synmem.data());
  for (const auto& [first, count] : ranges) words = std::copy_n(synmem.data() + first, count, words);
}

void read_converted(ranvier_device& device, std::span<const ranvier_piece> pieces, uint64_t* words) {
  while (!pieces.empty()) {
    const ranvier_piece first = pieces[0];
    if (first.kind == RANVIER_VARIABLE_PIECE) {
      device.leader.read({&first, 1}, words);
      words += core::region_words(first);
      pieces = pieces.subspan(1);
      continue;
    }
    std::vector<core::WordRange> ranges;
    for (; !pieces.empty() && pieces[0].kind == first.kind && pieces[0].index == first.index;
         pieces = pieces.subspan(1))
      ranges.push_back({pieces[0].first, pieces[0].count});
    if (core::total_words(ranges) != 0) read_converted(device, first.index, ranges, words);
    words += core::total_words(ranges);
  }
}

int32_t read(ranvier_device* device, const ranvier_piece* first, uint32_t count, uint64_t* words,
             uint64_t* steps_done) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    const std::span pieces(first, count);
    for (const ranvier_piece& piece : pieces) require(core::check_region(image, piece), image);
    const bool converts =
        device->whole && std::ranges::count(pieces, RANVIER_SYNMEM_PIECE, &ranvier_piece::kind) != 0;
    converts ? read_converted(*device, pieces, words) : leader.read(pieces, words);
    *steps_done = device->steps_done;
  });
}

int32_t read_loaded(ranvier_device* device, const ranvier_piece* first, uint32_t count, uint64_t* words) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    std::vector<ranvier_piece> pieces(first, first + count);
    for (ranvier_piece& piece : pieces) {
      require(core::check_region(image, piece), image);
      if (device->whole || piece.kind != RANVIER_SYNMEM_PIECE)
        refuse("only a metadata image's SynMem is read as it was wired");
      piece.kind = wired_piece;
    }
    leader.read(pieces, words);
  });
}

int32_t seek(ranvier_device* device, uint64_t steps_done) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    require(core::check_step(steps_done), image);
    leader.seek(steps_done);
    device->steps_done = steps_done;
  });
}

int32_t write_variable(ranvier_device* device, uint32_t variable, const int32_t* values) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    require(core::check_variable(image, variable), image);
    leader.write_variable(variable, values);
  });
}

// With a metadata image there are no words here to compare with, so each rank checks its own.
int32_t write_synmem(ranvier_device* device, uint32_t connection, const uint64_t* words) {
  return when_loaded(device, [&](Leader&, const core::ImageView& image) {
    require(core::check_connection(image, connection), image);
    if (device->whole) require(core::check_words(image, image.connections[connection], words), image);
    const core::Connection& record = image.connections[connection];
    if (const uint64_t copy = core::distinct_words(image, record);
        !std::equal(words + copy, words + record.words, words))
      refuse("the write makes the cores' copies of a kernel differ");
    write_connection(*device, connection, words);
  });
}

int32_t write_ranges(ranvier_device* device, uint32_t connection, const ranvier_word_range* first,
                     uint32_t count, const uint64_t* words) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    require(core::check_connection(image, connection), image);
    const core::Connection& record = image.connections[connection];
    const std::span ranges(reinterpret_cast<const core::WordRange*>(first), count);
    require(device->whole ? core::check_write(image, record, ranges, words)
                          : core::check_ranges(image, record, ranges),
            image);
    if (core::total_words(ranges) == 0) return;
    if (!device->whole || record.addressing == RANVIER_SHARED_KERNEL)
      return leader.write_ranges(connection, ranges, words);
    if (core::total_words(ranges) == record.words) return write_connection(*device, connection, words);
    WordMap(leader, image, connection, ranges).write(words);
  });
}

int32_t find_rows(ranvier_device* device, uint32_t connection, uint32_t segment, const void* first,
                  uint32_t count, const void** found, uint64_t* found_count) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView& image) {
    if (device->whole) refuse("its image is not a metadata image");
    const std::span parts(static_cast<const core::Submatrix*>(first), count);
    require(core::check_search(image, connection, segment, parts), image);
    device->axons = leader.find_rows(connection, leader.metadata().segments_of(connection)[segment], parts);
    *found = device->axons.data();
    *found_count = device->axons.size();
  });
}

constexpr ranvier_ranks ranks{sizeof(ranvier_ranks), &join, &wire};
constexpr ranvier_partial_writes partial_writes{sizeof(ranvier_partial_writes), &write_ranges};
constexpr ranvier_remote_rows remote_rows{sizeof(ranvier_remote_rows), &find_rows, &read_loaded, nullptr,
                                          nullptr};

const void* get_extension(ranvier_device* /*device*/, const char* name) {
  if (std::string_view(name) == RANVIER_CAPABILITIES) return &core::own_capabilities_extension;
  if (std::string_view(name) == RANVIER_PARTIAL_WRITES) return &partial_writes;
  if (std::string_view(name) == RANVIER_REMOTE_ROWS) return &remote_rows;
  return std::string_view(name) == RANVIER_RANKS ? &ranks : nullptr;
}

}  // namespace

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

}  // namespace ranvier::mpi::entry
