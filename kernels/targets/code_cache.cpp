#include "targets/code_cache.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <ranvier/error.hpp>
#include <vector>

#include "support/files.hpp"

namespace ranvier::kernels {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_cached = 512;
constexpr std::size_t digest_length = 32;

std::string hex_digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// Empty unless it exists and nobody else can write to it, because what lies there is run.
fs::path cache_folder() {
  const char* caches = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  if (caches == nullptr && home == nullptr) return {};
  const fs::path folder = (caches != nullptr ? fs::path(caches) : fs::path(home) / ".cache") / "ranvier";
  if (!folder.is_absolute()) return {};
  std::error_code ignored;
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), 0700);
  struct stat status{};
  const bool is_private = lstat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
                          status.st_uid == geteuid() && (status.st_mode & 077) == 0;
  return is_private ? folder : fs::path();
}

void drop_oldest(const fs::path& folder) {
  std::error_code gone;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, gone)) {
    entries.emplace_back(entry.last_write_time(gone), entry.path());
  }
  std::ranges::sort(entries, std::greater{});
  for (std::size_t i = most_cached; i < entries.size(); ++i) fs::remove(entries[i].second, gone);
}

}  // namespace

CacheEntry::CacheEntry(std::string_view key, std::string_view extension) : file_(cache_folder()) {
  if (!file_.empty()) file_ /= hex_digest(key).append(extension);
}

// It covers the file's name, so that whole code under another entry's name fails too.
std::string CacheEntry::checksum(std::string_view code) const {
  return hex_digest(file_.filename().string().append(code));
}

std::optional<std::string> CacheEntry::read() const try {
  if (std::error_code absent; !fs::is_regular_file(file_, absent)) return std::nullopt;
  const std::string bytes = read_file(file_);
  std::string code = bytes.substr(0, bytes.size() - std::min(bytes.size(), digest_length));
  if (!bytes.ends_with(checksum(code))) return std::nullopt;
  return code;
} catch (const InputError&) {
  return std::nullopt;
}

void CacheEntry::write(std::string_view code) const {
  if (file_.empty()) return;
  std::error_code ignored;
  fs::remove_all(file_, ignored);  // whatever a damaged entry has become
  try {
    PendingFile entry(file_);
    entry.append(code);
    entry.append(checksum(code));
    entry.sync();
    entry.commit();
    drop_oldest(file_.parent_path());
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): a full disk only costs time
  }
}

}  // namespace ranvier::kernels
