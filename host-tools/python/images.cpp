// Networks, plugins, images, maps and checkpoints: all that needs no device.
#include <ranvier/abi/plugin.h>

#include <algorithm>
#include <cstring>
#include <set>

#include "checkpoint/bytes.hpp"
#include "compiler/declarations.hpp"
#include "image/symbols.hpp"
#include "network/sections.hpp"
#include "plot/map_text.hpp"
#include "python/bindings.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier::python {
namespace {

namespace fs = std::filesystem;

Setting to_setting(nb::handle value) {
  if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value);
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string>(value);
  if (Names names; nb::try_cast(value, names, false) && !names.empty()) return names;
  const nb::object kind = nb::getattr(nb::getattr(value, "dtype", nb::none()), "char", nb::none());
  const bool fits_integers = !kind.is_none() && nb::str("?bBhHi").attr("count")(kind).equal(nb::int_(1));
  return fits_integers ? Setting(to_tensor<int>(value)) : Setting(to_tensor<double>(value));
}

nb::object to_value(const Setting& setting) {
  return std::visit(
      [](const auto& value) {
        if constexpr (requires { value.shape; }) {
          return nb::cast(to_array(value.shape, value.values));
        } else {
          return nb::cast(value);
        }
      },
      setting.value);
}

std::uint64_t count_pairs_in_slots(const core::ImageView& image, const core::Connection& connection,
                                   const compiler::Instance& instance) {
  const auto columns =
      std::ranges::count_if(core::slice(image.fields, connection.fields), &core::Field::width);
  std::set<std::pair<std::uint64_t, int>> pairs;
  instance.read_rows({0, connection.capacity()}, true, [&](std::uint32_t, const compiler::GivenRow& row) {
    for (std::uint64_t target = 0; target < row.count; ++target) {
      if (const int source = row.values[target * columns + core::source_field]; source >= 0)
        pairs.emplace(target, source);
    }
  });
  return pairs.size();
}

// How many pairs a connection's rows join.
std::uint64_t count_pairs(const core::ImageView& image, const core::Connection& connection,
                          const compiler::Instance& instance) {
  const std::uint32_t sources = image.groups[connection.source].size;
  if (connection.has_slots()) return count_pairs_in_slots(image, connection, instance);
  if (connection.addressing != RANVIER_INDEXED_ROWS)
    return std::uint64_t{sources} * image.groups[connection.target].size;
  std::uint64_t pairs = 0;
  instance.blame([&] {
    instance.read_rows({0, sources}, false, [&](std::uint32_t, const compiler::GivenRow& row) {
      if (row.targets != nullptr) pairs += std::set(row.targets, row.targets + row.count).size();
    });
  });
  return pairs;
}

// How many pairs are joined by each named connection whose plugin declares a pass over the synapses.
std::map<std::string, std::uint64_t> plastic_pairs(const Network& network, const Names& names,
                                                   const Plugins& plugins) {
  Network part{network.file, network.seed, network.inputs, network.populations, {}, network.operators};
  part.overflow = network.overflow;
  part.dt = network.dt;
  for (const std::string& name : names) part.connections[name] = network.connections.at(name);
  const compiler::Declared declared = compiler::declare(part, plugins);
  const core::ImageView image = declared.draft.view();
  std::map<std::string, std::uint64_t> pairs;
  for (std::size_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    const auto passes = core::slice(image.passes, connection.passes);
    if (connection.addressing != RANVIER_NO_SYNAPSES &&
        std::ranges::count(passes, std::uint32_t{RANVIER_SYNAPSE_PASS}, &core::Pass::hook) != 0)
      pairs.emplace(image.name(connection.name), count_pairs(image, connection, *declared.connections[i]));
  }
  return pairs;
}

void bind_network(nb::module_& module) {
  nb::class_<Setting>(module, "Setting")
      .def(
          "__init__",
          [](Setting* self, nb::handle value, std::uint32_t line) {
            (new (self) Setting(to_setting(value)))->line = line;
          },
          "value"_a.none(), "line"_a)
      .def_prop_ro("value", &to_value)
      .def_ro("line", &Setting::line);
  nb::class_<Declaration>(module, "Declaration")
      .def(nb::init())
      .def_rw("settings", &Declaration::settings)
      .def_rw("line", &Declaration::line);
  auto network = nb::class_<Network>(module, "Network")
                     .def(nb::init())
                     .def_static("load", &Network::load, Unlocked())
                     .def("save", &Network::save, Unlocked())
                     .def("plastic_pairs", &plastic_pairs, Unlocked())
                     .def_rw("text", &Network::text)
                     .def_rw("file", &Network::file)
                     .def_rw("seed", &Network::seed)
                     .def_rw("dt", &Network::dt)
                     .def_rw("keep_every", &Network::keep_every)
                     .def_prop_rw(
                         "overflow",
                         [](const Network& self) {
                           return std::string(overflow_names.at(static_cast<std::size_t>(self.overflow)));
                         },
                         [](Network& self, const std::string& name) {
                           self.overflow = at_place("overflow", [&] { return overflow_named(name); });
                         });
  for (const auto& [name, section] : network_sections) network.def_rw(name, section);

  nb::class_<Plugins>(module, "Plugins")
      .def(nb::init<const std::vector<fs::path>&>(), Unlocked())
      .def("connection_keys", [](const Plugins& plugins, const std::string& type) {
        std::optional<std::map<std::string, bool>> keys;  // and whether each is required
        for (const auto& [model, library] : plugins.models()) {
          if (model->kind != RANVIER_CONNECTION || model->name != type) continue;
          keys.emplace();
          for (const ranvier_parameter* key : std::span(model->parameters, model->parameter_count))
            keys->emplace(key->name, (key->flags & RANVIER_REQUIRED) != 0);
        }
        return keys;
      });
  module.def(
      "compile",
      [](const Network& declared, const Plugins& plugins, const BoardProfile& board) {
        Progress progress;
        return compile(declared, plugins, board, {0, [&](std::string_view activity, double fraction) {
                                                    progress.show(activity, fraction);
                                                  }});
      },
      Unlocked());
}

void bind_map(nb::module_& module) {
  using Board = BoardProfile;
  nb::class_<Board> board(module, "BoardProfile", "A board's chips and cores, and the limits of a core.");
  pickle_as<&Board::name, &Board::chips, &Board::cores_per_chip, &Board::core, &Board::memory_bytes,
            &Board::slot_bytes, &Board::journal_bytes, &Board::fast_state_words, &Board::fast_synmem_words,
            &Board::pins, &Board::adc_pins, &Board::has_stream>(board);
  board
      .def_static(
          "load", [](const fs::path& name) { return BoardProfile::load(name); }, "name_or_path"_a,
          "A shipped profile by its name, or a file by its path.")
      .def(
          "__eq__",
          [](const BoardProfile& self, nb::handle other) {
            return nb::isinstance<BoardProfile>(other) && self == nb::cast<BoardProfile>(other);
          },
          "other"_a.none())
      .def_ro("name", &BoardProfile::name)
      .def_ro("chips", &BoardProfile::chips)
      .def_ro("cores_per_chip", &BoardProfile::cores_per_chip)
      .def_ro("limits", &BoardProfile::core, "Of one core.")
      .def_ro("memory_bytes", &BoardProfile::memory_bytes, "Of the whole board; 0 for no limit.");

  nb::class_<CoreMap> map(module, "CoreMap", "Where each neuron lies. It prints as `ranvier map` does.");
  using Core = CoreMap::Core;
  using Feed = CoreMap::Feed;
  using Memory = CoreMap::Memory;
  nb::class_<Core> core(map, "Core", "A run of one population's neurons, with their incoming synapses.");
  nb::class_<Feed> feed(map, "Connection", "A connection, with the DA that it feeds and its size.");
  pickle_as<&Core::chip, &Core::slot, &Core::population, &Core::first_neuron, &Core::use>(core);
  pickle_as<&Feed::connection, &Feed::type, &Feed::from, &Feed::population, &Feed::accumulator,
            &Feed::synapses, &Feed::synapse_bits, &Feed::synmem_words>(feed);
  pickle_as<&Memory::image_bytes, &Memory::ram_bytes, &Memory::state_bytes, &Memory::synmem_bytes,
            &Memory::working_bytes, &Memory::read_only>(nb::class_<Memory>(module, "MapMemory"));
  pickle_as<&CoreMap::hash, &CoreMap::board, &CoreMap::cores, &CoreMap::feeds, &CoreMap::memory>(map);
  core.def_ro("chip", &CoreMap::Core::chip)
      .def_ro("core", &CoreMap::Core::slot, "Its number on the chip.")
      .def_ro("population", &CoreMap::Core::population)
      .def_ro("first_neuron", &CoreMap::Core::first_neuron)
      .def_ro("use", &CoreMap::Core::use, "What it holds, under the keys of the board's limits.");
  feed.def_ro("name", &CoreMap::Feed::connection)
      .def_ro("type", &CoreMap::Feed::type)
      .def_ro("source", &CoreMap::Feed::from)
      .def_ro("target", &CoreMap::Feed::population)
      .def_ro("accumulator", &CoreMap::Feed::accumulator)
      .def_ro("synapses", &CoreMap::Feed::synapses)
      .def_ro("synapse_bits", &CoreMap::Feed::synapse_bits)
      .def_ro("synmem_words", &CoreMap::Feed::synmem_words);
  map.def_ro("hash", &CoreMap::hash, "Of all that a device loads, which leaves out the probes.")
      .def_ro("board", &CoreMap::board)
      .def_ro("cores", &CoreMap::cores, nb::rv_policy::copy)
      .def_ro("connections", &CoreMap::feeds, nb::rv_policy::copy)
      .def("locate", &CoreMap::locate, "population"_a, "neuron"_a,
           "The core of a neuron, by its row-major number.")
      .def("__repr__", &plot::map_summary)
      .def("__str__",
           [](const CoreMap& self) { return plot::map_summary(self) + "\n\n" + plot::map_tables(self); });
}

nb::bytes image_bytes(const Image& image) {
  if (image.is_metadata())
    refuse("the ranks hold this image's synapses, so it cannot be pickled; pickle what `compile` gives");
  return nb::bytes(static_cast<const void*>(image.bytes().data()), image.bytes().size());
}

Image image_from_bytes(const nb::bytes& bytes, const BoardProfile& board) {
  std::vector<std::uint64_t> words(bytes.size() / sizeof(std::uint64_t));
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * sizeof(std::uint64_t));
  const nb::gil_scoped_release unlocked;
  return {std::move(words), "the pickled image is damaged", board};
}

nb::typed<nb::object, Image> stored_in(const Checkpoint& checkpoint, nb::pointer_and_handle<Image> image) {
  nb::object stored = nb::cast([&] {
    const nb::gil_scoped_release unlocked;
    return checkpoint.stored_in(*image.p);
  }());
  stored.attr("__dict__").attr("update")(image.h.attr("__dict__"));
  return stored;
}

void bind_image(nb::module_& module) {
  nb::enum_<Probe::Form> forms(module, "ProbeForm");
  for (std::size_t i = 0; i < form_names.size(); ++i)
    forms.value(form_names.at(i), static_cast<Probe::Form>(i));
  pickle_as<&RowRange::first, &RowRange::count>(nb::class_<RowRange>(module, "RowRange"));
  nb::class_<Probe> bound_probe(module, "Probe", "What a probe records, and when.");
  pickle_as<&Probe::name, &Probe::target, &Probe::every, &Probe::form, &Probe::rows, &Probe::start,
            &Probe::stop>(bound_probe);
  bound_probe.def_ro("name", &Probe::name)
      .def_ro("target", &Probe::target)
      .def_ro("every", &Probe::every)
      .def_prop_ro("format", [](const Probe& probe) { return form_names[static_cast<int>(probe.form)]; })
      .def("__repr__", [](const Probe& probe) {
        return fmt::format("<Probe {} of {}>", quote(probe.name), probe.target);
      });
  // Its attributes hold what the Python side knows of it and its bytes do not: the step's length, and units.
  nb::class_<Image>(module, "Image", nb::dynamic_attr(),
                    "A compiled network. It runs on any device, and needs only its operators' plugins.")
      .def_static("load", &Image::load, "file"_a, Unlocked(), "Reads and verifies an image.")
      .def("save", &Image::save, "file"_a, Unlocked(), "Writes the file that `ranvier compile` would.")
      .def_prop_ro("map", &Image::map)
      .def_prop_ro("board", &Image::board, "The profile that it was compiled for.")
      .def_prop_ro("probes", &Image::probes)
      .def_prop_ro("inputs", &Image::inputs, "Their names.")
      .def_prop_ro("steps_done", &Image::steps_done, "0, unless it carries a checkpoint.");
  module.def("is_image", &Image::is_image);
  nb::class_<Checkpoint>(module, "Checkpoint",
                         "A network's whole state after a step, for any device and profile.")
      .def_static("load", &Checkpoint::load, "file"_a, Unlocked(), "Reads and checks a checkpoint.")
      .def("save", &Checkpoint::save, "file"_a, Unlocked(),
           "An earlier file stays whole until this one is written.")
      .def_prop_ro("steps_done", &Checkpoint::steps_done)
      .def("stored_in", &stored_in, "image"_a, "The same image, starting from this state.");
  module.def("image_bytes", &image_bytes);
  module.def("image_from_bytes", &image_from_bytes);
  module.def("checkpoint_bytes", [](const Checkpoint& checkpoint) {
    const std::string bytes = checkpoint_bytes(checkpoint);
    return nb::bytes(bytes.data(), bytes.size());
  });
  module.def("checkpoint_from_bytes", [](const nb::bytes& bytes) {
    return checkpoint_from_bytes({bytes.c_str(), bytes.size()}, "the checkpoint");
  });
}

}  // namespace

void bind_images(nb::module_& module) {
  bind_map(module);
  bind_image(module);
  bind_network(module);
  module.def("write_file", [](const fs::path& file, const nb::bytes& content) {
    PendingFile pending(file);
    pending.append(std::string_view(content.c_str(), content.size()));
    pending.commit();
  });
}

}  // namespace ranvier::python
