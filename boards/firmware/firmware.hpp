// The board server on the reference engine, in fixed memory, for one host at a time.
#pragma once

#include "firmware/port.hpp"
#include "reference/machine.hpp"
#include "server/server.hpp"

namespace ranvier::board {

class Firmware final : Platform, Exchange {
 public:
  // `memory` has the profile's memory_bytes, and `frames` is larger than a header and the port's
  // fragment_limit.
  Firmware(Port& port, std::span<uint64_t> memory, std::span<uint64_t> frames);

  // Serves what has arrived and takes a step if one is due, or else sleeps. Call it for ever.
  void turn();

 private:
  // An image at one end of the memory. Its SynMem, as it changes, and the engine's words lie further in.
  struct Resident {
    std::size_t used = 0;
    core::ImageView image;
    std::optional<reference::Machine> machine;
  };

  [[nodiscard]] std::span<std::byte> from_end(std::size_t end, std::size_t skipped, std::size_t bytes) const;
  void evict(std::size_t end);
  reference::Machine& machine() { return *ends_[running_].machine; }
  [[nodiscard]] const core::ImageView& image() const { return ends_[running_].image; }

  [[nodiscard]] Identity identity() const override { return port_.identity(); }
  uint64_t microseconds() override { return port_.microseconds(); }
  Flash& flash() override { return port_.flash(); }
  [[nodiscard]] uint64_t message_room() const override {
    return memory_.size() - ends_[0].used - ends_[1].used;
  }
  std::span<std::byte> space(uint64_t bytes) override;
  [[nodiscard]] uint64_t spare_memory() const override;
  std::span<std::byte> stage(uint64_t bytes) override;
  Result start(const core::ImageView& image, Bytes bytes) override;
  void commit() override;
  void roll_back() override;
  void unload() override { ends_[running_].machine.reset(); }
  [[nodiscard]] bool has_image() const override { return ends_[running_].machine.has_value(); }
  Result run(const core::Slice& slice, uint64_t& nanoseconds) override;
  Result step_alone() override;
  [[nodiscard]] ranvier_overflow last_overflow() const override { return overflow_; }
  Result read(std::span<const ranvier_piece> regions, uint64_t* words) override;
  Result seek(uint64_t steps_done) override;
  Result write_variable(uint32_t variable, const int32_t* values) override;
  Result write_synmem(uint32_t connection, const uint64_t* words) override;
  Result write_ranges(const core::ImageView& image, uint32_t connection,
                      std::span<const core::WordRange> ranges, const uint64_t* words) override;

  Port& port_;
  // The committed image lies at one end, an update arrives at the other, and messages lie between them.
  std::span<std::byte> memory_;
  std::array<Resident, 2> ends_;
  std::size_t committed_ = 0;
  std::size_t running_ = 0;
  wire::FrameReader reader_;
  wire::Header request_;
  Server server_{*this};
  ranvier_overflow overflow_{};
};

}  // namespace ranvier::board
