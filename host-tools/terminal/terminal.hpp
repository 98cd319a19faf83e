// What commands show on standard error, and their tables.
#pragma once

#include <chrono>
#include <sstream>
#include <string>
#include <string_view>

#include "support/text.hpp"

namespace ranvier::cli {

void start_logging(bool verbose, bool quiet);

// Keeps the log back until a command has accepted its input, so that a refusal is the only message.
class HeldLog {
 public:
  HeldLog();
  HeldLog(const HeldLog&) = delete;
  HeldLog& operator=(const HeldLog&) = delete;
  ~HeldLog();

  void release();

 private:
  std::ostringstream held_;
  bool holding_;
};

// One line that rewrites itself. It appears only on a terminal, and only once the work has proved long.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void show(std::string_view activity, double fraction);
  void clear();

 private:
  std::chrono::steady_clock::time_point next_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(400);
  bool shown_ = false;
};

void print_table(const TableRows& rows, std::string_view indent = "");

}  // namespace ranvier::cli
