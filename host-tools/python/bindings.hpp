// What the parts of the extension module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <ranvier/session.hpp>

namespace ranvier::python {

namespace nb = nanobind;
using nb::literals::operator""_a;

using Array = nb::ndarray<nb::numpy>;
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

// Takes whatever numpy can read as numbers. A fraction is an error where T is an integer.
template <class T>
BasicTensor<T> to_tensor(nb::handle numbers);
Tensor to_tensor(nb::handle numbers, bool is_real);

// The array takes over the values.
template <class T>
Array to_array(const Extents& shape, std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const nb::capsule owner(kept, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  return {kept->data(), shape.size(), shape.data(), owner, nullptr, nb::dtype<T>()};
}

// [without the GIL] Lets Python's signal handlers run, and throws what they raise.
void heed_signals();

// Shows long work through `ranvier.progress`, until it is destroyed. Short work calls no Python code.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  // [without the GIL, on any thread] Heeds signals too.
  void show(std::string_view activity, double fraction);
  void show(std::string_view activity, std::uint64_t done, std::uint64_t total);

 private:
  std::optional<std::chrono::steady_clock::time_point> next_;
  PyObject* bar_ = nullptr;
};

// Makes a class pickle as these members.
template <auto... Members, class T>
void pickle_as(nb::class_<T> bound) {
  using State = std::tuple<std::remove_cvref_t<decltype(std::declval<T>().*Members)>...>;
  bound.def("__getstate__", [](const T& self) { return State(self.*Members...); })
      .def("__setstate__", [](T& self, State state) {
        T* made = new (&self) T();
        std::tie(made->*Members...) = std::move(state);
      });
}

void bind_images(nb::module_& module);
void bind_recorded(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_events(nb::module_& module);
void bind_explain(nb::module_& module);
void bind_export(nb::module_& module);
void bind_nir(nb::module_& module);

}  // namespace ranvier::python
