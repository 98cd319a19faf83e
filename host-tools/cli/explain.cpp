// `ranvier explain`.
#include "explain/explain.hpp"

#include "bench/workloads.hpp"
#include "cli/commands.hpp"

namespace ranvier::cli {

int explain_step(const Options& options) {
  HeldLog log;
  // A file comes before a benchmark of the same name.
  std::error_code absent;
  const std::optional<benchmark::Workload> workload = std::filesystem::exists(options.network, absent)
                                                          ? std::nullopt
                                                          : benchmark::standard_workload(options.network);
  Options with_models = options;
  with_models.plugin_paths.push_back(benchmark::models_of_workloads());
  const Image image =
      workload ? compile_with_progress(workload->parse(), with_models, BoardProfile::load("emulator"))
               : obtain_image(options);
  const explain::Explanation found = explain::explain(
      image, {options.device, options.device_options, options.after_pass, options.source_code});
  log.release();
  const bool wants_summary = options.after_pass.empty() && !options.source_code;
  fmt::print("{}", options.json    ? found.json + '\n'
                   : wants_summary ? found.summary
                                   : found.ir + found.source);
  return 0;
}

}  // namespace ranvier::cli
