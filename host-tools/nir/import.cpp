// The stages of an import, in their order.
#include "import.hpp"

#include "comparison.hpp"
#include "declarations.hpp"
#include "feeder.hpp"
#include "lava_import.hpp"
#include "measures.hpp"
#include "support/files.hpp"

namespace ranvier::nir {
namespace {

void check_options(const ImportOptions& options) {
  if (options.weight_bits < 2 || options.weight_bits > 24)
    refuse("weights have 2 to 24 bits, and not {}", options.weight_bits);
  if (options.calibrate && !options.samples) refuse("calibrating needs samples");
  if (!options.expected.empty() && !options.samples) refuse("an expected output needs samples");
  if (!options.tool.empty()) convention_named(options.tool);
  for (const auto& [name, scale] : options.input_scales) {
    if (!(scale >= 1e-6 && scale <= 1e6)) refuse("an input scale of {} is outside 1e-6..1e6", scale);
  }
}

Graph checked_graph(Item root, const ImportOptions& options, Report& report) {
  Graph graph = read_graph(std::move(root), report);
  infer_shapes(graph, options, report);
  for (const auto& [name, scale] : options.input_scales) {
    if (!name.empty()) find_node(graph, Role::input, name, "the input scale");
  }
  check_settings(graph, options);
  if (options.tool.empty() && options.expected.empty()) require_literal_meaning(graph, options);
  report.dt = options.tool.empty() ? options.dt.value_or(0)
                                   : dt_for(convention_named(options.tool), graph, options.dt);
  return graph;
}

}  // namespace

Imported import_graph(const std::filesystem::path& file, const ImportOptions& options) {
  check_options(options);
  read_file(file, 1);  // reports an unreadable file
  Item root =
      at_place(file.string(), [&] { return read_hdf5(file, options.max_unpacked_bytes, options.home); });
  if (lava::is_net(root)) return lava::import_net(root, file, options);
  return import_tree(std::move(root), file, options);
}

Imported import_tree(Item root, const std::filesystem::path& file, const ImportOptions& options) {
  check_options(options);
  const auto in_file = [&](auto stage) { return at_place(file.string(), stage); };
  Report report{.file = file.filename(), .weight_bits = options.weight_bits};
  Graph graph = in_file([&] { return checked_graph(std::move(root), options, report); });
  Circuit circuit = in_file([&] { return fuse_layers(graph, options, report); });
  in_file([&] { schedule(circuit, report); });
  report.ports = name_layers(circuit, report);

  const DataSets data = options.samples ? options.samples(report.ports) : DataSets{};
  const ExpectedRows expected = options.expected.empty() ? ExpectedRows{}
                                                         : expected_rows(circuit, report.ports, options,
                                                                         Feeder(report.ports, data).size());
  in_file([&] {
    const Reading reading =
        expected.empty() ? reading_of(convention_named(options.tool.empty() ? "nir" : options.tool), graph,
                                      circuit, options)
                         : match_reading(graph, circuit, report.ports, data, expected, options, report);
    apply_reading(reading, graph, circuit, report);
    report.dt = reading.dt;
    if (!reading.nodes.empty()) report.tool = reading.tool->name;
  });
  graph.clear();  // the circuit has its weights

  report.is_calibrated = options.calibrate || (options.samples && has_fractions(report.ports, data, options));
  const std::vector<Observed> observed =
      report.is_calibrated ? observe(circuit, report.ports, data, options.progress) : std::vector<Observed>{};
  const Scales scales = in_file([&] { return choose_scales(circuit, options, observed, report); });
  Network network = in_file([&] { return declare(circuit, scales, report); });
  network.file = file;
  report.ports.topology = topology_of(report);

  const Plugins plugins({}, options.home);
  if (options.samples) {
    Device device(options.device, {.home = options.home});
    network.overflow = Overflow::saturate;  // so that the report can count what would stop a run
    Image image = compile(network, plugins, device.profile());
    network.overflow = Overflow::stop;
    Session session(std::move(device), std::move(image));
    compare(circuit, scales, session, data, expected, options.progress, report);
  } else {
    compile(network, plugins, BoardProfile::load("emulator"));
  }
  return {std::move(network), std::move(report)};
}

void Imported::save(const std::filesystem::path& folder) const {
  make_folder(folder);
  PendingFile text(folder / "report.txt");
  PendingFile json(folder / "report.json");
  text.append(report.text());
  for (const std::string& warning : report.warnings) text.append("warning: " + warning + '\n');
  json.append(report.json());
  text.close();
  json.close();
  network.save(folder / "network.toml");
  text.commit();
  json.commit();
}

}  // namespace ranvier::nir
