#include "core/wire.hpp"

#define XXH_INLINE_ALL
#define XXH_NO_STDLIB
#include <xxhash.h>

#include <algorithm>

namespace ranvier::wire {
namespace {

uint64_t check_of(const Header& header) {
  return checksum(bytes_of(header).first(offsetof(Header, header_check)));
}

std::byte* put_number(uint64_t number, std::byte* out) {
  for (; number >= 0x80; number >>= 7) *out++ = static_cast<std::byte>(number | 0x80);
  *out++ = static_cast<std::byte>(number);
  return out;
}

std::size_t leading_zeros(std::span<const int32_t> words) {
  std::size_t count = 0;
  for (std::array<uint64_t, 4> block{}; count + 8 <= words.size(); count += 8) {
    std::memcpy(&block, &words[count], sizeof block);
    if ((block[0] | block[1] | block[2] | block[3]) != 0) break;
  }
  while (count < words.size() && words[count] == 0) ++count;
  return count;
}

}  // namespace

uint64_t checksum(Bytes bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

Header sealed(Header header, Bytes payload) {
  header.length = static_cast<uint32_t>(payload.size());
  header.payload_check = checksum(payload);
  header.header_check = check_of(header);
  return header;
}

std::optional<Header> FrameReader::header_at(std::size_t at) const {
  if (std::memcmp(&buffer_[at], &magic, sizeof magic) != 0) return std::nullopt;
  Header header;
  std::memcpy(&header, &buffer_[at], sizeof header);
  return header.header_check == check_of(header) && header.length <= fragment_limit_ ? std::optional(header)
                                                                                     : std::nullopt;
}

std::optional<bool> FrameReader::begins_with_header() const {
  if (std::memcmp(buffer_.data(), &magic, std::min(end_, sizeof magic)) != 0) return false;
  if (end_ < sizeof(Header)) return std::nullopt;
  return header_at(0).has_value();
}

void FrameReader::move_to_front() {
  if (start_ != 0) std::memmove(buffer_.data(), buffer_.data() + start_, end_ - start_);
  end_ -= start_;
  start_ = 0;
}

std::optional<Frame> FrameReader::next() {
  for (; end_ - start_ >= sizeof(Header); ++start_) {
    const std::optional<Header> header = header_at(start_);
    if (!header) continue;
    const std::size_t size = sizeof(Header) + header->length;
    if (end_ - start_ < size) {
      // If the rest was lost, a host that tires of waiting sends a frame without a payload.
      const std::size_t last = end_ - sizeof(Header);
      const std::optional<Header> later = last > start_ ? header_at(last) : std::nullopt;
      if (!later || later->length != 0) break;
      start_ = last - 1;
      continue;
    }
    if (checksum(buffer_.subspan(start_ + sizeof(Header), header->length)) != header->payload_check) continue;
    if (start_ % 8 != 0) move_to_front();
    const Frame frame{*header, buffer_.subspan(start_ + sizeof(Header), header->length)};
    start_ += size;
    return frame;
  }
  move_to_front();
  return std::nullopt;
}

std::byte* pack_words(std::span<const int32_t> words, std::byte* out) {
  while (!words.empty()) {
    const int32_t word = words[0];
    const std::size_t zeros = word == 0 ? leading_zeros(words) : 0;
    const uint32_t zigzag = static_cast<uint32_t>(word) << 1 ^ static_cast<uint32_t>(word >> 31);
    out = put_number(word == 0 ? uint64_t{zeros - 1} << 1 | 1 : uint64_t{zigzag} << 1, out);
    words = words.subspan(std::max<std::size_t>(zeros, 1));
  }
  return out;
}

bool unpack_words(Bytes& packed, std::span<int32_t> words) {
  std::ranges::fill(words, 0);
  std::size_t read = 0;
  for (uint64_t at = 0; at < words.size();) {
    uint64_t number = 0;
    for (unsigned shift = 0, more = 0x80; more != 0; shift += 7) {
      if (read == packed.size() || shift > 28) return false;
      const auto byte = static_cast<unsigned>(packed[read++]);
      number |= uint64_t{byte & 0x7f} << shift;
      more = byte & 0x80;
    }
    if ((number & 1) != 0) {
      at += (number >> 1) + 1;
      if (at > words.size()) return false;
    } else {
      const auto zigzag = static_cast<uint32_t>(number >> 1);
      words[at++] = static_cast<int32_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
    }
  }
  packed = packed.subspan(read);
  return true;
}

}  // namespace ranvier::wire
