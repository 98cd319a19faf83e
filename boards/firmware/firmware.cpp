#include "firmware/firmware.hpp"

#include "core/saved_state.hpp"

namespace ranvier::board {
namespace {

constexpr uint64_t least_room = 1024;  // for messages while an image arrives
constexpr uint64_t busy_interval_us = 100'000;

}  // namespace

Firmware::Firmware(Port& port, std::span<uint64_t> memory, std::span<uint64_t> frames)
    : port_(port),
      memory_(std::as_writable_bytes(memory)),
      reader_(std::as_writable_bytes(frames), port.identity().fragment_limit) {
  (void)server_.boot();
}

void Firmware::turn() {
  const std::size_t count = port_.receive(reader_.room());
  reader_.received(count);
  while (const std::optional<wire::Frame> frame = reader_.next()) {
    request_ = frame->header;
    if (const std::optional<wire::Frame> reply = server_.handle(*frame, *this)) {
      port_.send(wire::bytes_of(reply->header));
      port_.send(reply->payload);
    }
  }
  const uint64_t idle = server_.poll();
  if (count == 0) port_.sleep(idle);
}

std::span<std::byte> Firmware::space(uint64_t bytes) {
  return memory_.subspan(ends_[0].used, bytes <= message_room() ? bytes : 0);
}

std::span<std::byte> Firmware::from_end(std::size_t end, std::size_t skipped, std::size_t bytes) const {
  return memory_.subspan(end == 0 ? skipped : memory_.size() - skipped - bytes, bytes);
}

// Messages begin where the lower image ends, so the present message moves down when that image is evicted.
void Firmware::evict(std::size_t end) {
  if (end == 0) {
    const auto held = std::min<uint64_t>(std::max(received, answer.end()), message_room());
    std::memmove(memory_.data(), memory_.data() + ends_[0].used, held);
  }
  ends_[end].machine.reset();
  ends_[end].used = 0;
}

uint64_t Firmware::spare_memory() const {
  return memory_.size() - (ends_[committed_].machine ? ends_[committed_].used : 0);
}

std::span<std::byte> Firmware::stage(uint64_t bytes) {
  if (bytes > memory_.size() - least_room) return {};
  const std::size_t end = 1 - committed_;
  const std::size_t padded = core::padded_bytes(bytes);
  if (!has_image() || padded + least_room > spare_memory()) evict(committed_);
  ends_[end].used = padded;
  return from_end(end, 0, padded).first(bytes);
}

void Firmware::commit() {
  evict(committed_);
  committed_ = running_;
}

void Firmware::roll_back() {
  evict(1 - committed_);
  running_ = committed_;
}

Result Firmware::start(const core::ImageView& image, Bytes bytes) {
  const uint64_t words = reference::Machine::memory_words(image);
  const uint64_t state_bytes = image.synmem.size_bytes() + core::padded_bytes(4 * words);
  const uint64_t needed = bytes.size() + state_bytes + core::least_message_room(image);
  if (needed > memory_.size()) {
    return Result(Status::bad_image, "the image needs ", needed, " bytes of memory, and this board has ",
                  memory_.size());
  }
  if (needed > spare_memory()) evict(committed_);
  running_ = 1 - committed_;
  Resident& resident = ends_[running_];
  resident.used = bytes.size() + state_bytes;
  resident.image = image;
  const std::span synmem(reinterpret_cast<uint64_t*>(from_end(running_, bytes.size(), state_bytes).data()),
                         image.synmem.size());
  resident.machine.emplace(
      resident.image, std::span(reinterpret_cast<int32_t*>(synmem.data() + synmem.size()), words), synmem);
  machine().seek(core::saved_step(image));
  core::for_each_saved(image, [&](const ranvier_piece& region, const uint64_t* saved) {
    (void)(region.kind == RANVIER_SYNMEM_PIECE
               ? write_synmem(region.index, saved)
               : write_variable(region.index, reinterpret_cast<const int32_t*>(saved)));
  });
  return {};
}

Result Firmware::run(const core::Slice& slice, uint64_t& nanoseconds) {
  const uint64_t began = microseconds();
  uint64_t spoke = began;
  overflow_ = {};
  for (core::Slice one{slice.steps_done, 1, slice.feeds, slice.taps};
       machine().steps_done() < slice.steps_done + slice.steps && overflow_.step == 0;) {
    machine().run(one);
    overflow_ = machine().take_overflow();
    if (microseconds() - spoke < busy_interval_us) continue;
    port_.send(wire::bytes_of(busy_frame(request_)));
    spoke = microseconds();
  }
  nanoseconds = (microseconds() - began) * 1000;
  return {};
}

Result Firmware::step_alone() {
  const uint64_t step = machine().steps_done() + 1;
  for (const core::Group& group : image().groups) {
    if (!group.is_input()) continue;
    const std::span<int32_t> row = machine().values(group.spikes());
    std::ranges::fill(row, 0);
    if ((step - 1) % group.every == 0) port_.sense(image().name(group.name), step, row);
    for (int32_t& payload : row) payload = group.graded != 0 || payload == 0 ? payload : 1;
  }
  machine().step();
  overflow_ = machine().take_overflow();
  if (overflow_.step != 0) return {};  // its spikes may be wrong, so they must not drive anything
  for (const core::Group& group : image().groups) {
    if (!group.is_input()) port_.act(image().name(group.name), step, machine().values(group.spikes()));
  }
  return {};
}

Result Firmware::read(std::span<const ranvier_piece> regions, uint64_t* words) {
  for (const ranvier_piece& region : regions) {
    if (region.kind == RANVIER_VARIABLE_PIECE) {
      words[core::region_words(region) - 1] = 0;
      std::memcpy(words, machine().values(region.index).data(), 4 * region.count);
    } else {
      std::copy_n(machine().words(image().connections[region.index]).data() + region.first, region.count,
                  words);
    }
    words += core::region_words(region);
  }
  return {};
}

Result Firmware::seek(uint64_t steps_done) {
  machine().seek(steps_done);
  return {};
}

Result Firmware::write_variable(uint32_t variable, const int32_t* values) {
  std::copy_n(values, machine().values(variable).size(), machine().values(variable).data());
  return {};
}

Result Firmware::write_synmem(uint32_t connection, const uint64_t* words) {
  const std::span<uint64_t> own = machine().words(image().connections[connection]);
  std::copy_n(words, own.size(), own.data());
  return {};
}

Result Firmware::write_ranges(const core::ImageView& image, uint32_t connection,
                              std::span<const core::WordRange> ranges, const uint64_t* words) {
  const core::Connection& record = image.connections[connection];
  core::apply_write(image, record, ranges, words, machine().words(record).data());
  return {};
}

}  // namespace ranvier::board
