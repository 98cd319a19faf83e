#include "support/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "support/text.hpp"

namespace ranvier {

namespace fs = std::filesystem;

namespace {

std::string read_chunks(const fs::path& file, std::size_t limit, const StartCheck& check) try {
  if (file.native().find('\0') != std::string::npos)
    refuse("the path {} holds a zero byte", quote(file.native()));
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "rb"), &std::fclose);
  if (!stream) refuse("{}: cannot be read: {}", file.string(), std::strerror(errno));
  constexpr std::size_t chunk = 1 << 20;
  const std::size_t known = fs::is_regular_file(file) ? fs::file_size(file) : 0;
  std::string bytes;
  while (bytes.size() < limit && std::feof(stream.get()) == 0) {
    const std::size_t had = bytes.size();
    if (had != 0) bytes.reserve(std::min(limit, known + chunk));
    // One byte more than a small file has finds its end.
    bytes.resize(had + std::min({chunk, limit - had, known > had ? known + 1 - had : chunk}));
    bytes.resize(had + std::fread(bytes.data() + had, 1, bytes.size() - had, stream.get()));
    if (std::ferror(stream.get()) != 0) refuse("{}: cannot be read: {}", file.string(), std::strerror(errno));
    if (!check) continue;
    at_place(file.string(),
             [&] { check(std::string_view(bytes).substr(0, chunk), std::max(known, bytes.size())); });
  }
  return bytes;
} catch (const std::bad_alloc&) {
  refuse("{}: cannot be read: it does not fit in memory", file.string());
}

}  // namespace

std::string read_file(const fs::path& file, std::size_t limit) { return read_chunks(file, limit, {}); }

std::string read_checked_file(const fs::path& file, const StartCheck& check) {
  return read_chunks(file, std::string::npos, check);
}

void make_folder(const fs::path& folder) {
  std::error_code failed;
  fs::create_directories(folder, failed);
  if (failed) refuse("{}: the output folder cannot be made: {}", folder.string(), failed.message());
}

PendingFile::PendingFile(PendingFile&& other) noexcept
    : file_(std::move(other.file_)),
      temporary_(std::exchange(other.temporary_, {})),
      stream_(std::move(other.stream_)) {}

PendingFile::PendingFile(fs::path file) : file_(std::move(file)) {
  std::error_code absent;
  if (const fs::file_status status = fs::status(file_, absent);
      fs::exists(status) && !fs::is_regular_file(status)) {
    refuse("{}: cannot be written: it is {}", file_.string(),
           fs::is_directory(status) ? "a folder" : "not a plain file");
  }
  // A killed program leaves its files, and in a container the next one has the same process number.
  static std::atomic<unsigned> serial;
  do {
    temporary_ = file_.parent_path() / fmt::format(".ranvier-{}-{}.part", getpid(), serial++);
    stream_.reset(std::fopen(temporary_.c_str(), "wbx"));
  } while (!stream_ && errno == EEXIST);
  if (!stream_) fail();
}

PendingFile::~PendingFile() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
}

void PendingFile::append(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream_.get()) != 1) fail();
}

void PendingFile::rewrite_start(std::span<const std::byte> bytes) {
  if (std::fseek(stream_.get(), 0, SEEK_SET) != 0) fail();
  append(bytes);
  if (std::fseek(stream_.get(), 0, SEEK_END) != 0) fail();
}

void PendingFile::sync() {
  if (std::fflush(stream_.get()) != 0 || fsync(fileno(stream_.get())) != 0) fail();
}

void PendingFile::close() {
  if (stream_ && std::fclose(stream_.release()) != 0) fail();
}

void PendingFile::commit() {
  close();
  if (std::rename(temporary_.c_str(), file_.c_str()) != 0) fail();
  temporary_.clear();
}

void PendingFile::fail() const { refuse("{}: cannot be written: {}", file_.string(), std::strerror(errno)); }

}  // namespace ranvier
