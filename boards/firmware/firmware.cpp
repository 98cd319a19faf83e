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
      reader_(std::as_writable_bytes(frames), port.identity().piece_limit) {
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
  return memory_.subspan(used_, bytes <= message_room() ? bytes : 0);
}

std::span<std::byte> Firmware::stage(uint64_t bytes) {
  if (bytes > memory_.size() - least_room) return {};
  unload();
  used_ = core::padded_bytes(bytes);
  return memory_.first(bytes);
}

Result Firmware::start(const core::ImageView& image, Bytes bytes) {
  const uint64_t words = reference::Machine::memory_words(image);
  const uint64_t used = bytes.size() + image.synmem.size_bytes() + core::padded_bytes(4 * words);
  if (const uint64_t needed = used + core::least_message_room(image); needed > memory_.size()) {
    return Result(Status::bad_image, "the image needs ", needed, " bytes of memory, and this board has ",
                  memory_.size());
  }
  used_ = used;
  image_ = image;
  const std::span synmem(reinterpret_cast<uint64_t*>(&memory_[bytes.size()]), image.synmem.size());
  machine_.emplace(image_, std::span(reinterpret_cast<int32_t*>(synmem.data() + synmem.size()), words),
                   synmem);
  machine_->seek(core::saved_step(image));
  core::for_each_saved(image, [&](const ranvier_piece& piece, const uint64_t* saved) {
    (void)(piece.kind == RANVIER_SYNMEM_PIECE
               ? write_synmem(piece.index, saved)
               : write_variable(piece.index, reinterpret_cast<const int32_t*>(saved)));
  });
  return {};
}

Result Firmware::run(const core::Slice& slice, uint64_t& nanoseconds) {
  const uint64_t began = microseconds();
  uint64_t spoke = began;
  for (core::Slice one{slice.steps_done, 1, slice.feeds, slice.taps};
       machine_->steps_done() < slice.steps_done + slice.steps;) {
    machine_->run(one);
    if (microseconds() - spoke < busy_interval_us) continue;
    port_.send(wire::bytes_of(busy_frame(request_)));
    spoke = microseconds();
  }
  nanoseconds = (microseconds() - began) * 1000;
  return {};
}

Result Firmware::step_alone() {
  const uint64_t step = machine_->steps_done() + 1;
  for (const core::Group& group : image_.groups) {
    if (!group.is_input()) continue;
    const std::span<int32_t> row = machine_->values(group.spikes());
    std::ranges::fill(row, 0);
    if ((step - 1) % group.every == 0) port_.sense(image_.name(group.name), step, row);
    for (int32_t& payload : row) payload = group.graded != 0 || payload == 0 ? payload : 1;
  }
  machine_->step();
  for (const core::Group& group : image_.groups) {
    if (!group.is_input()) port_.act(image_.name(group.name), step, machine_->values(group.spikes()));
  }
  return {};
}

Result Firmware::read(std::span<const ranvier_piece> pieces, uint64_t* words) {
  for (const ranvier_piece& piece : pieces) {
    if (piece.kind == RANVIER_VARIABLE_PIECE) {
      words[core::piece_words(piece) - 1] = 0;
      std::memcpy(words, machine_->values(piece.index).data(), 4 * piece.count);
    } else {
      std::copy_n(machine_->words(image_.connections[piece.index]).data() + piece.first, piece.count, words);
    }
    words += core::piece_words(piece);
  }
  return {};
}

Result Firmware::seek(uint64_t steps_done) {
  machine_->seek(steps_done);
  return {};
}

Result Firmware::write_variable(uint32_t variable, const int32_t* values) {
  std::copy_n(values, machine_->values(variable).size(), machine_->values(variable).data());
  return {};
}

Result Firmware::write_synmem(uint32_t connection, const uint64_t* words) {
  const std::span<uint64_t> own = machine_->words(image_.connections[connection]);
  std::copy_n(words, own.size(), own.data());
  return {};
}

}  // namespace ranvier::board
