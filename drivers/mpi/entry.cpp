// The mpi driver's side of the driver ABI. It checks every image and argument before a rank sees it.
#include <utility>

#include "core/capabilities.hpp"
#include "core/saved_state.hpp"
#include "mpi/leader.hpp"
#include "mpi/whole_image.hpp"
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

const core::Segment& find_segment(const ranvier_device& device, uint32_t connection, uint32_t segment) {
  if (device.whole) refuse("its image is not a metadata image");
  const MetadataImage& metadata = device.leader.metadata();
  require(core::check_connection(metadata.image, connection), metadata.image);
  if (segment >= metadata.segments_of(connection).size()) refuse("the connection has no segment {}", segment);
  return metadata.segments_of(connection)[segment];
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
  leader.write_segments(connection, leader.metadata().segments_of(connection),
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

// The image's layout differs from the shards', so a connection is fetched whole, once for all its pieces.
void read_converted(ranvier_device& device, std::span<const ranvier_piece> pieces, uint64_t* words) {
  Leader& leader = device.leader;
  uint32_t held = core::none;
  std::vector<uint64_t> synmem;
  for (const ranvier_piece& piece : pieces) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      leader.read({&piece, 1}, words);
    } else if (piece.count != 0) {
      if (std::exchange(held, piece.index) != piece.index) {
        const ranvier_piece all{RANVIER_SYNMEM_PIECE, held, 0,
                                leader.metadata().image.connections[held].words};
        synmem.resize(all.count);
        leader.read({&all, 1}, synmem.data());
        synmem =
            from_metadata_layout(*device.whole, leader.partition(), leader.metadata(), held, synmem.data());
      }
      std::copy_n(&synmem[piece.first], piece.count, words);
    }
    words += core::region_words(piece);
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

int32_t read_wired(ranvier_device* device, const ranvier_piece* first, uint32_t count, uint64_t* words) {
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
    write_connection(*device, connection, words);
  });
}

int32_t write_segment(ranvier_device* device, uint32_t connection, uint32_t segment, const uint64_t* words) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView&) {
    leader.write_segments(connection, {&find_segment(*device, connection, segment), 1}, words);
  });
}

int32_t axons(ranvier_device* device, uint32_t connection, uint32_t segment, const uint32_t* sources,
              uint32_t pair_count, const void** found, uint64_t* count) {
  return when_loaded(device, [&](Leader& leader, const core::ImageView&) {
    device->axons = leader.axons(connection, find_segment(*device, connection, segment),
                                 {sources, std::size_t{2} * pair_count});
    *found = device->axons.data();
    *count = device->axons.size();
  });
}

constexpr ranvier_ranks ranks{sizeof(ranvier_ranks), &join, &wire, &axons, &read_wired, &write_segment};

const void* get_extension(ranvier_device* /*device*/, const char* name) {
  if (std::string_view(name) == RANVIER_CAPABILITIES) return &core::own_capabilities_extension;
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
