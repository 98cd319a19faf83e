// Devices, sessions and what they record.
#include <algorithm>
#include <utility>

#include "image/symbols.hpp"
#include "plot/probe_files.hpp"
#include "python/runs.hpp"
#include "session/event_list.hpp"
#include "support/launcher.hpp"
#include "support/real_tensors.hpp"

namespace ranvier::python {
namespace {

namespace fs = std::filesystem;
using std::uint64_t;

using Rows = std::optional<std::pair<uint64_t, uint64_t>>;  // first and count

std::optional<RowRange> to_range(const Rows& rows) {
  return rows ? std::optional(RowRange{rows->first, rows->second}) : std::nullopt;
}

struct OpenSession : Steppable<Session> {
  OpenSession(Image loaded, Session session) : Steppable("session", std::move(loaded), std::move(session)) {}

  std::optional<Recorded> interrupted;  // [with the GIL]
};

Recorded step(OpenSession& self, uint64_t steps, const nb::dict& given) {
  const Inputs inputs = to_inputs(self.image, given);
  Recorded recorded;
  const std::exception_ptr raised = self.use_alone([&](Session& session) {
    require_all_emitted(self.image, session.steps_done(), steps, inputs);
    recorded.probes = self.probes;
    Call call(self, self.watch.get(), session, steps, {&inputs, 1});
    call.gather({&recorded, 1});
    return call.raised;
  });
  self.interrupted.reset();
  if (!raised) return recorded;
  self.interrupted = std::move(recorded);
  std::rethrow_exception(raised);
}

void record(OpenSession& self, uint64_t steps, const nb::dict& given, const fs::path& folder) {
  const Inputs inputs = to_inputs(self.image, given);
  const std::exception_ptr raised = self.use_alone([&](Session& session) {
    require_all_emitted(self.image, session.steps_done(), steps, inputs);
    Call call(self, self.watch.get(), session, steps, {&inputs, 1});
    plot::record(
        session, steps, inputs, folder, [&](Recordings& slice) { return call.after_slice({&slice, 1}); },
        [&] { return call.before_slice(); });
    return call.raised;
  });
  if (raised) std::rethrow_exception(raised);
}

void schedule(OpenSession& self, const std::string& input, nb::handle table) {
  const EventChecker checker(self.image, input);
  const EventList events =
      at_place("input " + quote(input), [&] { return checker.check(to_tensor<double>(table)); });
  self.use([&](Session& session) { session.schedule(input, events); });
}

void schedule_file(OpenSession& self, const std::string& input, const fs::path& file) {
  self.use([&](Session& session) { session.schedule(input, read_input_events(self.image, input, file)); });
}

std::optional<Period> to_period(std::optional<uint64_t> microseconds) {
  return microseconds ? std::optional(Period(*microseconds)) : std::nullopt;
}

void bind_device(nb::module_& module) {
  nb::class_<DeviceInfo> device_info(module, "DeviceInfo", "A device, as `ranvier devices` lists it.");
  pickle_as<&DeviceInfo::name, &DeviceInfo::description, &DeviceInfo::profile, &DeviceInfo::available>(
      device_info);
  device_info.def_ro("name", &DeviceInfo::name)
      .def_ro("description", &DeviceInfo::description, "Or why it is not available.")
      .def_ro("profile", &DeviceInfo::profile)
      .def_ro("available", &DeviceInfo::available)
      .def("__repr__",
           [](const DeviceInfo& info) { return fmt::format("<{}: {}>", info.name, info.description); });
  module.def(
      "devices",
      [](const std::vector<fs::path>& plugin_paths, const std::vector<fs::path>& driver_paths) {
        return list_devices(DeviceOptions{.plugin_paths = plugin_paths, .driver_paths = driver_paths});
      },
      "plugin_paths"_a, "driver_paths"_a, Unlocked());
  module.def("is_launched_among_several", [] { return launch_of_several().has_value(); });

  nb::class_<BoardStatus> status(module, "BoardStatus", "What a board holds and does.");
  nb::class_<BoardStatus::Held>(status, "Held", "An image on a board.")
      .def_ro("hash", &BoardStatus::Held::map_hash)
      .def_ro("bytes", &BoardStatus::Held::bytes)
      .def_prop_ro(
          "period",
          [](const BoardStatus::Held& held) {
            return held.period ? std::optional(std::chrono::duration<double>(*held.period).count())
                               : std::nullopt;
          },
          "The seconds from step to step, if the board runs it on its own.");
  status.def_ro("loaded", &BoardStatus::loaded)
      .def_ro("steps_done", &BoardStatus::steps_done)
      .def_ro("missed_deadlines", &BoardStatus::missed_deadlines)
      .def_ro("overflow_step", &BoardStatus::overflow_step,
              "The step in which it overflowed and stopped, if any.")
      .def_ro("is_controlled", &BoardStatus::is_controlled)
      .def_prop_ro(
          "flashed",
          [](const BoardStatus& self) {
            return self.newest_slot ? self.slots.at(*self.newest_slot) : std::nullopt;
          },
          "The image that it boots.");

  nb::class_<OpenDevice>(module, "Device")
      .def(
          "__init__",
          [](OpenDevice* self, const std::string& name, unsigned threads, const std::optional<fs::path>& key,
             double timeout, const std::vector<fs::path>& plugin_paths,
             const std::vector<fs::path>& driver_paths) {
            const nb::gil_scoped_release unlocked;
            new (self) OpenDevice("device", Device(name, {.threads = threads,
                                                          .key_file = key.value_or(""),
                                                          .timeout = std::chrono::duration<double>(timeout),
                                                          .plugin_paths = plugin_paths,
                                                          .driver_paths = driver_paths}));
          },
          "name"_a, "threads"_a, "key"_a.none(), "timeout"_a, "plugin_paths"_a, "driver_paths"_a)
      .def(
          "close", [](OpenDevice& self) { self.take(); }, Unlocked())
      .def("info", [](OpenDevice& self) { return self.use([](Device& device) { return device.info(); }); })
      .def("profile", [](OpenDevice& self) { return self.use(std::mem_fn(&Device::profile)); })
      .def("compile",
           [](OpenDevice& self, const Network& network) {
             return self.use([&](Device& device) { return device.compile(network); });
           })
      .def("status", [](OpenDevice& self) { return self.use(std::mem_fn(&Device::status)); })
      .def(
          "flash",
          [](OpenDevice& self, const Image& image, std::optional<uint64_t> period, bool discard) {
            const auto go_on = [&] {
              if (const std::exception_ptr raised = self.pause(heed_signals)) std::rethrow_exception(raised);
              return true;
            };
            self.use_alone([&](Device& device) { device.flash(image, to_period(period), {discard, go_on}); });
          },
          "image"_a, "period_us"_a.none(), "discard"_a)
      .def("start",
           [](OpenDevice& self, uint64_t period) {
             self.use_alone([&](Device& device) { device.start(Period(period)); });
           })
      .def("stop", [](OpenDevice& self) { self.use_alone(std::mem_fn(&Device::stop)); });
}

void open_session(OpenSession* self, OpenDevice& from, const Image* image, bool observes) {
  Session session = [&] {
    const nb::gil_scoped_release unlocked;
    Device device = from.take().value();
    return image != nullptr ? Session(std::move(device), *image)
                            : Session(std::move(device), observes ? Access::observe : Access::control);
  }();
  Image loaded = session.metadata();
  new (self) OpenSession(std::move(loaded), std::move(session));
}

std::pair<uint64_t, std::vector<Array>> read(OpenSession& self, const std::vector<std::string>& names,
                                             const Rows& rows, bool as_list, const Rows& sources) {
  std::vector<Request> requests;
  requests.reserve(names.size());
  for (const std::string& name : names)
    requests.push_back({name, to_range(rows), as_list, to_range(sources)});
  Snapshot snapshot = self.use([&](Session& session) { return session.read(requests); });
  std::vector<Array> arrays;
  arrays.reserve(names.size());
  for (Tensor& found : snapshot.values)
    arrays.push_back(array_of(self.image, names[arrays.size()], std::move(found), as_list));
  return {snapshot.step, std::move(arrays)};
}

void write(OpenSession& self, const std::string& name, nb::handle given, const Rows& rows, bool as_list) {
  const Member member = describe(self.image, name);
  if (member.is_key && !as_list) {
    const RealTensor doubles = at_place(name, [&] { return to_tensor<double>(given); });
    self.use([&](Session& session) { session.set_key(name, doubles, to_range(rows)); });
    return;
  }
  const bool is_real = member.is_real;
  const Tensor values = at_place(name, [&] {
    return is_real && as_list ? real_list_from_doubles(to_tensor<double>(given)) : to_tensor(given, is_real);
  });
  self.use([&](Session& session) {
    as_list ? session.set_synapses(name, values) : session.set(name, values, to_range(rows));
  });
}

std::map<std::string, Array> raw_state(OpenSession& self) {
  std::map<std::string, Array> arrays;
  for (auto& [name, words] : self.use([](Session& session) { return session.raw_state(); }))
    arrays.emplace(name, to_array(words.shape, std::move(words.values)));
  return arrays;
}

void set_raw_state(OpenSession& self, const std::map<std::string, nb::handle>& given,
                   std::optional<uint64_t> steps_done) {
  RawState state;
  for (const auto& named : given)
    state[named.first] = at_place(named.first, [&] { return to_tensor(named.second, false); });
  self.use_alone([&](Session& session) { session.set_raw_state(state, steps_done); });
}

void attach(OpenSession& self, const std::string& name, const std::string& target, uint64_t every,
            const std::string& format, const Rows& rows, uint64_t start, uint64_t stop) {
  const Probe probe{name, target, every, form_named(name, format), to_range(rows), start, stop};
  self.change_probes([&](Session& session) { session.attach(probe); });
}

template <auto Method>
auto in_turn(OpenSession& self) {
  return self.use([](Session& session) { return (session.*Method)(); });
}

void bind_session(nb::module_& module) {
  bind_steppable<OpenSession>(module, "Session")
      .def("__init__", &open_session, "device"_a, "image"_a.none(), "observes"_a)
      .def("step", &step)
      .def("record", &record)
      .def("schedule", &schedule, "input"_a, "table"_a.none())
      .def("schedule_file", &schedule_file)
      .def_ro("interrupted", &OpenSession::interrupted, nb::rv_policy::copy)
      .def("read", &read, "names"_a, "rows"_a.none(), "as_list"_a, "sources"_a.none())
      .def("write", &write, "name"_a, "values"_a.none(), "rows"_a.none(), "as_list"_a)
      .def("synmem",
           [](OpenSession& self, const std::string& connection) {
             std::vector<uint64_t> words =
                 self.use([&](Session& session) { return session.synmem(connection); });
             const Extents shape{words.size()};
             return to_array(shape, std::move(words));
           })
      .def("attach", &attach, "name"_a, "target"_a, "every"_a, "format"_a, "rows"_a.none(), "start"_a,
           "stop"_a)
      .def("detach",
           [](OpenSession& self, const std::string& name) {
             self.change_probes([&](Session& session) { session.detach(name); });
           })
      .def("restore",
           [](OpenSession& self, const Checkpoint& checkpoint) {
             self.use_alone([&](Session& session) { session.restore(checkpoint); });
           })
      .def("device",
           [](OpenSession& self) {
             return self.use([](Session& session) { return session.device().info(); });
           })
      .def("is_field", [](const OpenSession& self,
                          const std::string& name) { return describe(self.image, name).is_field; })
      .def("raw_state", &raw_state)
      .def("set_raw_state", &set_raw_state, "state"_a, "steps_done"_a.none())
      .def("probes",
           [](OpenSession& self) { return self.use([&](Session&) { return probes_of(self.probes); }); })
      .def("reset", &in_turn<&Session::reset>)
      .def("checkpoint", &in_turn<&Session::checkpoint>)
      .def("counters", &in_turn<&Session::counters>)
      .def("image", &in_turn<&Session::image>)
      .def("steps_done", &in_turn<&Session::steps_done>);
}

}  // namespace

void bind_devices(nb::module_& module) {
  bind_device(module);
  bind_session(module);
  bind_batch(module);
}

}  // namespace ranvier::python
