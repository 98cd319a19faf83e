#include "python/watch.hpp"

#include <spdlog/spdlog.h>

#include "core/arithmetic.hpp"
#include "image/symbols.hpp"

namespace ranvier::python {

Watch::Watch(Turns& turns, inspector::Subject subject, const std::vector<Inputs>& inputs,
             const Options& options)
    : turns_(turns),
      subject_(subject),
      playback_(subject.image(), inputs),
      observes_(options.observes),
      inspector_({.port = options.port,
                  .period = options.period.value_or(Period(1000)),
                  .is_paused = true,
                  .is_interrupted = [this] { return !go_on_(); },
                  .period_of_calls = options.period.value_or(Period(0)),
                  .is_embeddable = true}) {
  inspector_.show(subject, options.caption);
  inspector_.set_loops(options.loops);
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (turns_.if_idle([&] { serve(); })) {
        inspector_.wait();
      } else {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
      }
    }
  });
}

Watch::~Watch() {
  thread_ = {};
  try {
    turns_.if_idle([&] { inspector_.finish(); });
  } catch (const std::exception& error) {
    spdlog::debug("the inspector's last frame: {}", error.what());
  }
}

void Watch::begin_call(std::uint64_t steps, std::span<const Inputs> inputs, std::function<bool()> go_on) {
  if (is_lost_) return;
  go_on_ = std::move(go_on);
  const Image& image = subject_.image();
  inspector::InputEnds ends;
  for (const Inputs& own : inputs) {
    for (const auto& [name, rows] : own) {
      if (is_event_input(image, name)) continue;  // its steps are the session's own
      const InputPort port = find_input(image, name);
      const std::uint64_t end = core::rows_due(port.every, subject_.steps_done()) +
                                (rows.values.size() + rows.reals.size()) / port.size;
      ends.last_steps[name] = std::max(ends.last_steps[name], end * port.every);
    }
  }
  inspector_.note_inputs(std::move(ends));
  inspector_.begin_call(steps);
}

void Watch::after_slice(std::span<Recordings> slice) {
  if (!is_lost_) inspector_.after_slice(slice);
}

void Watch::end_call() {
  if (!is_lost_) inspector_.end_call();
}

void Watch::serve() try {
  if (observes_ && !is_lost_) {
    is_lost_ = !inspector_.observe();
    return;
  }
  if (std::exchange(seen_uses_, turns_.uses()) != turns_.uses()) inspector_.note_change();
  inspector_.note_inputs(playback_.ends(subject_.steps_done()));
  if (const std::uint64_t steps = inspector_.serve(); steps != 0) take_steps(steps);
} catch (const std::exception& error) {
  is_lost_ = true;
  inspector_.detach();
  inspector_.lose(error.what());
}

// Nobody could take the records of these steps, so the user's probes rest.
void Watch::take_steps(std::uint64_t steps) {
  std::vector<Probe> resting = subject_.probes();
  std::erase_if(resting, [](const Probe& probe) { return inspector::is_own_probe(probe.name); });
  for (const Probe& probe : resting) subject_.detach(probe.name);
  const std::uint64_t done = subject_.steps_done();
  if (inspector_.loops()) steps = std::min(steps, playback_.loop());
  try {
    const auto receive = [&](std::span<Recordings> slice) {
      inspector_.after_slice(slice);
      return false;
    };
    subject_.stream(steps, playback_.window(done, steps), receive, {});
  } catch (const std::exception& error) {
    inspector_.report(error.what());
  }
  playback_.advance(done, subject_.steps_done() - done);
  inspector_.detach();
  for (const Probe& probe : resting) subject_.attach(probe);
}

}  // namespace ranvier::python
