#include "lava_import.hpp"

#include "lava_network.hpp"
#include "measures.hpp"
#include "support/text.hpp"

namespace ranvier::nir::lava {
namespace {

void refuse_options_of_nir(const ImportOptions& options) {
  const char* fixed = "it is a .net file of lava-dl, which fixes its own";
  if (options.calibrate) refuse("{} scales, so there is nothing to calibrate", fixed);
  if (options.weight_bits != ImportOptions{}.weight_bits) refuse("{} weights' bits", fixed);
  if (!options.tool.empty()) refuse("{} arithmetic, so leave out --from", fixed);
  if (!options.expected.empty()) refuse("{} settings, so an expected output has none to find", fixed);
  if (!options.floors.empty() || !options.most_spikes.empty() || !options.norm_inputs.empty() ||
      !options.membrane_outputs.empty()) {
    refuse("{} neurons' settings", fixed);
  }
  for (const auto& [node, rule] : options.resets) {
    if (rule != "zero") refuse("{} reset, so it cannot take {}", fixed, quote(rule));
  }
  const auto require_input = [](const auto& by_node) {
    for (const auto& [node, value] : by_node) {
      if (!node.empty() && node != "input") refuse("there is no input {}{}", quote(node), choices({"input"}));
    }
  };
  require_input(options.input_scales);
  require_input(options.input_shapes);
}

// Notes each layer's spikes, and refuses a network whose last spiking layer has none.
void run_samples(Session& session, const DataSets& data, const Progress& progress, Report& report) {
  Feeder feeder(report.ports, data);
  Meter meter(session, report.ports, true);
  const auto receive = [&](const Feeder::Slice& slice) { meter.add(slice); };
  for (std::size_t sample = 0; sample < feeder.size(); ++sample) {
    const auto played = goes_on(progress, "running", sample, feeder.size())
                            ? feeder.stream(session, sample, meter.depth(), receive, progress)
                            : std::nullopt;
    if (!played) throw Error("the import was stopped");
    meter.end_sample(played->rows);
  }
  for (std::string& warning : feeder.warnings()) report.warnings.push_back(std::move(warning));

  const Measures measures = meter.measures();
  const Report::Layer* first_silent = nullptr;  // of the layers after which nothing fires
  std::string rates;
  for (const Report::Layer& layer : report.layers) {
    if (layer.reset.empty()) continue;
    const double spikes = measures.activity.value().spikes.at(layer.name);
    rates += fmt::format("{}{:.6g} in {}", rates.empty() ? "" : ", ", spikes, layer.name);
    if (spikes != 0 || first_silent == nullptr) first_silent = spikes == 0 ? &layer : nullptr;
  }
  if (first_silent != nullptr) {
    refuse(
        "{}: its output never fires on the {} samples, and the first silent layer is {}; check the samples' "
        "scale and their number of rows",
        report.file, feeder.size(), quote(first_silent->name));
  }
  if (!rates.empty()) report.notes.push_back("the mean spikes of a sample are " + rates);
}

}  // namespace

bool is_net(const Item& root) { return root.members.contains("layer") && !root.members.contains("node"); }

Imported import_net(const Item& root, const std::filesystem::path& file, const ImportOptions& options) {
  Report report{.file = file.filename(), .dt = options.dt.value_or(1), .weight_bits = 8, .tool = "lava-dl"};
  Network network = at_place(file.string(), [&] {
    refuse_options_of_nir(options);
    const Model model =
        read_model(root, options.input_shapes.empty() ? Extents{} : options.input_shapes.begin()->second);
    report.warnings = model.warnings;
    return declare_model(model, options, report);
  });
  network.file = file;
  report.ports.topology = topology_of(report);

  const Plugins plugins({}, options.home);
  if (options.samples) {
    const DataSets data = options.samples(report.ports);
    Device device(options.device, {.home = options.home});
    Image image = compile(network, plugins, device.profile());
    Session session(std::move(device), std::move(image));
    run_samples(session, data, options.progress, report);
  } else {
    compile(network, plugins, BoardProfile::load("emulator"));
  }
  return {std::move(network), std::move(report)};
}

}  // namespace ranvier::nir::lava
