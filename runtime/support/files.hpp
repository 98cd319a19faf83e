#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace ranvier {

// Reads at most `limit` bytes. Pipes work too.
std::string read_file(const std::filesystem::path& file, std::size_t limit = std::string::npos);
// Asks `check` after each MiB, so that a wrong or overlong file is refused unread. It gets the first MiB, and
// the length as far as it is known.
using StartCheck = std::function<void(std::string_view start, std::uint64_t length)>;
std::string read_checked_file(const std::filesystem::path& file, const StartCheck& check);

// With its parents. It may exist already.
void make_folder(const std::filesystem::path& folder);

// A file that takes its name only when it is complete, so that a failure leaves the earlier one whole.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path file);
  PendingFile(PendingFile&& other) noexcept;
  ~PendingFile();

  void append(std::span<const std::byte> bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  void rewrite_start(std::span<const std::byte> bytes);
  // Waits for the disk, so that a loss of power after `commit` leaves one file or the other.
  void sync();
  // Gives up the descriptor, so that any number of files can wait for their names.
  void close();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::filesystem::path temporary_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};
};

}  // namespace ranvier
