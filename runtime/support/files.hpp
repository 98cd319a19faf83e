// Reads files, and writes them atomically without overwriting a command's own inputs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>

namespace ranvier {

// Reads at most `limit` bytes. Pipes work too.
std::string read_file(const std::filesystem::path& file, std::size_t limit = std::string::npos);
// Asks `check` after each MiB, so that a wrong or overlong file is refused unread. `check` gets the first
// MiB, and the length as far as it is known.
using StartCheck = std::function<void(std::string_view start, std::uint64_t length)>;
std::string read_checked_file(const std::filesystem::path& file, const StartCheck& check);

// Reads a file only to learn what would be replaced, so it does not count as one of the program's inputs.
std::string peek_file(const std::filesystem::path& file, std::size_t limit = std::string::npos);

// From now on, no output of this process replaces a file that it has read, under any name. A command calls
// this. A library does not, since its caller may well load a file, change it and save it.
void protect_inputs();
// Counts a file that is read by other means than the functions above, such as a plugin.
void note_input(const std::filesystem::path& file);

enum class IfRead : std::uint8_t { refuse, replace };

// Refuses a file that an output must not replace: an input, or one that is read-only or not a plain file.
void require_replaceable(const std::filesystem::path& file, IfRead if_read = IfRead::refuse);
// Where writing to this name puts the bytes: at the end of its symbolic links, whether or not a file is
// there.
std::filesystem::path link_target(const std::filesystem::path& file);
// Throws the InputError for a write that has set errno.
[[noreturn]] void fail_to_write(const std::filesystem::path& file);

// The name itself if nothing has it, or else the first that is free of NAME-2, NAME-3 and so on.
std::filesystem::path unused_name(const std::filesystem::path& name);

// With its parents. It may exist already.
void make_folder(const std::filesystem::path& folder);

// A file that takes its name only when it is complete, so that a failure leaves the earlier one whole. It
// keeps the earlier one's mode and owner, and goes where a symbolic link points.
class PendingFile {
 public:
  explicit PendingFile(std::filesystem::path file, IfRead if_read = IfRead::refuse);
  PendingFile(PendingFile&& other) noexcept;
  ~PendingFile();

  void append(std::span<const std::byte> bytes);
  void append(std::string_view text) { append(std::as_bytes(std::span(text))); }
  // Waits for the disk, so that a loss of power after `commit` leaves one file or the other.
  void sync();
  // Gives up the descriptor, so that any number of files can wait for their names.
  void close();
  void commit();

  // Until `commit`, shows the file under another name, and leaves it there if that never comes.
  void show_as(const std::filesystem::path& name);
  // For reading and writing, until it is closed.
  [[nodiscard]] int descriptor() const { return fileno(stream_.get()); }

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path file_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  bool is_shown_ = false;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};
};

// Holds room on a disk for as long as it lives, so that a file can still be written once the disk has filled.
class ReservedSpace {
 public:
  ReservedSpace(const std::filesystem::path& for_file, std::uint64_t bytes);

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};
};

}  // namespace ranvier
