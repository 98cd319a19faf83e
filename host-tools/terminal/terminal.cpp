#include "terminal/terminal.hpp"

#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

namespace ranvier::cli {
namespace {

void log_to(std::ostream& stream) {
  const spdlog::level::level_enum level = spdlog::get_level();
  spdlog::set_default_logger(
      std::make_shared<spdlog::logger>("ranvier", std::make_shared<spdlog::sinks::ostream_sink_mt>(stream)));
  spdlog::set_pattern("%l: %v");
  spdlog::set_level(level);
}

}  // namespace

void start_logging(bool verbose, bool quiet) {
  spdlog::set_level(verbose ? spdlog::level::debug : quiet ? spdlog::level::warn : spdlog::level::info);
  log_to(std::cerr);
}

HeldLog::HeldLog() : holding_(!spdlog::should_log(spdlog::level::debug)) {
  if (holding_) log_to(held_);
}

HeldLog::~HeldLog() {
  if (holding_) log_to(std::cerr);
}

void HeldLog::release() {
  if (!std::exchange(holding_, false)) return;
  log_to(std::cerr);
  std::cerr << held_.str();
}

void Progress::clear() {
  if (std::exchange(shown_, false)) std::cerr << "\r\x1b[K";
}

void Progress::show(std::string_view activity, double fraction) {
  const auto now = std::chrono::steady_clock::now();
  if (now < next_ || isatty(STDERR_FILENO) == 0 || !spdlog::should_log(spdlog::level::info)) return;
  next_ = now + std::chrono::milliseconds(100);
  shown_ = true;
  constexpr std::size_t width = 24;
  const std::string bar(static_cast<std::size_t>(fraction * width), '#');
  std::cerr << fmt::format("\r[{:<{}}] {:3.0f}% {:.46}\x1b[K", bar, width, fraction * 100, activity);
}

void print_table(const TableRows& rows, std::string_view indent) {
  fmt::print("{}", table_text(rows, indent));
}

}  // namespace ranvier::cli
