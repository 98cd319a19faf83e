// `ranvier bench`: times a workload, and optionally checks the device against ref.
#include <spdlog/spdlog.h>

#include <algorithm>

#include "bench/report.hpp"
#include "cli/commands.hpp"
#include "core/image_view.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

Image image_of(const benchmark::Workload& workload, const Options& options, Device& device) {
  if (workload.is_standard()) {
    return options.board.empty() ? device.compile(workload.parse())
                                 : compile_with_progress(workload.parse(), options, device.profile());
  }
  Image image = obtain_image(options, device);
  for (const std::string& input : image.inputs()) spdlog::warn("the input {} is silent", quote(input));
  return image;
}

}  // namespace

int bench(const Options& options) {
  const benchmark::Workload workload = benchmark::find_workload(options.network);
  const std::uint64_t window_steps = options.steps != 0 ? options.steps : workload.window_steps;
  if (workload.sample_steps != 0 && window_steps % workload.sample_steps != 0) {
    refuse("--steps is {}, but a sample of {} takes {} steps", window_steps, workload.name,
           workload.sample_steps);
  }
  if (options.batch != 0 && options.by_stage) refuse("--stages times a lone run, so it takes no --batch");
  Options settings = options;
  settings.device_options.threads = std::max(1U, options.device_options.threads);
  if (workload.is_standard()) {
    settings.plugin_paths.push_back(benchmark::models_of_workloads());
    settings.device_options.plugin_paths = settings.plugin_paths;
  }
  Progress progress;
  Device device = open_device(settings, progress);
  device.require_stopped();
  // A second device, so that one which cannot time its stages is refused before the long run.
  std::optional<Device> instrumented;
  if (options.by_stage)
    benchmark::enable_stage_times(instrumented.emplace(device.info().name, settings.device_options));
  const Image image = image_of(workload, settings, device);
  benchmark::Subject timed(std::move(device), image, options.batch);
  const DeviceInfo info = timed.device();  // `auto` may have gone on to another while it loaded
  if (settings.device == "auto") settings.device = info.name;
  benchmark::Measurement measured = benchmark::measure(std::move(timed), workload, window_steps, progress);
  benchmark::Outcome outcome{workload, info, image.map(), std::move(measured)};
  outcome.batch = options.batch;
  // After the timing, so that the start time and the peak of memory leave it out.
  if (options.check_steps != 0) {
    const auto image_for = [&](Device& opened) {
      return !image.is_metadata() ? image : image_of(workload, settings, opened);
    };
    Device tested = open_device(settings, progress), reference("ref", settings.device_options);
    const Image own = image_for(tested), plain = image_for(reference);
    const Image lone = options.batch == 0 || image.is_metadata() ? plain : reseeded(plain, options.batch);
    outcome.check = benchmark::compare({std::move(tested), own, options.batch}, {std::move(reference), lone},
                                       std::bind_front(&benchmark::inputs_for, workload.stimulus),
                                       options.check_steps, progress);
  }
  if (instrumented)
    outcome.stages = benchmark::time_stages({std::move(*instrumented), image}, workload, window_steps);
  progress.clear();
  benchmark::report(outcome, options.json);
  if (!outcome.check || outcome.check->difference.empty()) return 0;
  spdlog::error("{} differs from ref in {}", info.name, outcome.check->difference);
  return exit_device_failed;
}

}  // namespace ranvier::cli
