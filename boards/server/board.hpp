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
  // Gives up an update. The earlier image goes on from its state; if the update took its memory, the stored
  // one boots.
  void abandon();

  Result run(const core::Slice& slice, uint64_t& nanoseconds);
  Result seek(uint64_t steps_done);
  Result set_period(uint64_t period_us);
  // Runs on its own again as it did before a restart.
  Result resume_period(uint64_t period_us, uint64_t missed_deadlines, const ranvier_overflow& overflow);
  // A host has changed the state. After an overflow, the board stays stopped but may be run again.
  void note_write();
  // Takes a step if one is due. Returns the microseconds until the next.
  uint64_t run_alone();
  // Time under a controller counts as no missed deadline.
  void resume_alone() { next_step_at_.reset(); }

  [[nodiscard]] bool is_loaded() const { return platform_.has_image(); }
  // Also while a lease pauses it.
  [[nodiscard]] bool runs_alone() const {
    return is_loaded() && loaded_.period_us != RANVIER_NO_PERIOD && loaded_.overflow.step == 0;
  }
  [[nodiscard]] uint64_t generation() const { return is_loaded() ? loaded_.generation : 0; }
  [[nodiscard]] uint64_t steps_done() const { return loaded_.steps_done; }
  [[nodiscard]] const core::ImageView& image() const { return loaded_.image; }
  [[nodiscard]] Bytes image_bytes() const { return loaded_.bytes; }
  [[nodiscard]] ranvier_overflow overflow() const {
    return is_loaded() ? loaded_.overflow : ranvier_overflow{};
  }
  // As in the answer to wire::Op::spare_memory.
  [[nodiscard]] uint64_t spare_memory() const;
  void describe(ranvier_board_status& status) const;

 private:
  enum class Update : std::uint8_t { none, uploading, storing, stored, on_trial };

  struct Loaded {
    core::ImageView image;
    Bytes bytes;
    uint64_t generation = 0;
    int booted_slot = -1;
    int home_slot = -1;  // in which its bytes lie, if it runs in place
    uint64_t steps_done = 0;
    uint64_t period_us = RANVIER_NO_PERIOD;
    uint64_t missed_deadlines = 0;
    // After an overflow the board takes no steps, but keeps its period until it is stopped, so that no load
    // discards its work.
    ranvier_overflow overflow{};
  };

  Result stage(uint64_t bytes);
  Result begin_storing(uint64_t bytes);
  Result store_all(Bytes next);
  [[nodiscard]] Bytes uploaded() const;
  Result verify(Bytes bytes, core::ImageView& view) const;
  Result start(Bytes bytes, int home_slot, uint64_t nonce);
  void commit();
  void roll_back();
  Result boot_slot(int slot);
  Result check_alone(uint64_t period_us);
  Result commit_stored(int slot, uint64_t period_us);
  Result try_stored(uint64_t nonce);
  Result require_no_overflow() const;
  Result require_update(Update wanted) const;

  Platform& platform_;
  Store store_;
  Update update_ = Update::none;
  std::span<std::byte> staged_;  // empty if the upload goes straight to the store
  uint64_t upload_bytes_ = 0;
  uint64_t uploaded_ = 0;

  Loaded loaded_;
  std::optional<Loaded> earlier_;  // from the start of a staged image until its commit
  std::optional<uint64_t> next_step_at_;
};

}  // namespace ranvier::board
