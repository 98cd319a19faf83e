// Keeps compiled code between runs, in ranvier/ of the user's cache folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace ranvier::kernels {

// One file of the cache: the code, and then a checksum. The cache only saves time, so nothing here throws for
// a file that is damaged or cannot be written.
class CacheEntry {
 public:
  // `key` holds all that the code depends on. `extension` is such as ".so".
  CacheEntry(std::string_view key, std::string_view extension);

  // Nothing unless the file is exactly as it was written for this key.
  [[nodiscard]] std::optional<std::string> read() const;
  void write(std::string_view code) const;

  // Empty if the user has no cache folder that others are kept out of.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  [[nodiscard]] std::string checksum(std::string_view code) const;

  std::filesystem::path file_;
};

}  // namespace ranvier::kernels
