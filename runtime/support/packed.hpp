// Little-endian 64-bit numbers, and strings that begin with their length.
#pragma once

#include <cstring>

#include "support/text.hpp"

namespace ranvier {

struct BytePacker {
  void number(std::uint64_t value) { bytes.append(reinterpret_cast<const char*>(&value), sizeof value); }
  template <class Range>
  void array(const Range& values) {
    number(std::span(values).size_bytes());
    bytes.append(reinterpret_cast<const char*>(values.data()), std::span(values).size_bytes());
  }

  std::string bytes;
};

class Unpacker {
 public:
  // `damage` begins the message if the bytes end too soon.
  Unpacker(std::string_view bytes, const char* damage) : bytes_(bytes), damage_(damage) {}

  std::uint64_t number() {
    std::uint64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string text() { return std::string(take(number())); }
  template <class T>
  std::vector<T> array() {
    const std::string_view taken = take(number());
    std::vector<T> values(taken.size() / sizeof(T));
    taken.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(T));
    return values;
  }
  [[nodiscard]] std::size_t left() const { return bytes_.size(); }

 private:
  std::string_view take(std::uint64_t count) {
    if (count > bytes_.size()) refuse("{}: it ends too soon", damage_);
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  std::string_view bytes_;
  const char* damage_;
};

}  // namespace ranvier
