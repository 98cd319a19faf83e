#include <spdlog/spdlog.h>

#include <utility>

#include "cli/interrupts.hpp"
#include "cli/launch.hpp"
#include "inspector/inspector.hpp"
#include "plot/probe_files.hpp"
#include "support/text.hpp"
#include "terminal/terminal.hpp"

namespace ranvier::cli {
namespace {

using inspector::Inspector;

// Runs the steps, with their resets and saves, until they are done or a signal comes.
void drive(const Options& options, Launched& launched, Inspector* inspector,
           const std::function<void(const Recordings&)>& receive) {
  Session& session = launched.session;
  std::uint64_t saved_at = session.steps_done();
  std::uint64_t reset_at = 0;
  const auto until_multiple = [&](std::uint64_t every) {
    return every == 0 ? UINT64_MAX : every - session.steps_done() % every;
  };
  const auto falls_due = [&](std::uint64_t every, std::uint64_t& last) {
    return until_multiple(every) == every &&
           std::exchange(last, session.steps_done()) != session.steps_done();
  };
  session.stream(
      options.steps, launched.inputs,
      [&](Recordings& recordings) {
        if (inspector != nullptr) inspector->after_slice(recordings);
        receive(recordings);
        return caught_signal == 0;
      },
      [&] {
        if (falls_due(options.save_every, saved_at)) session.checkpoint().save(options.save);
        const std::uint64_t allowed = inspector != nullptr ? inspector->before_slice() : options.steps;
        if (allowed != 0 && options.steps != 0 && falls_due(options.reset_every, reset_at)) session.reset();
        return std::min({allowed, until_multiple(options.save_every), until_multiple(options.reset_every)});
      });
  if (inspector != nullptr) inspector->finish();
}

void save_at_end(const Options& options, const Session& session) {
  if (options.save.empty()) return;
  session.checkpoint().save(options.save);
  fmt::print("{}: the state after step {}\n", options.save.string(), session.steps_done());
}

inspector::Settings page_settings(const Options& options, Period usual_period) {
  return {options.port, options.period.value_or(usual_period), options.paused,
          [] { return caught_signal != 0; }};
}

void show(Inspector& inspector, Session& session, const Options& options) {
  inspector.show(session, std::filesystem::path(options.network).filename());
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
    session.reset();  // a cable serves one program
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
    if (is_attached && inspector.observe()) break;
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
  plot::ProbeFiles files(options.out, session.image(), probes);
  progress.clear();
  log.release();
  if (inspector) {
    show(*inspector, session, options);
    announce(*inspector);
  }

  drive(options, launched, inspector.get(), [&](const Recordings& recordings) {
    files.append(recordings);
    const std::uint64_t done = session.steps_done() - first;
    progress.show(fmt::format("step {} of {}", done, options.steps),
                  static_cast<double>(done) / std::max(1.0, static_cast<double>(options.steps)));
  });
  progress.clear();
  files.commit();

  const std::uint64_t done = session.steps_done() - first;
  fmt::print("{} steps{} on {} in {:.3f} s; {} probes in {}\n", done,
             first == 0 ? "" : fmt::format(" after step {}", first), session.device().info().name,
             session.busy_seconds(), probes.size(), options.out.string());
  for (const auto& [name, total] : session.counters()) fmt::print("{} = {}\n", name, total);
  save_at_end(options, session);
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
  Launched launched = launch(endless, progress);
  detach_probes(launched.session);
  show(inspector, launched.session, options);
  if (options.steps != 0) inspector.pause_after(options.steps);
  catch_interrupts();
  progress.clear();
  log.release();
  announce(inspector);
  drive(endless, launched, &inspector, [](const Recordings&) {});
  save_at_end(options, launched.session);
  return 0;
}

}  // namespace ranvier::cli
