// The C++ SDK's models, with hooks that call Python. ranvier/models/build.py is the other end.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <ranvier/connectivity.hpp>
#include <ranvier/neuron.hpp>
#include <ranvier/real.hpp>

namespace ranvier::traced {

namespace nb = nanobind;

template <class T>
using Numbers = nb::ndarray<nb::numpy, T>;
using Bits = nb::ndarray<const int, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// A copy that lasts as long as the process, since the SDK keeps pointers to names. [with the GIL]
const char* interned(const std::string& text);

// The array takes over the values.
template <class T>
Numbers<T> to_numbers(std::vector<T> values, std::optional<std::vector<std::size_t>> shape = std::nullopt) {
  if (!shape) shape = {values.size()};
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {kept->data(), shape->size(), shape->data(), owner};
}

// Variables of any role and side.
struct AnyVariable : Variable {
  AnyVariable(Model* model, std::string name, std::uint32_t role, std::uint32_t side, Bounds bounds)
      : Variable(model, std::move(name), role, side, bounds) {}
};

struct AnyRealVariable : RealVariable {
  AnyRealVariable(Model* model, std::string name, std::uint32_t role, std::uint32_t side, RealBounds bounds)
      : RealVariable(model, std::move(name), role, side, bounds) {}
};

// The Field of a bound field, whether that is real or not.
const Field& field_of(nb::handle field);

struct Request {
  const ranvier_request* request;
};

// In both models, `build` is the Python object that owns the model, and so outlives it.
class PythonNeuron : public Neuron {
 public:
  explicit PythonNeuron(nb::handle build) : build_(build) {}

  using Neuron::checks_overflow;
  void prepare(Check& /*c*/) override { build_.attr("prepare")(); }
  void step(Step& s) const override { build_.attr("step")(nb::cast(&s, nb::rv_policy::reference)); }

 private:
  nb::handle build_;
};

class PythonConnection : public Connection {
 public:
  explicit PythonConnection(nb::handle build) : build_(build) {}

  using Connection::checks_overflow, Connection::find_in_source, Connection::find_in_target;
  using Connection::geometry, Connection::graded, Connection::ignores_payloads, Connection::rows;
  using Connection::slots_per_target;

  void prepare(Check& /*c*/) override { build_.attr("prepare")(); }
  void row(Index source, Row& r) const override;
  void programs(Programs& p) const override {
    build_.attr("programs")(nb::cast(&p, nb::rv_policy::reference));
  }

  const Connectivity* connectivity = nullptr;  // with one, rows need no Python
  std::vector<Filling> fillings;

 private:
  nb::handle build_;
};

void bind_values(nb::module_& module);
void bind_members(nb::module_& module);
void bind_hooks(nb::module_& module);
void bind_models(nb::module_& module);

}  // namespace ranvier::traced
