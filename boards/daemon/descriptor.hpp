// A file descriptor that closes itself.
#pragma once

#include <unistd.h>

#include <utility>

namespace ranvier::board {

// Owns a file descriptor, which is negative if its opening failed.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int operator*() const { return number_; }

 private:
  int number_ = -1;
};

}  // namespace ranvier::board
