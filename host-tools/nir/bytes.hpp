// The bytes of a file, of memory or of a member of a zip archive, read piece by piece.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace ranvier::nir {

struct Bytes {
  // Gives the next `count` bytes, and fewer only at the end.
  using Reader = std::function<std::string(std::size_t count)>;

  // A small file is read at once, and so is a pipe, which can be read only once.
  static Bytes of_file(const std::filesystem::path& file);
  static Bytes of_text(std::string text);

  [[nodiscard]] std::string start(std::size_t count) const { return open(0)(count); }
  [[nodiscard]] std::string whole() const;

  std::uint64_t size = 0;
  std::function<Reader(std::uint64_t offset)> open;
  // Where the bytes lie, for libzip. A member of an archive has neither.
  std::shared_ptr<const std::string> text = {};
  std::filesystem::path file = {};
};

constexpr std::size_t piece_bytes = 1 << 20;

// Decodes a number of at most 8 bytes.
std::uint64_t little_endian(std::string_view bytes);

bool is_zip(std::string_view start);
// The members of a file that is a zip archive, by name. A reader checks its member's CRC when it reaches the
// end.
std::map<std::string, Bytes> zip_members(const Bytes& archive);

}  // namespace ranvier::nir
