// The board server on the reference engine, in fixed memory, for one host at a time.
#pragma once

#include "firmware/port.hpp"
#include "reference/machine.hpp"
#include "server/server.hpp"

namespace ranvier::board {

class Firmware final : Platform, Exchange {
 public:
  // `memory` has the profile's memory_bytes, and `frames` is larger than a header and the port's piece_limit.
  Firmware(Port& port, std::span<uint64_t> memory, std::span<uint64_t> frames);

  // Serves what has arrived and takes a step if one is due, or else sleeps. Call it for ever.
  void turn();

 private:
  [[nodiscard]] Identity identity() const override { return port_.identity(); }
  uint64_t microseconds() override { return port_.microseconds(); }
  Flash& flash() override { return port_.flash(); }
  [[nodiscard]] uint64_t message_room() const override { return memory_.size() - used_; }
  std::span<std::byte> space(uint64_t bytes) override;
  std::span<std::byte> stage(uint64_t bytes) override;
  Result start(const core::ImageView& image, Bytes bytes) override;
  void unload() override { machine_.reset(); }
  [[nodiscard]] bool has_image() const override { return machine_.has_value(); }
  Result run(const core::Slice& slice, uint64_t& nanoseconds) override;
  Result step_alone() override;
  Result read(std::span<const ranvier_piece> pieces, uint64_t* words) override;
  Result seek(uint64_t steps_done) override;
  Result write_variable(uint32_t variable, const int32_t* values) override;
  Result write_synmem(uint32_t connection, const uint64_t* words) override;

  Port& port_;
  // The image, its SynMem as it changes, the engine's words, and then messages.
  std::span<std::byte> memory_;
  std::size_t used_ = 0;
  core::ImageView image_;
  std::optional<reference::Machine> machine_;
  wire::FrameReader reader_;
  wire::Header request_;
  Server server_{*this};
};

}  // namespace ranvier::board
