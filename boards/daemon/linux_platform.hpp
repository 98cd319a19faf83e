// A board whose cores are one of this machine's emulators.
#pragma once

#include <ranvier/board.hpp>

#include "daemon/file_flash.hpp"
#include "devices/driver.hpp"
#include "server/platform.hpp"

namespace ranvier::board {

struct LinuxBoard {
  BoardProfile profile;
  std::string serial;
  std::string engine = "auto";
  unsigned threads = 0;
  std::filesystem::path store;
  std::vector<std::filesystem::path> driver_paths;
};

class LinuxPlatform final : public Platform {
 public:
  explicit LinuxPlatform(const LinuxBoard& board);

  [[nodiscard]] Identity identity() const override;
  [[nodiscard]] ranvier_capabilities capabilities() const override { return capabilities_; }
  uint64_t microseconds() override;
  Flash& flash() override { return flash_; }
  [[nodiscard]] uint64_t message_room() const override { return most_message_bytes; }

  [[nodiscard]] uint64_t spare_memory() const override { return UINT64_MAX; }
  std::span<std::byte> stage(uint64_t bytes) override;
  Result start(const core::ImageView& image, Bytes bytes) override;
  void commit() override;
  void roll_back() override;
  void unload() override { running_->engine.reset(); }
  [[nodiscard]] bool has_image() const override { return running_->engine != nullptr; }

  Result run(const core::Slice& slice, uint64_t& nanoseconds) override;
  Result step_alone() override;
  [[nodiscard]] ranvier_overflow last_overflow() const override { return overflow_; }
  Result read(std::span<const ranvier_piece> regions, uint64_t* words) override;
  Result seek(uint64_t steps_done) override;
  Result write_variable(uint32_t variable, const int32_t* values) override;
  Result write_synmem(uint32_t connection, const uint64_t* words) override;
  Result write_ranges(const core::ImageView& image, uint32_t connection,
                      std::span<const core::WordRange> ranges, const uint64_t* words) override;

  static constexpr uint64_t most_message_bytes = uint64_t{1} << 31;

 private:
  struct Resident {
    // The engine goes first, since it may refer to the bytes.
    void clear() {
      engine.reset();
      bytes.reset();
    }

    std::unique_ptr<std::byte[]> bytes;
    std::unique_ptr<Driver> engine;
  };

  [[nodiscard]] std::unique_ptr<Driver> open_engine() const;

  LinuxBoard board_;
  core::Profile record_;
  std::string kind_;
  ranvier_capabilities capabilities_{};  // of the engine
  FileFlash flash_;
  Resident committed_;
  Resident staged_;
  Resident* running_ = &committed_;
  ranvier_overflow overflow_{};
};

}  // namespace ranvier::board
