#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>

#include "cli/commands.hpp"
#include "cli/probe_files.hpp"
#include "cli/terminal.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

std::atomic<int> caught_signal = 0;

// The first signal ends the run after its slice. A second one ends the program.
void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

Inputs read_inputs(const Options& options, const std::string& origin, const Image& image,
                   std::uint64_t steps_done) {
  Inputs inputs;
  for (const std::string& argument : options.inputs) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) refuse("--input {}: write NAME=FILE", quote(argument));
    const std::string name = argument.substr(0, equals);
    const std::string file = argument.substr(equals + 1);
    const std::uint64_t due = at_place(origin + ": --input", [&] {
      return rows_due(image, name, steps_done + options.steps) - rows_due(image, name, steps_done);
    });
    if (inputs.contains(name)) refuse("--input: {} is given twice", quote(name));
    const Tensor& tensor = inputs[name] = read_tensor(file);
    const std::uint64_t rows = at_place(file, [&] { return check_input(image, name, tensor); });
    if (rows > due) {
      spdlog::warn("{}: it has {} rows, and {} steps emit only the first {}", file, rows, options.steps, due);
    }
  }
  for (const std::string& name : image.inputs()) {
    if (!inputs.contains(name)) {
      spdlog::warn("the input {} has no file, so it is silent; give one with --input", quote(name));
    }
  }
  return inputs;
}

void require_held_image(const Options& options, const Device& device) {
  const std::string& name = device.info().name;
  if (!device.is_board()) {
    refuse("the device {} keeps nothing between runs, so name a network or an image", quote(name));
  }
  if (!options.board.empty() && BoardProfile::load(options.board) != device.profile()) {
    refuse("{}: the board has the profile {}, and --board is {}", name, quote(device.info().profile),
           quote(options.board));
  }
  const BoardStatus held = device.status();
  if (held.loaded && held.loaded->period) {
    refuse("{}: the board is running on its own; end that with: ranvier stop", name);
  }
}

}  // namespace

int run(const Options& options) {
  HeldLog log;
  Progress progress;
  Device device = open_device(options, progress);
  const DeviceInfo info = device.info();
  const std::string origin = options.network.empty() ? info.name : options.network;
  if (options.network.empty()) require_held_image(options, device);
  Inputs inputs;
  // A network's inputs are checked before it displaces what a board holds.
  Session session = [&] {
    if (options.network.empty()) return Session(std::move(device));
    const Image image = obtain_image(options, device.profile());
    inputs = read_inputs(options, origin, image, 0);
    return Session(std::move(device), image);
  }();
  const std::uint64_t first = session.steps_done();
  if (options.network.empty()) inputs = read_inputs(options, origin, session.image(), first);
  const std::vector<Probe> probes = session.image().probes();
  if (probes.empty()) spdlog::warn("{}: it has no probes, so nothing is recorded", origin);
  catch_interrupts();
  ProbeFiles files(options.out, session, probes);
  progress.clear();
  log.release();

  session.stream(options.steps, inputs, [&](const Recordings& recordings) {
    files.append(recordings);
    const std::uint64_t done = session.steps_done() - first;
    progress.show(fmt::format("step {} of {}", done, options.steps),
                  static_cast<double>(done) / std::max(1.0, static_cast<double>(options.steps)));
    return caught_signal == 0;
  });
  progress.clear();
  files.commit();

  const std::uint64_t done = session.steps_done() - first;
  fmt::print("{} steps{} on {} in {:.3f} s; {} probes in {}\n", done,
             first == 0 ? "" : fmt::format(" after step {}", first), info.name, session.busy_seconds(),
             probes.size(), options.out.string());
  for (const auto& [name, total] : session.counters()) fmt::print("{} = {}\n", name, total);
  if (done == options.steps) return 0;
  spdlog::warn("interrupted after step {} of {}; what was recorded is kept", done, options.steps);
  return 128 + caught_signal;
}

}  // namespace ranvier::cli
