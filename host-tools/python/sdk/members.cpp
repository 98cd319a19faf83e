// Keys, variables and fields, which Python makes at run time. Each registers itself with its model.
#include "python/sdk/traced.hpp"

namespace ranvier::traced {
namespace {

using nb::literals::operator""_a;

struct KeySpec {
  template <class T>
  [[nodiscard]] NumberSpec<T> as() const {
    return {.min = static_cast<T>(min),
            .max = static_cast<T>(max),
            .fallback = fallback ? std::optional(static_cast<T>(*fallback)) : std::nullopt,
            .optional = optional,
            .doc = interned(doc)};
  }

  std::string name;
  std::string dtype;
  double min;
  double max;
  std::optional<double> fallback;
  bool optional;
  std::string doc;
};

class NumberKey : public Key {
 public:
  NumberKey(Model* model, const KeySpec& spec, std::uint32_t flags)
      : Key(model, describe(spec, flags)), is_real_(spec.dtype == "float") {}

  // None for an optional key that is left out.
  [[nodiscard]] nb::object numbers() const {
    const auto [extents, count, rank] = argument().shape;
    if (count == 0 && rank == 0) return nb::none();
    const std::vector<std::size_t> shape(extents, extents + rank);
    if (is_real_) return nb::cast(to_numbers(std::vector(argument().reals, argument().reals + count), shape));
    return nb::cast(to_numbers(std::vector(argument().integers, argument().integers + count), shape));
  }

 private:
  static ranvier_parameter describe(const KeySpec& spec, std::uint32_t flags) {
    const char* name = interned(spec.name);
    return spec.dtype == "float" ? internal::number(name, spec.as<double>(), flags)
           : spec.dtype == "int" ? internal::number(name, spec.as<int>(), flags)
                                 : internal::number(name, spec.as<bool>(), flags);
  }

  bool is_real_;
};

Bounds whole(double min, double max) { return {static_cast<int>(min), static_cast<int>(max)}; }

const char* interned_or_null(const std::optional<std::string>& text) {
  return text ? interned(*text) : nullptr;
}

template <class T>
void bind_per_synapse(nb::module_& module, const char* name) {
  nb::class_<PerSynapse<T>>(module, name)
      .def("__init__",
           [](PerSynapse<T>* self, Model* model, const Connectivity& connectivity, const KeySpec& spec,
              Index purpose) {
             new (self) PerSynapse<T>(model, connectivity, interned(spec.name), spec.as<T>(), purpose);
           })
      .def("given", [](const PerSynapse<T>& self) { return self.given(); })
      .def("least", &PerSynapse<T>::least)
      .def("greatest", &PerSynapse<T>::greatest)
      .def("of", [](const PerSynapse<T>& self, const Connectivity& connectivity, Index source) {
        return to_numbers(self.of(source, connectivity.targets(source)));
      });
}

void bind_keys(nb::module_& module) {
  nb::class_<KeySpec>(module, "KeySpec")
      .def(nb::init<std::string, std::string, double, double, std::optional<double>, bool, std::string>(),
           "name"_a, "dtype"_a, "min"_a, "max"_a, "default"_a.none(), "optional"_a, "doc"_a);
  nb::class_<NumberKey>(module, "Key")
      .def(nb::init<Model*, const KeySpec&, std::uint32_t>())
      .def("given", [](const NumberKey& self) { return self.given(); })
      .def("numbers", &NumberKey::numbers);
  nb::class_<Text>(module, "Text")
      .def(
          "__init__",
          [](Text* self, Model* model, const std::string& name, const std::optional<std::string>& choices,
             const std::optional<std::string>& fallback, bool optional, const std::string& doc) {
            new (self) Text(model, interned(name),
                            {interned_or_null(choices), interned_or_null(fallback), optional, interned(doc)});
          },
          "model"_a, "name"_a, "choices"_a.none(), "default"_a.none(), "optional"_a, "doc"_a)
      .def("given", [](const Text& self) { return self.given(); })
      .def("text", [](const Text& self) { return std::string(*self); });
  nb::class_<Connectivity>(module, "Connectivity")
      .def("__init__",
           [](Connectivity* self, PythonConnection* connection, bool only_probability, Index purpose) {
             new (self) Connectivity(connection, {only_probability, purpose});
           })
      .def("targets", [](const Connectivity& self, Index source) {
        const std::span<const Index> targets = self.targets(source);
        return to_numbers(std::vector(targets.begin(), targets.end()));
      });
  bind_per_synapse<int>(module, "IntegerPerSynapse");
  bind_per_synapse<double>(module, "RealPerSynapse");
}

// What variables of integers and of floats have alike. `Loaded` is Value or Float.
template <class Own, class Loaded>
auto bind_variable(nb::module_& module, const char* name) {
  return nb::class_<Own>(module, name)
      .def("omit", [](Own& self) { self.omit(); })
      .def("set_width", [](Own& self, Index width) { self.set_width(width); })
      .def("load", [](const Own& self) -> Loaded { return self; })
      .def("load_element", [](const Own& self, Value element) { return self[element]; })
      .def("at_source",
           [](const Own& self, Value source, Value element) { return self.at_source(source, element); })
      .def("store",
           [](const Own& self, const Hook& s, Loaded value, SourceLine at) { s.set(self, value, at); })
      .def("store_element", [](const Own& self, const Hook& s, Value element, Loaded value, SourceLine at) {
        s.set(self, element, value, at);
      });
}

template <class Own, class Loaded>
auto bind_field(nb::module_& module, const char* name) {
  return nb::class_<Own>(module, name)
      .def("omit", [](Own& self) { self.omit(); })
      .def("load", [](const Own& self) -> Loaded { return self; })
      .def("store", [](const Own& self, const internal::FieldPass& s, Loaded value,
                       SourceLine at) { s.set(self, value, at); })
      // No other hook may store a field. The host says why.
      .def("store", [](const Own& self, const Hook& /*s*/, Loaded /*value*/, SourceLine at) {
        Value::record(RANVIER_OP_STORE_FIELD, self.handle(), Value(0));
        internal::Recorder::active().locate(at);
      });
}

void bind_variables(nb::module_& module) {
  bind_variable<AnyVariable, Value>(module, "Variable")
      .def("__init__", [](AnyVariable* self, Model* model, const std::string& name, std::uint32_t role,
                          std::uint32_t side, double min,
                          double max) { new (self) AnyVariable(model, name, role, side, whole(min, max)); })
      .def("start_with", [](AnyVariable& self, const Bits& bits) {
        self.start_with({bits.data(), bits.data() + bits.size()});
      });
  bind_variable<AnyRealVariable, Float>(module, "RealVariable")
      .def("__init__", [](AnyRealVariable* self, Model* model, const std::string& name, std::uint32_t role,
                          std::uint32_t side, double min,
                          double max) { new (self) AnyRealVariable(model, name, role, side, {min, max}); })
      .def("start_with", [](AnyRealVariable& self, const Bits& bits) {
        std::vector<double> values(bits.size());
        std::transform(bits.data(), bits.data() + bits.size(), values.begin(),
                       [](int each) { return std::bit_cast<float>(each); });
        self.start_with(values);
      });
  nb::class_<Dendrite>(module, "Dendrite")
      .def(nb::init<Model*, std::string>())
      .def("load", [](const Dendrite& self) -> Value { return self; });
  nb::class_<RealDendrite>(module, "RealDendrite")
      .def(nb::init<Model*, std::string>())
      .def("load", [](const RealDendrite& self) -> Float { return self; });
  nb::class_<Refractory>(module, "Refractory")
      .def(nb::init<Model*, std::string>())
      .def("holds", &Refractory::holds)
      .def("update", &Refractory::update);
  nb::class_<Remainder>(module, "Remainder").def(nb::init<Model*, std::string>()).def("add", &Remainder::add);
}

void bind_variables_of_neurons(nb::module_& module) {
  nb::class_<TargetVariable>(module, "TargetVariable").def("load", [](const TargetVariable& self) -> Value {
    return self;
  });
  nb::class_<RealTargetVariable>(module, "RealTargetVariable")
      .def("load", [](const RealTargetVariable& self) -> Float { return self; });
  nb::class_<SourceVariable>(module, "SourceVariable")
      .def("load", [](const SourceVariable& self) -> Value { return self; })
      .def("at_source", [](const SourceVariable& self, Value source, Value /*element*/) {
        return self.at_source(source);
      });
  nb::class_<RealSourceVariable>(module, "RealSourceVariable")
      .def("load", [](const RealSourceVariable& self) -> Float { return self; })
      .def("at_source", [](const RealSourceVariable& self, Value source, Value /*element*/) {
        return self.at_source(source);
      });
}

void bind_fields(nb::module_& module) {
  bind_field<Field, Value>(module, "Field")
      .def("__init__",
           [](Field* self, PythonConnection* connection, const std::string& name, double min, double max,
              std::uint8_t role) { new (self) Field(connection, name, whole(min, max), Kept{role}); })
      .def("set_bounds", [](Field& self, double min, double max, Index dropped_bits) {
        self.set_bounds(whole(min, max), dropped_bits);
      });
  nb::class_<Delay, Field>(module, "Delay")
      .def("__init__", [](Delay* self, PythonConnection* connection, const std::string& name, double min,
                          double max) { new (self) Delay(connection, name, whole(min, max)); });
  bind_field<RealField, Float>(module, "RealField")
      .def("__init__",
           [](RealField* self, PythonConnection* connection, const std::string& name, double min, double max,
              std::uint8_t role) { new (self) RealField(connection, name, {min, max}, Kept{role}); })
      .def("set_bounds", [](RealField& self, double min, double max, Index /*dropped_bits*/) {
        self.set_bounds({min, max});
      });
}

}  // namespace

const Field& field_of(nb::handle field) {
  return nb::isinstance<RealField>(field) ? nb::cast<const RealField&>(field).as_bits()
                                          : nb::cast<const Field&>(field);
}

void bind_members(nb::module_& module) {
  bind_keys(module);
  bind_variables(module);
  bind_variables_of_neurons(module);
  bind_fields(module);
}

}  // namespace ranvier::traced
