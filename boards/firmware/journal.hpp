// Keeps what a stored image has learnt across a loss of power. Records are appended to one of two areas of
// flash, and the other is erased only when that is full, so the newest whole record is never at risk.
#pragma once

#include "core/bindings.hpp"
#include "engine/engine.hpp"
#include "server/flash.hpp"

namespace ranvier::board {

class Journal {
 public:
  // The two slots of a mapped flash are the areas. It is null for a port that has none.
  explicit Journal(Flash* flash) : flash_(flash) {}

  // Refuses an image that learns more than an area holds, or would keep it too often.
  Result check(const core::ImageView& image) const;

  // Begins to keep an image that has just started, if it asks for that. Gives the engine the newest record of
  // this identity, and returns that record's step.
  std::optional<uint64_t> open(const core::ImageView& image, Engine& engine, uint64_t identity,
                               uint64_t now_us);
  void close() { every_us_ = 0; }
  [[nodiscard]] bool is_open() const { return every_us_ != 0; }
  // While it is open: appends a record if one is due, and anything has been learnt since the last.
  void keep(const core::ImageView& image, Engine& engine, uint64_t step, uint64_t now_us);

 private:
  struct Header {
    uint64_t identity = 0;
    uint64_t number = 0;  // rises from 1
    uint64_t step = 0;
    uint64_t check = 0;  // of these three and of the words that follow

    [[nodiscard]] uint64_t check_with(uint64_t words_check) const;
  };
  static_assert(sizeof(Header) == core::journal_header_bytes);

  [[nodiscard]] uint64_t area_bytes() const { return flash_ != nullptr ? flash_->geometry().slot_bytes : 0; }
  [[nodiscard]] const uint64_t* words_at(int area, uint64_t offset) const;
  [[nodiscard]] bool is_whole(const core::ImageView& image, const uint64_t* record) const;
  bool find_room(int& area, uint64_t& offset);

  Flash* flash_;
  uint64_t every_us_ = 0;  // 0 while nothing is kept
  uint64_t due_at_ = 0;
  uint64_t record_bytes_ = 0;
  uint64_t kept_check_ = 0;  // of the words that a boot would give the engine
  Header newest_;            // its number is 0 if there is no record
  int area_ = 1;             // these two say where the newest record ends
  uint64_t end_ = 0;
};

}  // namespace ranvier::board
