#include "daemon/state_file.hpp"

#include <spdlog/spdlog.h>

#include "support/files.hpp"
#include "support/live_state.hpp"
#include "support/text.hpp"

namespace ranvier::board {
namespace {

namespace fs = std::filesystem;

constexpr uint32_t state_magic = 0x54535652;  // "RVST"

// The image and the state's words follow.
struct Record {
  uint32_t magic = state_magic;
  uint32_t version = 1;
  uint64_t flashes = 0;
  uint64_t image_bytes = 0;
  uint64_t steps_done = 0;
  uint64_t period_us = 0;
  uint64_t missed_deadlines = 0;
  ranvier_overflow overflow{};
  uint64_t image_check = 0;
  uint64_t state_check = 0;
  uint64_t check = 0;

  [[nodiscard]] uint64_t own_check() const {
    return wire::checksum(wire::bytes_of(*this).first(offsetof(Record, check)));
  }
};

void require(const Result& result) {
  if (result.failed()) throw DeviceError(std::string(result.message()));
}

ranvier_board_status status_of(const Board& board) {
  ranvier_board_status status{};
  board.describe(status);
  return status;
}

// The store's sequence number rises with each flash, which outdates any state that was saved before.
uint64_t count_flashes(const Board& board) {
  const ranvier_board_status status = status_of(board);
  return std::max(status.slots[0].sequence, status.slots[1].sequence);
}

void write_state(const LiveState& state, Board& board, Platform& platform) {
  require(board.seek(state.steps_done));
  state.for_each([&](const ranvier_piece& region, const uint64_t* words) {
    if (region.kind == RANVIER_VARIABLE_PIECE)
      return require(platform.write_variable(region.index, reinterpret_cast<const int32_t*>(words)));
    require(platform.write_synmem(region.index, words));
  });
}

}  // namespace

void StateFile::save() const {
  board_.abandon();
  if (!board_.is_loaded()) return;
  LiveState state(board_.image());
  require(platform_.read(state.regions, state.words.data()));
  const Bytes words = std::as_bytes(std::span(state.words));
  const ranvier_board_status status = status_of(board_);
  Record record{.flashes = count_flashes(board_),
                .image_bytes = status.image_bytes,
                .steps_done = status.steps_done,
                .period_us = status.period_us,
                .missed_deadlines = status.missed_deadlines,
                .overflow = board_.overflow(),
                .image_check = wire::checksum(board_.image_bytes()),
                .state_check = wire::checksum(words)};
  record.check = record.own_check();
  PendingFile out(file_);
  for (const Bytes part : {wire::bytes_of(record), board_.image_bytes(), words}) out.append(part);
  out.sync();
  out.commit();
  spdlog::info("saved the state after step {}", status.steps_done);
}

void StateFile::restore() const {
  const std::string whole = read_file(file_);
  Bytes rest = std::as_bytes(std::span(whole));
  const std::optional<Record> record = wire::take<Record>(rest);
  if (record && record->magic == state_magic && record->version != Record{}.version)
    refuse("it has format version {}, and this release reads version {}", record->version, Record{}.version);
  if (!record || record->check != record->own_check() || record->image_bytes > rest.size())
    refuse("it is damaged");
  if (record->flashes < count_flashes(board_)) {
    fs::remove(file_);
    return;
  }
  if (record->flashes > count_flashes(board_))
    refuse("a slot has been lost or replaced since it was written");
  const Bytes image = rest.first(record->image_bytes);
  const Bytes words = rest.subspan(image.size());
  if (wire::checksum(image) != record->image_check || wire::checksum(words) != record->state_check)
    refuse("it is damaged");

  if (!board_.is_loaded() || !std::ranges::equal(board_.image_bytes(), image)) {
    require(board_.set_period(RANVIER_NO_PERIOD));
    require(board_.begin_upload(image.size()));
    require(board_.upload(image));
    require(board_.load(record->check));
  }
  LiveState state(board_.image());
  if (words.size() != 8 * state.words.size()) refuse("its state does not suit its image");
  std::ranges::copy(words, reinterpret_cast<std::byte*>(state.words.data()));
  state.steps_done = record->steps_done;
  write_state(state, board_, platform_);
  require(board_.resume_period(record->period_us, record->missed_deadlines, record->overflow));
  spdlog::info("resumed after step {}", record->steps_done);
}

void StateFile::resume() const {
  if (!fs::exists(file_)) return;
  try {
    restore();
  } catch (const Error& error) {
    // The file is renamed, since the next stop would overwrite it and the cause may be only a wrong option.
    fs::path aside;
    for (int number = 1; aside.empty() || fs::exists(aside); ++number)
      aside = fmt::format("{}.unused-{}", file_.string(), number);
    fs::rename(file_, aside);
    spdlog::warn("{}: the board cannot resume from it: {}; the file is now {}", file_.string(), error.what(),
                 aside.string());
    board_.abandon();
    platform_.unload();
    (void)board_.boot();
  }
}

}  // namespace ranvier::board
