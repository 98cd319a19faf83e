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

Inputs read_inputs(const Options& options, const Image& image) {
  Inputs inputs;
  for (const std::string& argument : options.inputs) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) refuse("--input {}: write NAME=FILE", quote(argument));
    const std::string name = argument.substr(0, equals);
    const std::string file = argument.substr(equals + 1);
    const std::uint64_t due =
        at_place(options.network + ": --input", [&] { return rows_due(image, name, options.steps); });
    if (inputs.contains(name)) refuse("--input: {} is given twice", quote(name));
    const Tensor& tensor = inputs[name] = read_tensor(file);
    const std::uint64_t rows = at_place(file, [&] { return check_input(image, name, tensor); });
    if (rows > due)
      spdlog::warn("{}: it has {} rows, and {} steps emit only the first {}", file, rows, options.steps, due);
  }
  for (const std::string& name : image.inputs()) {
    if (!inputs.contains(name))
      spdlog::warn("the input {} has no file, so it is silent; give one with --input", quote(name));
  }
  return inputs;
}

}  // namespace

int run(const Options& options) {
  HeldLog log;
  Device device(options.device, options.threads);
  const DeviceInfo info = device.info();
  if (options.network.empty())
    refuse("the device {} keeps nothing between runs, so name a network or an image", quote(info.name));
  if (options.device == "auto") spdlog::info("auto chose the device {}: {}", info.name, info.description);
  const Image image = obtain_image(options, info.profile);
  const Inputs inputs = read_inputs(options, image);
  const std::vector<Probe> probes = image.probes();
  if (probes.empty()) spdlog::warn("{}: it has no probes, so nothing is recorded", options.network);
  Session session(std::move(device), image);
  catch_interrupts();
  ProbeFiles files(options.out, session, probes);
  log.release();

  {
    Progress progress;
    session.stream(options.steps, inputs, [&](const Recordings& recordings) {
      files.append(recordings);
      const auto done = static_cast<double>(session.steps_done());
      progress.show(fmt::format("step {} of {}", session.steps_done(), options.steps),
                    done / std::max(1.0, static_cast<double>(options.steps)));
      return caught_signal == 0;
    });
  }
  files.commit();

  fmt::print("{} steps on {} in {:.3f} s; {} probes in {}\n", session.steps_done(), info.name,
             session.busy_seconds(), probes.size(), options.out.string());
  for (const auto& [name, total] : session.counters()) fmt::print("{} = {}\n", name, total);
  if (session.steps_done() == options.steps) return 0;
  spdlog::warn("interrupted after step {} of {}; what was recorded is kept", session.steps_done(),
               options.steps);
  return 128 + caught_signal;
}

}  // namespace ranvier::cli
