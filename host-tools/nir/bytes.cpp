#include "bytes.hpp"

#include <zip.h>

#include <cstring>
#include <memory>
#include <utility>

#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier::nir {
namespace {

using Archive = std::unique_ptr<zip_t, void (*)(zip_t*)>;

[[noreturn]] void refuse_archive(zip_error_t* error) {
  const char* cause = nullptr;
  switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY: throw std::bad_alloc();
    case ZIP_ER_COMPNOTSUPP:
    case ZIP_ER_ENCRNOTSUPP:
    case ZIP_ER_NOPASSWD:
      refuse("it is a zip archive that is encrypted, or compressed otherwise than numpy does");
    case ZIP_ER_NOZIP: cause = "it has no directory"; break;
    case ZIP_ER_INCONS: cause = "its directory does not match its members"; break;
    case ZIP_ER_CRC: cause = "a member's checksum is wrong"; break;
    default: cause = "a member cannot be unpacked";
  }
  refuse("it is a zip archive that is damaged or cut short: {}", cause);
}

// The directory is checked against the members' own headers, since a damaged name would hide a field.
Archive open_archive(const Bytes& bytes) {
  zip_error_t error;
  zip_error_init(&error);
  zip_source_t* source = bytes.text ? zip_source_buffer_create(bytes.text->data(), bytes.size, 0, &error)
                                    : zip_source_file_create(bytes.file.c_str(), 0, -1, &error);
  Archive archive(
      source != nullptr ? zip_open_from_source(source, ZIP_RDONLY | ZIP_CHECKCONS, &error) : nullptr,
      &zip_discard);
  if (archive) return archive;
  zip_source_free(source);
  refuse_archive(&error);
}

// Each reader opens the archive anew, so that readers share no state.
struct MemberReader {
  MemberReader(Bytes whole, const zip_stat_t& entry)
      : bytes(std::move(whole)),
        member(zip_fopen_index(archive.get(), entry.index, 0), &zip_fclose),
        left(entry.size) {
    if (!member) refuse_archive(zip_get_error(archive.get()));
  }

  std::string read(std::size_t count) {
    count = std::min<std::uint64_t>(count, left);
    left -= count;
    // libzip checks the CRC when it is asked to read past the end.
    std::string piece(count, 0);
    char surplus = 0;
    if (zip_fread(member.get(), piece.data(), count) != static_cast<zip_int64_t>(count) ||
        (left == 0 && zip_fread(member.get(), &surplus, 1) != 0))
      refuse_archive(zip_file_get_error(member.get()));
    return piece;
  }

  Bytes bytes;
  Archive archive = open_archive(bytes);
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member;
  std::uint64_t left;
};

}  // namespace

Bytes Bytes::of_text(std::string text) {
  const auto kept = std::make_shared<const std::string>(std::move(text));
  return {kept->size(),
          [kept](std::uint64_t offset) -> Reader {
            return [kept, at = std::min<std::uint64_t>(offset, kept->size())](std::size_t count) mutable {
              std::string piece = kept->substr(at, count);
              at += piece.size();
              return piece;
            };
          },
          kept};
}

Bytes Bytes::of_file(const std::filesystem::path& file) {
  std::error_code is_a_pipe;
  const std::uint64_t length = std::filesystem::file_size(file, is_a_pipe);
  if (is_a_pipe || length <= piece_bytes) return of_text(read_file(file));
  read_file(file, 1);  // reports an unreadable file, and keeps outputs from replacing this one
  return {length,
          [file](std::uint64_t offset) -> Reader {
            std::FILE* opened = std::fopen(file.c_str(), "rbe");
            if (opened == nullptr) refuse("cannot be read: {}", std::strerror(errno));
            const std::shared_ptr<std::FILE> stream(opened, &std::fclose);
            if (fseeko(opened, static_cast<off_t>(offset), SEEK_SET) != 0) refuse("it is damaged");
            return [stream](std::size_t count) {
              std::string piece(count, 0);
              piece.resize(std::fread(piece.data(), 1, count, stream.get()));
              if (std::ferror(stream.get()) != 0) refuse("cannot be read: {}", std::strerror(errno));
              return piece;
            };
          },
          nullptr, file};
}

std::string Bytes::whole() const {
  const Reader read = open(0);
  std::string all;
  all.reserve(std::min<std::uint64_t>(size, 1 << 30));  // a damaged archive may claim any size
  for (std::string piece; !(piece = read(piece_bytes)).empty();) all += piece;
  return all;
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (std::size_t i = bytes.size(); i-- > 0;) number = number << 8 | static_cast<unsigned char>(bytes[i]);
  return number;
}

bool is_zip(std::string_view start) { return start.starts_with("PK\3\4"); }

std::map<std::string, Bytes> zip_members(const Bytes& archive) {
  constexpr zip_int64_t most_members = 1 << 14;
  const Archive opened = open_archive(archive);
  const zip_int64_t count = zip_get_num_entries(opened.get(), 0);
  if (count > most_members) refuse("it is a zip archive of too many files to be one sample; unpack it");
  std::map<std::string, Bytes> members;
  for (zip_int64_t index = 0; index < count; ++index) {
    zip_stat_t entry;
    if (zip_stat_index(opened.get(), index, ZIP_FL_ENC_RAW, &entry) != 0)
      refuse_archive(zip_get_error(opened.get()));
    members[entry.name] = {entry.size, [=](std::uint64_t offset) -> Bytes::Reader {
                             const auto member = std::make_shared<MemberReader>(archive, entry);
                             for (offset = std::min(offset, entry.size); offset != 0;)
                               offset -= member->read(std::min<std::uint64_t>(offset, piece_bytes)).size();
                             return [member](std::size_t most) { return member->read(most); };
                           }};
  }
  return members;
}

}  // namespace ranvier::nir
