#include "python/recorded.hpp"

#include <algorithm>
#include <cstring>

#include "image/symbols.hpp"
#include "plot/probe_files.hpp"

namespace ranvier::python {
namespace {

// A probe, its target's shape and flags, and its first step, number of records and data.
using PickledRecording =
    std::tuple<Probe, Extents, bool, bool, bool, std::uint64_t, std::uint64_t, Extents, nb::bytes, nb::bytes>;

template <class T>
nb::bytes to_bytes(const std::vector<T>& numbers) {
  return nb::bytes(static_cast<const void*>(numbers.data()), numbers.size() * sizeof(T));
}

template <class T>
std::vector<T> from_bytes(const nb::bytes& bytes) {
  std::vector<T> numbers(bytes.size() / sizeof(T));
  if (!numbers.empty()) std::memcpy(numbers.data(), bytes.data(), numbers.size() * sizeof(T));
  return numbers;
}

std::vector<PickledRecording> pickled(const Recorded& self) {
  std::vector<PickledRecording> state;
  for (const auto& [probe, target] : *self.probes) {
    const auto& [data, first_step, records] = self.recordings.at(probe.name);
    state.emplace_back(probe, target.shape, target.is_binary, target.is_field, target.is_real, first_step,
                       records, data.shape, to_bytes(data.values), to_bytes(data.reals));
  }
  return state;
}

void unpickle(Recorded& self, const std::vector<PickledRecording>& state) {
  std::vector<AttachedProbe> probes;
  Recordings recordings;
  for (const auto& [probe, extents, is_binary, is_field, is_real, first_step, records, shape, values, reals] :
       state) {
    probes.push_back({probe, {extents, is_binary, is_field, is_real}});
    recordings[probe.name] = {
        {shape, from_bytes<std::int32_t>(values), from_bytes<float>(reals)}, first_step, records};
  }
  new (&self)
      Recorded{std::make_shared<std::vector<AttachedProbe>>(std::move(probes)), std::move(recordings)};
}

Array array_of_probe(Recorded& self, const std::string& name) {
  const auto& [probe, target] = self.find(name);
  Recording& recording = self.recordings.at(name);
  Tensor& data = recording.data;
  if (probe.form != Probe::Form::array) {
    std::vector<std::int64_t> list = plot::list_with_steps(recording, probe);
    if (!target.is_real) return to_array(data.shape, std::move(list));
    return to_array(data.shape, plot::list_as_doubles(list, data.shape[1]));
  }
  const auto view = [&]<class T>(std::vector<T>& held) {
    return Array(held.data(), data.shape.size(), data.shape.data(), nb::find(self), nullptr, nb::dtype<T>());
  };
  return target.is_real ? view(data.reals) : view(data.values);
}

plot::Recorded layout_of(const Recorded& self, const std::string& name) {
  const auto& [probe, target] = self.find(name);
  plot::Recorded layout = plot::describe_records({}, probe, target);
  layout.first_step = self.recordings.at(name).first_step;
  layout.records = self.recordings.at(name).records;
  return layout;
}

void save_recorded(const Recorded& self, const std::filesystem::path& folder) {
  plot::ProbeFiles files(
      folder, [&](const Probe& probe) { return self.find(probe.name).target; }, probes_of(self.probes));
  files.start();
  files.append(self.recordings);
  files.commit();
}

}  // namespace

Probes describe_probes(const Image& image, const std::vector<Probe>& probes) {
  std::vector<AttachedProbe> described;
  described.reserve(probes.size());
  for (const Probe& probe : probes) described.push_back({probe, describe(image, probe.target)});
  return std::make_shared<std::vector<AttachedProbe>>(std::move(described));
}

std::vector<Probe> probes_of(const Probes& described) {
  std::vector<Probe> probes(described->size());
  std::ranges::transform(*described, probes.begin(), &AttachedProbe::probe);
  return probes;
}

// A session lists its probes by name.
const AttachedProbe& Recorded::find(const std::string& name) const {
  const auto found = std::ranges::lower_bound(
      *probes, name, {}, [](const AttachedProbe& each) -> const std::string& { return each.probe.name; });
  if (found == probes->end() || found->probe.name != name) throw nb::key_error(name.c_str());
  return *found;
}

void bind_recorded(nb::module_& module) {
  using Layout = plot::Recorded;
  nb::class_<Layout>(module, "Layout")
      .def_ro("file", &Layout::file)
      .def_ro("name", &Layout::name)
      .def_ro("target", &Layout::target)
      .def_prop_ro(
          "kind", [](const Layout& self) { return plot::kind_names.at(static_cast<std::size_t>(self.kind)); })
      .def_prop_ro("format",
                   [](const Layout& self) { return form_names.at(static_cast<std::size_t>(self.form)); })
      .def_ro("shape", &Layout::shape)
      .def_ro("first_row", &Layout::first_row)
      .def_ro("first_step", &Layout::first_step)
      .def_ro("every", &Layout::every)
      .def_ro("records", &Layout::records);
  module.def("read_layout", [](const std::filesystem::path& folder, const std::string& name) {
    return plot::read_index(folder, {name}).at(0);
  });
  nb::class_<Recorded>(module, "Recorded")
      .def("probes", [](const Recorded& self) { return probes_of(self.probes); })
      .def("array", &array_of_probe, nb::rv_policy::reference)
      .def("layout", &layout_of)
      .def("save", &save_recorded, Unlocked())
      .def("__getstate__", &pickled)
      .def("__setstate__", &unpickle);
}

}  // namespace ranvier::python
