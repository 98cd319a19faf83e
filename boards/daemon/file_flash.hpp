// A store of two files. An erase empties a file, so each is one sector.
#pragma once

#include <array>
#include <filesystem>

#include "daemon/descriptor.hpp"
#include "server/flash.hpp"

namespace ranvier::board {

class FileFlash final : public Flash {
 public:
  // With no folder, the files are in memory. A folder serves one daemon at a time.
  explicit FileFlash(const std::filesystem::path& folder);

  [[nodiscard]] Geometry geometry() const override { return {slot_bytes, slot_bytes, is_volatile_}; }
  bool erase(int slot, std::uint64_t sector_offset) override;
  bool program(int slot, std::uint64_t offset, wire::Bytes bytes) override;
  bool read(int slot, std::uint64_t offset, std::span<std::byte> bytes) override;
  bool sync() override;

 private:
  static constexpr std::uint64_t slot_bytes = std::uint64_t{1} << 40;

  bool is_volatile_;
  Descriptor folder_;
  std::array<Descriptor, 2> slots_;
};

}  // namespace ranvier::board
