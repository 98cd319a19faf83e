// `ranvier run` and `ranvier inspect`.
#include <spdlog/spdlog.h>

#include "cli/drive.hpp"
#include "cli/interrupts.hpp"
#include "support/text.hpp"
#include "terminal/terminal.hpp"

namespace ranvier::cli {
namespace {

using inspector::Inspector;

std::string checkpoint_text(const Options& options, const Launched& launched, const Outcome& outcome) {
  if (options.save.empty()) return "";
  if (outcome.saved_to.empty()) return fmt::format("{}: nothing was saved\n", options.save.string());
  std::string text =
      fmt::format("{}: the state after step {}\n", outcome.saved_to.string(), outcome.saved_step);
  if (outcome.saved_to == options.save) return text;
  return text + fmt::format("{}: left as it is, since it holds the state after step {}\n",
                            options.save.string(), launched.saver->protected_step());
}

// The terminal may have been closed, which is no reason to hide how the run ended.
void print(const std::string& text) { std::fputs(text.c_str(), stdout); }

inspector::Settings page_settings(const Options& options, Period usual_period) {
  return {options.port, options.period.value_or(usual_period), options.paused,
          [] { return caught_signal != 0; }};
}

// An image does not record the length of a step.
std::optional<double> stated_dt(const std::filesystem::path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent) || Image::is_image(file)) return std::nullopt;
  return Network::load(file).dt;
}

void show(Inspector& inspector, Session& session, const Options& options) {
  inspector.show(session, {std::filesystem::path(options.network).filename(), stated_dt(options.network)});
}

void announce(const Inspector& inspector) {
  fmt::print("The inspector is at {}\n", inspector.address());
  std::fflush(stdout);
}

void detach_probes(Session& session) {
  for (const Probe& probe : session.image().probes()) session.detach(probe.name);
}

// Follows a board through restarts and new images.
void observe(const Options& options, Inspector& inspector, Progress& progress, HeldLog& log) {
  std::optional<Session> session;
  const auto attach = [&] {
    session.reset();  // a USB or serial link can be open only once
    Device board = open_device(options, progress);
    if (!board.is_board())
      refuse("the device {} keeps nothing between runs, so name a network or an image",
             quote(board.info().name));
    detach_probes(session.emplace(std::move(board), Access::observe));
    progress.clear();
    show(inspector, *session, options);
  };
  attach();
  catch_interrupts();
  log.release();
  announce(inspector);
  for (bool is_attached = true; caught_signal == 0;) {
    if (is_attached && inspector.observe()) {
      inspector.wait();
      continue;
    }
    try {
      attach();
      is_attached = true;
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());
      is_attached = false;
      inspector.bide();
    }
  }
  inspector.finish();
}

}  // namespace

int run(const Options& options) {
  HeldLog log;
  Progress progress;
  const auto inspector =
      options.inspect ? std::make_unique<Inspector>(page_settings(options, Period(0))) : nullptr;
  Launched launched = launch(options, progress);
  Session& session = launched.session;
  const std::uint64_t first = session.steps_done();
  const std::vector<Probe> probes = session.image().probes();
  if (probes.empty()) spdlog::warn("{}: it has no probes, so nothing is recorded", launched.origin);
  catch_interrupts();
  progress.clear();
  log.release();
  if (inspector) {
    show(*inspector, session, options);
    announce(*inspector);
  }

  const Outcome outcome = drive(options, launched, inspector.get(), [&] {
    const std::uint64_t done = session.steps_done() - first;
    progress.show(fmt::format("step {} of {}", done, options.steps),
                  static_cast<double>(done) / std::max(1.0, static_cast<double>(options.steps)));
  });
  progress.clear();

  const std::uint64_t done = session.steps_done() - first;
  if (outcome.failure && done == 0) std::rethrow_exception(outcome.failure);
  print(fmt::format("{} steps{} on {} in {:.3f} s; {} probes in {}\n", done,
                    first == 0 ? "" : fmt::format(" after step {}", first), session.device().info().name,
                    session.busy_seconds(), probes.size(), launched.files->place().string()));
  if (!outcome.failure) {
    for (const auto& [name, total] : session.counters()) print(fmt::format("{} = {}\n", name, total));
  }
  print(checkpoint_text(options, launched, outcome));
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  if (done == options.steps) return 0;
  spdlog::warn("interrupted after step {} of {}; what was recorded is kept", done, options.steps);
  return 128 + caught_signal;
}

int inspect(const Options& options) {
  HeldLog log;
  Progress progress;
  Inspector inspector(page_settings(options, Period(1000)));
  // Any option about how to run makes this host the one that runs the board.
  const bool drives = !options.network.empty() || !options.inputs.empty() || !options.resume.empty() ||
                      !options.save.empty() || !options.board.empty() || options.steps != 0 ||
                      options.reset || options.reset_every != 0 || options.paused || options.period;
  if (!drives) {
    observe(options, inspector, progress, log);
    return 0;
  }
  Options endless = options;
  endless.steps = std::uint64_t{1} << 61;
  endless.may_loop = true;
  Launched launched = launch(endless, progress);
  detach_probes(launched.session);
  show(inspector, launched.session, options);
  inspector.set_loops(options.loop);
  if (options.steps != 0) inspector.pause_after(options.steps);
  catch_interrupts();
  progress.clear();
  log.release();
  announce(inspector);
  const Outcome outcome = drive(endless, launched, &inspector, [] {});
  print(checkpoint_text(options, launched, outcome));
  if (outcome.failure) std::rethrow_exception(outcome.failure);
  return 0;
}

}  // namespace ranvier::cli
