// The two models, their rows, and what the host asks of them.
#include <array>

#include "python/sdk/traced.hpp"

namespace ranvier::traced {
namespace {

using nb::literals::operator""_a;

std::vector<std::uint64_t> extents_of(const ranvier_shape& shape) {
  return {shape.extents, shape.extents + shape.rank};
}

template <class T>
void fill_from_key(PythonConnection& connection, nb::handle field, const PerSynapse<T>& key) {
  connection.fillings.push_back(key.into(field_of(field), nullptr));
}

// A spike takes one step anyway, which the field does not count.
void fill_with_steps(PythonConnection& connection, const Delay& field, const PerSynapse<double>& times) {
  const auto further = [dt = connection.dt()](double time) {
    return std::max(std::round(time / dt) - 1, 0.0);
  };
  connection.fillings.push_back(times.into(field, further));
}

void fill_with_constant(PythonConnection& connection, nb::handle field, double constant) {
  connection.fillings.emplace_back([&filled = field_of(field), constant](Index, std::span<const Index>) {
    return internal::FieldValues(filled, {}, constant, nullptr);
  });
}

// A column holds a value for each synapse, or one for all.
void add_synapses(Row& r, std::size_t count, const std::optional<Bits>& targets,
                  const std::vector<std::pair<nb::handle, Bits>>& given) {
  std::vector<std::pair<const Field*, std::span<const int>>> columns;
  columns.reserve(given.size());
  for (const auto& [field, bits] : given)
    columns.emplace_back(&field_of(field), std::span(bits.data(), bits.size()));
  const nb::gil_scoped_release unlocked;
  for (std::size_t i = 0; i < count; ++i) {
    targets ? r.add(targets->data()[i]) : r.add();
    for (const auto& [field, bits] : columns) r.set((*field)(bits[bits.size() == 1 ? 0 : i]));
  }
}

template <class Found>
nb::object if_found(const Found& variable) {
  return variable.exists() ? nb::cast(variable) : nb::none();
}

void bind_request(nb::module_& module) {
  nb::class_<Request>(module, "Request")
      .def_prop_ro("dt", [](Request self) { return self.request->dt; })
      .def_prop_ro("source", [](Request self) { return extents_of(self.request->source); })
      .def_prop_ro("target", [](Request self) { return extents_of(self.request->target); })
      .def_prop_ro("may_wrap", [](Request self) { return Check(*self.request).may_wrap(); })
      .def_prop_ro("names_dendrite", [](Request self) { return Check(*self.request).names_dendrite(); })
      .def_prop_ro("source_is_graded", [](Request self) { return Check(*self.request).pre_is_graded(); })
      .def(
          "fail",
          [](Request self, const std::optional<std::string>& key, const std::string& message) {
            self.request->host->fail(self.request->builder, key ? key->c_str() : nullptr, message.c_str());
          },
          "key"_a.none(), "message"_a)
      .def("warn",
           [](Request self, const std::string& key, const std::string& message) {
             self.request->host->warn(self.request->builder, key.c_str(), message.c_str());
           })
      .def("draw_uniform",
           [](Request self, Index row, Index purpose, int least, int greatest, Index count) {
             if (least > greatest)
               throw std::invalid_argument("the least number of a draw exceeds the greatest");
             std::vector<int> drawn(count);
             Sampler(*self.request).uniform(row, purpose, {least, greatest}, drawn);
             return to_numbers(std::move(drawn));
           })
      .def("draw_subset", [](Request self, Index row, Index purpose, double probability, Index candidates) {
        if (!(probability >= 0 && probability <= 1))
          throw std::invalid_argument("a probability lies outside 0..1");
        std::vector<Index> drawn;
        Sampler(*self.request).subset(row, purpose, probability, candidates, drawn);
        return to_numbers(std::move(drawn));
      });
}

void bind_connection(nb::module_& module) {
  using Self = PythonConnection;
  nb::class_<Self, Model>(module, "Connection")
      .def(nb::init<nb::handle>())
      .def("set_checks_overflow", [](Self& self, bool checks) { self.checks_overflow = checks; })
      .def("set_rows",
           [](Self& self, const std::string& rows) {
             self.rows = rows == "none" ? Rows::none : rows == "dense" ? Rows::dense : Rows::indexed;
           })
      .def("set_kernel",
           [](Self& self, const std::array<int, sizeof(ranvier_kernel) / sizeof(int)>& numbers) {
             self.rows = Rows::kernel;
             self.geometry = std::bit_cast<ranvier_kernel>(numbers);
           })
      .def(
          "configure",
          [](Self& self, bool graded, bool ignores_payloads, Index capacity,
             const Connectivity* connectivity) {
            self.graded = graded;
            self.ignores_payloads = ignores_payloads;
            self.slots_per_target = capacity;
            self.connectivity = connectivity;
          },
          "graded"_a, "ignores_payloads"_a, "capacity"_a, "connectivity"_a.none())
      .def("fill", &fill_from_key<int>)
      .def("fill", &fill_from_key<double>)
      .def("fill", &fill_with_constant)
      .def("fill_with_steps", &fill_with_steps)
      .def("find_in_target",
           [](Self& self, const std::string& name, bool is_real) {
             return is_real ? if_found(RealTargetVariable(self, name)) : if_found(self.find_in_target(name));
           })
      .def("find_in_source", [](Self& self, const std::string& name, bool is_real) {
        return is_real ? if_found(RealSourceVariable(self, name)) : if_found(self.find_in_source(name));
      });
}

}  // namespace

void PythonConnection::row(Index source, Row& r) const {
  if (connectivity == nullptr) {
    const nb::gil_scoped_acquire gil;
    const auto fault = nb::cast<std::optional<std::string>>(
        build_.attr("row")(source, nb::cast(&r, nb::rv_policy::reference)));
    if (fault) throw internal::Refusal(nullptr, *fault);
    return;
  }
  const std::span<const Index> targets = connectivity->targets(source);
  std::vector<internal::FieldValues> values;
  for (const Filling& filling : std::span(fillings).first(r.needs_fields() ? fillings.size() : 0))
    values.push_back(filling(source, targets));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    rows == Rows::dense ? r.add() : r.add(targets[i]);
    for (const internal::FieldValues& column : values) r.set(column[i]);
  }
}

void bind_models(nb::module_& module) {
  bind_request(module);
  nb::class_<Row>(module, "Row")
      .def("needs_fields", &Row::needs_fields)
      .def("add", &add_synapses, "count"_a, "targets"_a.none(), "columns"_a);
  nb::class_<Model>(module, "Model").def("build", [](Model& self, Request given) {
    self.build(*given.request);
  });
  nb::class_<PythonNeuron, Model>(module, "Neuron")
      .def(nb::init<nb::handle>())
      .def("set_checks_overflow", [](PythonNeuron& self, bool checks) { self.checks_overflow = checks; });
  bind_connection(module);
}

}  // namespace ranvier::traced
