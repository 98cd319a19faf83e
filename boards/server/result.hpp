// How an operation on a board ended, with a message that is built without a heap.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "core/verifier.hpp"
#include "core/wire.hpp"

namespace ranvier::board {

using std::int32_t;
using std::uint32_t;
using std::uint64_t;
using wire::Bytes;
using wire::Status;

class [[nodiscard]] Result {
 public:
  Result() = default;
  // The parts are texts and numbers. What does not fit is cut off.
  template <class... Parts>
  explicit Result(Status status, const Parts&... parts) : status_(status) {
    (append(parts), ...);
  }

  [[nodiscard]] bool failed() const { return status_ != Status::ok; }
  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] std::string_view message() const { return {text_.data(), length_}; }

 private:
  void append(std::string_view text) {
    const std::size_t count = std::min(text.size(), text_.size() - length_);
    std::copy_n(text.begin(), count, text_.data() + length_);
    length_ += count;
  }

  void append(uint64_t number) {
    std::array<char, 20> digits{};
    const char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr;
    append({digits.data(), std::min<std::size_t>(end - digits.data(), digits.size())});
  }

  void append(const core::Fault& fault) {
    if (fault.in == core::Fault::In::core && fault.has_numbers) append("a core has too many ");
    append(fault.cause);
    if (!fault.has_numbers) return;
    append(" (");
    append(fault.found);
    append(" against ");
    append(fault.allowed);
    append(")");
  }

  Status status_ = Status::ok;
  std::size_t length_ = 0;
  std::array<char, 256> text_;
};

inline Result refusal_of(const core::Fault& fault) {
  return fault ? Result(Status::bad_request, fault) : Result();
}

}  // namespace ranvier::board
