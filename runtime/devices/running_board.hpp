// Keeps a new image from replacing the work of a board that runs on its own.
#pragma once

#include <spdlog/spdlog.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "core/saved_state.hpp"
#include "devices/driver.hpp"
#include "image/fingerprint.hpp"
#include "image/gather.hpp"
#include "support/text.hpp"

namespace ranvier::running_board {

using std::uint32_t;
using std::uint64_t;

// What an image starts from, with any checkpoint that it carries.
class StartingState {
 public:
  explicit StartingState(const core::ImageView& image) : image_(image) {
    core::for_each_saved(image, [&](const ranvier_piece& piece, const uint64_t* words) {
      saved_[{piece.kind, piece.index}] = words;
    });
  }

  bool equals(const ranvier_piece& piece, const uint64_t* words) const {
    const bool is_variable = piece.kind == RANVIER_VARIABLE_PIECE;
    const auto holds = [&](const void* expected) {
      return std::memcmp(words, expected, piece.count * (is_variable ? 4 : 8)) == 0;
    };
    if (const auto saved = saved_.find({piece.kind, piece.index}); saved != saved_.end())
      return holds(saved->second);
    if (!is_variable) return holds(image_.words(image_.connections[piece.index]).data());
    std::vector<std::int32_t> initial(piece.count);
    image_.initialise(image_.variables[piece.index], initial.data());
    return holds(initial.data());
  }

 private:
  const core::ImageView& image_;
  std::map<std::pair<uint32_t, uint32_t>, const uint64_t*> saved_;
};

// The first object in which anything that outlasts a reset has changed: SynMem, a learnt variable, a counter
// or a live parameter. Each is read on its own, so that the board need not pause.
inline std::optional<std::string_view> find_learnt(const Driver& board, const core::ImageView& image) {
  const StartingState start(image);
  const auto has_changed = [&](const ranvier_piece& piece) {
    if (piece.count == 0) return false;
    std::vector<uint64_t> words(core::region_words(piece));
    uint64_t step = 0;
    board.call(&ranvier_driver::read, &piece, 1U, words.data(), &step);
    return !start.equals(piece, words.data());
  };
  const auto has_learnt = [&](core::Range variables) {
    for (uint32_t i = variables.first; i < variables.end(); ++i) {
      const uint32_t role = image.variables[i].role;
      const bool lasts = role == RANVIER_LEARNT || role == RANVIER_COUNTER || role == RANVIER_PARAMETER;
      if (lasts && has_changed(core::variable_region(image, i))) return true;
    }
    return false;
  };
  for (const core::Connection& connection : image.connections) {
    if (has_changed(core::connection_region(image, connection)) || has_learnt(connection.variables))
      return image.name(connection.name);
  }
  for (const core::Group& group : image.groups) {
    if (has_learnt(group.variables)) return image.name(group.name);
  }
  return std::nullopt;
}

// Whether `next` carries a checkpoint that the board has passed since it started its image. To flash one is
// how what a board has learnt is kept.
inline bool carries_progress(const Image& next, const Image& held, uint64_t steps_done) {
  const uint64_t saved_at = next.steps_done();
  return !next.view().saved_state.empty() && saved_at <= steps_done &&
         (saved_at > held.steps_done() || saved_at == steps_done) &&
         difference(held.fingerprint(), next.fingerprint()).empty();
}

inline const char* activity_of(const Driver& board) {
  return board.last_overflow().step != 0 ? "ran on its own until an overflow" : "is running on its own";
}

inline void check_held_image(const Driver& board, const Image& next) {
  const void* bytes = nullptr;
  uint64_t size = 0;
  uint64_t steps_done = 0;
  board.call(&ranvier_driver::attach, 0U, &bytes, &size, &steps_done);
  const auto* words = static_cast<const uint64_t*>(bytes);
  const std::string& name = board.info().name;
  const Image held({words, words + size / 8}, name + ": its image is damaged");
  if (carries_progress(next, held, steps_done)) {
    spdlog::info("{} is at step {}, and goes back to the checkpoint's step {}", name, steps_done,
                 next.steps_done());
  } else if (const std::optional<std::string_view> learner = find_learnt(board, held.view())) {
    refuse(
        "{0}: the board {2}, and a flash would discard what {1} has learnt. To keep that: "
        "ranvier save FILE --device {0}, and flash with --resume FILE. To give it up: flash with --discard, "
        "or "
        "first ranvier stop --device {0}",
        name, quote(*learner), activity_of(board));
  }
}

inline void require_stopped(const Driver& device) {
  if (!device.is_board() || device.status().period_us == RANVIER_NO_PERIOD) return;
  refuse(
      "{0}: the board {1}. To keep what it has learnt: ranvier save FILE --device {0}. To "
      "free "
      "it: ranvier stop --device {0}. Or name another device, such as cpu",
      device.info().name, activity_of(device));
}

// Refuses a board that is running on its own only if flashing the image would discard what it has learnt.
inline void require_nothing_discarded(const Driver& board, const Image& next) {
  const ranvier_board_status status = board.status();
  // A host that died in mid-flash leaves its own image on trial, which hides the running one until the lease
  // lapses. Taking control waits for that.
  const bool is_leased = status.lease_left_ms != 0;
  if (status.image_bytes == 0 || (status.period_us == RANVIER_NO_PERIOD && !is_leased)) return;
  uint64_t steps_done = 0;
  try {
    if (is_leased) board.call(&ranvier_driver::control, 1U, &steps_done);
    if (board.status().period_us != RANVIER_NO_PERIOD) check_held_image(board, next);
  } catch (const InputError&) {
    if (is_leased && !board.has_session) board.call(&ranvier_driver::control, 0U, &steps_done);
    throw;
  }
}

}  // namespace ranvier::running_board
