#include "bench/workloads.hpp"

#include <algorithm>
#include <ranvier/checkpoint.hpp>
#include <ranvier/image.hpp>

#include "bench/drawn_parts.hpp"
#include "support/text.hpp"

namespace ranvier::benchmark {
namespace {

using NetworkFile = std::pair<std::string_view, std::string_view>;
constexpr NetworkFile network_files[] = {
#include "benchmarks.inc"
};

std::map<std::string, Band> microcircuit_bands() {
  const auto near = [](double rate) { return Band{rate * 0.88, rate * 1.12}; };
  return {{"L23E", near(0.90)}, {"L23I", near(2.96)}, {"L4E", near(4.38)}, {"L4I", near(5.86)},
          {"L5E", near(7.6)},   {"L5I", near(8.63)},  {"L6E", near(1.11)}, {"L6I", near(7.83)}};
}

constexpr std::string_view symbols_part = "symbols-";

std::vector<Workload> standard_workloads() {
  const auto symbols = [](const char* name) {
    return Workload{.name = name, .window_steps = 100, .stimulus = &symbol_picks, .echoed_input = "pick0"};
  };
  const auto drawn = [](Workload workload, void (*complete)(Network&)) {
    workload.complete = complete;
    return workload;
  };
  return {{"cuba-4k", 10'000, 1e-4, {5.0, 6.4}},
          {"cuba-100k", 10'000, 1e-4, {6.0, 6.8}},
          {"cuba-1m", 5'000, 1e-4, {5.3, 6.0}},
          {"cobahh", 2'000, 1e-4, {30, 45}},
          {"microcircuit", 10'000, 1e-4, {3.05, 3.40}, microcircuit_bands()},
          {"stdp-dense", 5'000, 1e-3, {15.2, 16.2}},
          {"sparse-stdp", 1'000, 1e-3, {12, 20}},
          {.name = "conv2d", .window_steps = 100, .complete = &draw_conv2d},
          {.name = "deep-conv", .window_steps = 100, .complete = &draw_deep_conv},
          drawn({"mlp-small", 1'000, 1e-3, {12, 25}}, &draw_mlp),
          {"brunel", 2'000, 1e-4, {33, 42}},
          drawn({"brunel-lists", 2'000, 1e-4, {33, 42}}, &draw_brunel_lists),
          {"brunel-stdp", 2'000, 1e-4, {33, 45}},
          drawn({"polychron", 2'000, 1e-3, {2, 10}}, &draw_polychron),
          drawn({"fly", 2'000, 1e-4, {7, 10.5}}, &draw_fly),
          drawn({"reward-dense", 1'000, 1e-3, {13, 18}}, &add_verdict),
          drawn({"many-areas", 2'000, 1e-4, {4.8, 6.1}}, &draw_areas),
          {.name = "clp-1280",
           .window_steps = 10'000,
           .stimulus = &clp_samples,
           .sample_steps = 5,
           .pool = Pool{"allocator.used", 1000}},
          {.name = "closed-loop",
           .window_steps = 10'000,
           .step_seconds = 1e-4,
           .band = {5.0, 6.4},
           .stimulus = &sensor_spikes,
           .is_closed_loop = true},
          {.name = "pooler", .window_steps = 500, .stimulus = &random_bits, .step_spikes = 640},
          symbols("symbols"),
          symbols("symbols-1024"),
          symbols("symbols-8191"),
          symbols("symbols-8192"),
          {.name = "kmeans", .window_steps = 1, .stimulus = &uniform_points, .starts_afresh = true}};
}

// Only a network file that has the key `dt` says how long its step is.
std::optional<double> stated_step(const std::string& file) {
  if (!std::filesystem::is_regular_file(file) || Image::is_image(file) || Checkpoint::is_checkpoint(file))
    return std::nullopt;
  const std::optional<double> dt = Network::load(file).dt;
  return dt ? std::optional(*dt / 1000) : std::nullopt;
}

}  // namespace

Network Workload::parse() const {
  Network parsed = Network::parse(network, name + ".toml");
  if (complete != nullptr) complete(parsed);
  if (!name.starts_with(symbols_part)) return parsed;
  for (auto* section : {&parsed.operators, &parsed.probes})
    std::erase_if(*section, [&](const auto& object) {
      return !object.first.ends_with(name.substr(symbols_part.size()));
    });
  return parsed;
}

std::filesystem::path models_of_workloads() { return home_folder() / "benchmarks"; }

std::optional<Workload> standard_workload(const std::string& name) {
  for (Workload& workload : standard_workloads()) {
    if (workload.name != name) continue;
    workload.network = std::ranges::find(network_files,
                                         name.starts_with(symbols_part) ? "symbols"
                                         : name == "brunel-lists"       ? "brunel"
                                                                        : name,
                                         &NetworkFile::first)
                           ->second;
    return workload;
  }
  return std::nullopt;
}

Workload find_workload(const std::string& name) {
  if (std::optional<Workload> workload = standard_workload(name)) return *workload;
  std::vector<std::string> known;
  for (const Workload& workload : standard_workloads()) known.push_back(workload.name);
  std::error_code absent;
  if (std::filesystem::exists(name, absent)) return {.name = name, .step_seconds = stated_step(name)};
  refuse("there is no benchmark {}, and no file of that name{}", quote(name), choices(known));
}

}  // namespace ranvier::benchmark
