// Keeps the board's image and state in its store from an orderly stop to the next start.
// docs/guides/boards.md gives the rules, and docs/contributing/porting.md the bytes.
#pragma once

#include <filesystem>

#include "server/board.hpp"

namespace ranvier::board {

class StateFile {
 public:
  static constexpr const char* name = "state";

  StateFile(const std::filesystem::path& store, Board& board, Platform& platform)
      : file_(store / name), board_(board), platform_(platform) {}

  // Throws Error, and then leaves any earlier file whole.
  void save() const;
  // Follows a boot. A file that cannot be used is set aside, and the board is then as it booted.
  void resume() const;

 private:
  void restore() const;

  std::filesystem::path file_;
  Board& board_;
  Platform& platform_;
};

}  // namespace ranvier::board
