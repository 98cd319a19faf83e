// The image that a board holds: how it arrives, is stored and boots, and how it runs on its own.
#pragma once

#include "server/platform.hpp"
#include "server/store.hpp"

namespace ranvier::board {

constexpr uint64_t never = ~uint64_t{0};

class Board {
 public:
  explicit Board(Platform& platform) : platform_(platform), store_(platform.flash()) {}

  // Starts the newest stored image that is whole. Gives the cause if it passed one over.
  Result boot();

  Result begin_upload(uint64_t bytes);
  Result upload(Bytes part);
  // `nonce` is the host's, and makes the generation differ from those before a reboot.
  Result load(uint64_t nonce);
  Result store(wire::StoreProgress& progress);
  Result trial(uint64_t nonce);
  Result confirm(uint64_t period_us);
  // Ends an update. If it was on trial, or displaced the running image, the stored one boots.
  void abandon();

  Result run(const core::Slice& slice, uint64_t& nanoseconds);
  Result seek(uint64_t steps_done);
  Result set_period(uint64_t period_us);
  // Takes a step if one is due. Returns the microseconds until the next.
  uint64_t run_alone();
  // Time under a controller counts as no missed deadline.
  void resume_alone() { next_step_at_.reset(); }

  [[nodiscard]] bool is_loaded() const { return platform_.has_image(); }
  [[nodiscard]] uint64_t generation() const { return is_loaded() ? generation_ : 0; }
  [[nodiscard]] uint64_t steps_done() const { return steps_done_; }
  [[nodiscard]] const core::ImageView& image() const { return image_; }
  [[nodiscard]] Bytes image_bytes() const { return bytes_; }
  void describe(ranvier_board_status& status) const;

 private:
  enum class Update : std::uint8_t { none, uploading, storing, stored, on_trial };

  Result stage(uint64_t bytes);
  Result verify_staged(core::ImageView& view) const;
  Result start_staged(uint64_t nonce);
  Result boot_slot(int slot);
  Result try_stored(uint64_t nonce);
  Result require_update(Update wanted) const;

  Platform& platform_;
  Store store_;
  Update update_ = Update::none;
  std::span<std::byte> staged_;
  uint64_t uploaded_ = 0;

  core::ImageView image_;
  Bytes bytes_;
  uint64_t generation_ = 0;
  int booted_slot_ = -1;
  uint64_t steps_done_ = 0;
  uint64_t period_us_ = RANVIER_NO_PERIOD;
  std::optional<uint64_t> next_step_at_;
  uint64_t missed_deadlines_ = 0;
};

}  // namespace ranvier::board
