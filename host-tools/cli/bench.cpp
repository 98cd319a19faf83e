// Times a workload through the ordinary path. docs/performance.md gives the method.
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranvier/session.hpp>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

using Clock = std::chrono::steady_clock;
const Clock::time_point program_start = Clock::now();

constexpr std::pair<std::string_view, std::string_view> network_files[] = {
#include "benchmarks.inc"
};

struct Workload {
  std::string_view name;
  std::uint64_t window_steps;
  double step_seconds;  // of model time
  double least_rate;    // a run is valid only if its mean rate, in Hz, lies between these
  double most_rate;
};

constexpr std::array workloads{Workload{"cuba-4k", 10'000, 1e-4, 5.0, 6.4},
                               Workload{"cuba-100k", 10'000, 1e-4, 6.0, 6.8},
                               Workload{"cuba-1m", 5'000, 1e-4, 5.3, 6.0}};
constexpr int timed_windows = 5;

const Workload& find_workload(const std::string& name) {
  std::vector<std::string> known;
  for (const Workload& workload : workloads) {
    if (known.emplace_back(workload.name) == name) return workload;
  }
  refuse("there is no benchmark {}{}", quote(name), choices(known));
}

struct Measurement {
  double startup_seconds = 0;
  std::vector<double> window_microseconds;  // a step
  std::uint64_t spikes = 0;
};

// Every probe of a workload lists spikes as events.
Measurement measure(Session& session, const Workload& workload, Progress& progress) {
  Measurement result;
  session.step(1);
  result.startup_seconds = std::chrono::duration<double>(Clock::now() - program_start).count();
  for (int window = 0; window <= timed_windows; ++window) {
    const double before = session.busy_seconds();
    session.stream(workload.window_steps, {}, [&](const Recordings& recordings) {
      for (const auto& [name, recording] : recordings) {
        result.spikes += window == 0 ? 0 : recording.data.shape[0];
      }
      progress.show(workload.name, static_cast<double>(session.steps_done() - 1) /
                                       static_cast<double>(workload.window_steps * (timed_windows + 1)));
      return true;
    });
    if (window != 0) {
      result.window_microseconds.push_back((session.busy_seconds() - before) * 1e6 /
                                           static_cast<double>(workload.window_steps));
    }
  }
  return result;
}

}  // namespace

int bench(const Options& options) {
  const Workload& workload = find_workload(options.network);
  const auto* file =
      std::ranges::find(network_files, workload.name, &std::pair<std::string_view, std::string_view>::first);
  Options single_threaded = options;
  single_threaded.device_options.threads = std::max(1U, options.device_options.threads);
  Progress progress;
  Device device = open_device(single_threaded, progress);
  const DeviceInfo info = device.info();
  const Image image = compile_with_progress(Network::parse(file->second, options.network + ".toml"), options,
                                            device.profile());
  Session session(std::move(device), image);
  const Measurement result = measure(session, workload, progress);
  progress.clear();

  std::uint64_t neurons = 0;
  std::uint64_t synapses = 0;
  const CoreMap core_map = image.map();
  for (const CoreMap::Core& core : core_map.cores) neurons += core.use.at("neurons");
  for (const CoreMap::Feed& feed : core_map.feeds) synapses += feed.synapses;
  const double rate = static_cast<double>(result.spikes) /
                      static_cast<double>(neurons * workload.window_steps * timed_windows) /
                      workload.step_seconds;
  const bool valid = rate >= workload.least_rate && rate <= workload.most_rate;
  std::vector<double> sorted = result.window_microseconds;
  std::ranges::sort(sorted);
  const double median = sorted[timed_windows / 2];
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const long peak_mib = usage.ru_maxrss / 1024;

  if (!valid) {
    spdlog::warn("the run is not valid: {:.2f} Hz is outside {}..{}", rate, workload.least_rate,
                 workload.most_rate);
  }
  if (options.json) {
    const nlohmann::ordered_json out{{"name", workload.name},
                                     {"device", info.name},
                                     {"description", info.description},
                                     {"neurons", neurons},
                                     {"synapses", synapses},
                                     {"us_per_step", median},
                                     {"windows_us_per_step", result.window_microseconds},
                                     {"rate_hz", rate},
                                     {"spikes", result.spikes},
                                     {"valid", valid},
                                     {"startup_s", result.startup_seconds},
                                     {"peak_host_mib", peak_mib}};
    fmt::print("{}\n", out.dump());
  } else {
    fmt::print(
        "{} on {} ({})\n{} neurons, {} synapses, {:.2f} Hz\n{:.2f} us a step (windows {:.2f} to {:.2f}); "
        "start {:.2f} s; {} MiB of host memory\n",
        workload.name, info.name, info.description, neurons, synapses, rate, median, sorted.front(),
        sorted.back(), result.startup_seconds, peak_mib);
  }
  return 0;
}

}  // namespace ranvier::cli
