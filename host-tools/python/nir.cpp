// Imports of NIR graphs, and data sets run through them.
#include <nanobind/stl/function.h>

#include <ranvier/nir.hpp>

#include "nir/fractions.hpp"
#include "nir/import.hpp"
#include "python/turns.hpp"

namespace ranvier::python {
namespace {

namespace fs = std::filesystem;

nir::Sample to_sample(nb::handle given) {
  if (nb::isinstance<nir::EventStream>(given)) return nb::cast<nir::EventStream>(given);
  return to_tensor<double>(given);
}

// `fetch` gives an array or a stream of events.
nir::DataSet lazy_set(std::size_t count, const std::function<nb::object(std::size_t)>& fetch,
                      const nir::Framing& framing) {
  nir::DataSet data{.framing = framing};
  for (std::size_t i = 0; i < count; ++i) data.names.push_back(std::to_string(i));
  data.sample = [fetch](std::size_t index) {
    const nb::gil_scoped_acquire gil;
    return to_sample(fetch(index));
  };
  return data;
}

// Dicts are groups, and strings or lists of pairs of them are texts.
nir::Item to_item(nb::handle given) {
  using Kind = nir::RecordHead::Kind;
  nir::Item item;
  std::vector<std::pair<std::string, std::string>> edges;
  if (nb::isinstance<nb::dict>(given)) {
    for (const auto& [name, member] : nb::borrow<nb::dict>(given))
      item.members[nb::cast<std::string>(name)] = to_item(member);
  } else if (nb::isinstance<nb::str>(given)) {
    item = {.kind = Kind::texts, .texts = {nb::cast<std::string>(given)}};
  } else if (nb::isinstance<nb::list>(given) && nb::try_cast(given, edges)) {
    item = {.kind = Kind::texts, .numbers = {{edges.size(), 2}, {}}};
    for (const auto& [from, to] : edges) item.texts.insert(item.texts.end(), {from, to});
  } else {
    item = {.kind = Kind::numbers, .numbers = to_tensor<double>(given)};
  }
  return item;
}

void bind_measures(nb::module_& module) {
  using Size = nir::Measures::Size;
  using Activity = nir::Measures::Activity;
  nb::class_<Size>(module, "MeasuredSize")
      .def_ro("footprint_bytes", &Size::footprint_bytes)
      .def_ro("weights", &Size::weights)
      .def_ro("connection_sparsity", &Size::connection_sparsity);
  nb::class_<Activity>(module, "MeasuredActivity")
      .def_ro("activation_sparsity", &Activity::activation_sparsity)
      .def_ro("dense_operations", &Activity::dense_operations)
      .def_ro("effective_macs", &Activity::effective_macs)
      .def_ro("effective_acs", &Activity::effective_acs)
      .def_ro("rows", &Activity::rows)
      .def_ro("spikes", &Activity::spikes);
  nb::class_<nir::Measures>(module, "Measures")
      .def_ro("size", &nir::Measures::size)
      .def_ro("activity", &nir::Measures::activity)
      .def_ro("why_absent", &nir::Measures::why_absent);
}

void bind_data_sets(nb::module_& module) {
  nb::class_<nir::DataSet>(module, "DataSet")
      .def_static("open", &nir::DataSet::open, Unlocked())
      .def_static("of",
                  [](nb::handle samples, const Extents& shape, const nir::Framing& framing) {
                    return nir::DataSet::of(to_tensor<double>(samples), shape, framing);
                  })
      .def_static("lazy", &lazy_set)
      .def("label", [](nir::DataSet& self, nb::handle labels) {
        self.labels = at_place("labels", [&] { return to_tensor<int>(labels).values; });
        if (self.labels.size() != self.names.size())
          refuse("there are {} labels for {} samples", self.labels.size(), self.names.size());
      });
  nb::class_<nir::Ports>(module, "Ports")
      .def_static("load", &nir::Ports::load, Unlocked())
      .def("input", [](const nir::Ports& self, const std::string& name) {
        return std::pair(self.input(name).name, self.input(name).shape);
      });
  module.def("fraction_bits", &nir::fraction_bits, Unlocked());
  module.def("rescaled", [](Network network, nir::Ports ports, const std::map<std::string, int>& bits) {
    const std::vector<std::string> notes = nir::rescale_inputs(network, ports, bits);
    return std::pair(std::pair(std::move(network), std::move(ports)), notes);
  });
  nb::class_<nir::Evaluation>(module, "Evaluation")
      .def("scores",
           [](const nir::Evaluation& self) { return to_array(self.scores.shape, self.scores.values); })
      .def_ro("answers", &nir::Evaluation::answers)
      .def_ro("right", &nir::Evaluation::right)
      .def_ro("labels", &nir::Evaluation::labels)
      .def_ro("measures", &nir::Evaluation::measures)
      .def_ro("ties", &nir::Evaluation::ties)
      .def_ro("warnings", &nir::Evaluation::warnings);
  module.def(
      "evaluate",
      [](InTurns<Device>& device, const Image& image, const nir::Ports& ports, const nir::DataSets& data,
         const std::string& output, const std::string& readout,
         const std::function<void(std::size_t, std::size_t)>& shown, std::optional<bool> activity,
         std::size_t batch) {
        const nb::gil_scoped_release unlocked;
        Session session(device.take().value(), image);
        Progress bar;
        const auto progress = [&](std::string_view work, std::size_t done, std::size_t total) {
          bar.show(work, done, total);
          shown(done, total);
          return true;
        };
        return nir::evaluate(session, ports, data, {output, readout, progress, activity, batch});
      },
      "device"_a, "image"_a, "ports"_a, "data"_a, "output"_a, "readout"_a, "shown"_a, "activity"_a.none(),
      "batch"_a);
}

}  // namespace

void bind_nir(nb::module_& module) {
  bind_measures(module);
  bind_data_sets(module);
  using nir::ImportOptions;
  nb::class_<ImportOptions>(module, "ImportOptions")
      .def(nb::init())
      .def_rw("dt", &ImportOptions::dt)
      .def_rw("resets", &ImportOptions::resets)
      .def_rw("tool", &ImportOptions::tool)
      .def_rw("floors", &ImportOptions::floors)
      .def_rw("most_spikes", &ImportOptions::most_spikes)
      .def_rw("norm_inputs", &ImportOptions::norm_inputs)
      .def_rw("membrane_outputs", &ImportOptions::membrane_outputs)
      .def("expect",
           [](ImportOptions& self, const std::string& output, nb::handle rows) {
             self.expected[output] = at_place("expected", [&] { return to_tensor<double>(rows); });
           })
      .def_rw("input_scales", &ImportOptions::input_scales)
      .def_rw("input_shapes", &ImportOptions::input_shapes)
      .def_rw("weight_bits", &ImportOptions::weight_bits)
      .def_rw("probes", &ImportOptions::probes)
      .def_rw("max_unpacked_bytes", &ImportOptions::max_unpacked_bytes)
      .def_rw("calibrate", &ImportOptions::calibrate)
      .def_rw("device", &ImportOptions::device);
  nb::class_<nir::Imported>(module, "Imported")
      .def_ro("network", &nir::Imported::network)
      .def("save", &nir::Imported::save, Unlocked())
      .def("ports", [](const nir::Imported& self) { return self.report.ports; })
      .def("warnings", [](const nir::Imported& self) { return self.report.warnings; })
      .def("text", [](const nir::Imported& self) { return self.report.text(); })
      .def("json", [](const nir::Imported& self) { return self.report.json(); });
  module.def(
      "import_graph",
      [](const fs::path& file, ImportOptions options,
         std::optional<std::function<nir::DataSets(nir::Ports)>> samples, nb::handle tree) {
        std::optional<nir::Item> root;
        if (!tree.is_none()) root = to_item(tree);
        if (samples) options.samples = *samples;
        Progress bar;
        options.progress = [&](std::string_view activity, std::size_t done, std::size_t total) {
          bar.show(activity, done, total);
          return true;
        };
        const nb::gil_scoped_release unlocked;
        return root ? nir::import_tree(std::move(*root), file, options) : nir::import_graph(file, options);
      },
      "file"_a, "options"_a, "samples"_a.none(), "tree"_a.none());
}

}  // namespace ranvier::python
