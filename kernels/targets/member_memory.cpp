#include "targets/member_memory.hpp"

#include <algorithm>

namespace ranvier::kernels {

core::Range MemberMemory::chosen(std::uint64_t offset) const {
  if (offset < first_) return {0, 1};
  return member == RANVIER_ALL_MEMBERS ? core::Range{0, members_} : core::Range{member, 1};
}

void MemberMemory::put(const Window& window, const void* from) {
  const core::Range all = chosen(window.offset);
  // A transfer to a GPU takes as long as some 64 KiB do, so short rows go to all members at once.
  if (all.count <= window.rows || window.bytes > 65536 || window.bytes * all.count > 1 << 28) {
    for (std::uint32_t i = all.first; i < all.end(); ++i)
      whole_.put({window.offset + i * bytes_, window.bytes, window.rows, window.pitch}, from);
    return;
  }
  std::vector<char> copies(window.bytes * all.count);
  for (std::uint64_t row = 0; row < window.rows; ++row) {
    for (std::uint32_t i = 0; i < all.count; ++i)
      std::copy_n(static_cast<const char*>(from) + row * window.bytes, window.bytes,
                  copies.data() + i * window.bytes);
    whole_.put({window.offset + row * window.pitch, window.bytes, all.count, bytes_}, copies.data());
  }
}

void MemberMemory::get(const Window& window, void* to) const {
  whole_.get({window.offset + chosen(window.offset).first * bytes_, window.bytes, window.rows, window.pitch},
             to);
}

void MemberMemory::scatter(const Buffer& array, std::span<const std::uint64_t> indices, const void* from) {
  const core::Range all = chosen(array.offset);
  for (std::uint32_t i = all.first; i < all.end(); ++i)
    whole_.scatter({.bytes = array.bytes, .offset = array.offset + i * bytes_}, indices, from);
}

void MemberMemory::gather(const Buffer& array, std::span<const std::uint64_t> indices, void* to) const {
  whole_.gather({.bytes = array.bytes, .offset = array.offset + chosen(array.offset).first * bytes_}, indices,
                to);
}

}  // namespace ranvier::kernels
