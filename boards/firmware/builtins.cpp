// The functions that a compiler assumes, so that the firmware links no C library.
#include <cstddef>
#include <cstdint>

namespace {

using Word [[gnu::may_alias]] = std::uint32_t;

}  // namespace

extern "C" {

void* memmove(void* to, const void* from, std::size_t count) noexcept {
  auto* out = static_cast<unsigned char*>(to);
  const auto* in = static_cast<const unsigned char*>(from);
  if (out > in && out < in + count) {
    while (count-- != 0) out[count] = in[count];
    return to;
  }
  if ((reinterpret_cast<std::uintptr_t>(out) | reinterpret_cast<std::uintptr_t>(in)) % 4 == 0) {
    for (; count >= 4; count -= 4, out += 4, in += 4) {
      *reinterpret_cast<Word*>(out) = *reinterpret_cast<const Word*>(in);
    }
  }
  while (count-- != 0) *out++ = *in++;
  return to;
}

void* memcpy(void* to, const void* from, std::size_t count) noexcept { return memmove(to, from, count); }

void* memset(void* to, int value, std::size_t count) noexcept {
  auto* out = static_cast<unsigned char*>(to);
  if (reinterpret_cast<std::uintptr_t>(out) % 4 == 0) {
    for (; count >= 4; count -= 4, out += 4) *reinterpret_cast<Word*>(out) = (value & 0xff) * 0x01010101U;
  }
  while (count-- != 0) *out++ = static_cast<unsigned char>(value);
  return to;
}

int memcmp(const void* first, const void* second, std::size_t count) noexcept {
  const auto* a = static_cast<const unsigned char*>(first);
  const auto* b = static_cast<const unsigned char*>(second);
  for (std::size_t i = 0; i < count; ++i) {
    if (a[i] != b[i]) return a[i] - b[i];
  }
  return 0;
}

std::size_t strlen(const char* text) noexcept {
  std::size_t length = 0;
  while (text[length] != 0) ++length;
  return length;
}
}
