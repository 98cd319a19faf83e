// The extension module, with its errors and its log. The package's Python files are its public face.
#include <spdlog/sinks/base_sink.h>
#include <spdlog/spdlog.h>

#include <ranvier/overflow.hpp>

#include "python/bindings.hpp"

namespace ranvier::python {
namespace {

// A message may quote a file that is not UTF-8.
nb::str decoded(std::string_view text) {
  return nb::steal<nb::str>(
      PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
}

class LoggingSink : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
  void sink_it_(const spdlog::details::log_msg& message) override {
    if (!nb::is_alive()) return;
    const nb::gil_scoped_acquire gil;
    try {
      // Python's logging and spdlog have the same levels, but Python's numbers are ten apart.
      nb::module_::import_("logging").attr("getLogger")("ranvier").attr("log")(
          10 * static_cast<int>(message.level), "%s",
          decoded({message.payload.data(), message.payload.size()}));
    } catch (nb::python_error& error) {
      if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
      error.discard_as_unraisable("ranvier's log");
    }
  }
  void flush_() override {}
};

template <class Thrown>
nb::handle add_error(nb::module_& module, const std::string& name, const char* doc, nb::handle bases) {
  PyObject* type = PyErr_NewExceptionWithDoc(("ranvier." + name).c_str(), doc, bases.ptr(), nullptr);
  nb::handle(type).attr("__module__") = module.attr("__name__");
  module.attr(name.c_str()) = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const Thrown& error) {
          const nb::object instance = nb::handle(static_cast<PyObject*>(raised))(decoded(error.what()));
          if constexpr (std::is_same_v<Thrown, OverflowError>) {
            instance.attr("object") = decoded(error.object());
            instance.attr("neuron") = error.neuron;
            instance.attr("step") = error.step;
          }
          PyErr_SetObject(static_cast<PyObject*>(raised), instance.ptr());
        }
      },
      type);
  return type;
}

}  // namespace

void heed_signals() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

Progress::~Progress() {
  if (bar_ == nullptr) return;
  const nb::gil_scoped_acquire gil;
  PyObject* closed = PyObject_CallMethod(bar_, "close", nullptr);
  if (closed == nullptr) PyErr_WriteUnraisable(bar_);
  Py_XDECREF(closed);
  Py_DECREF(bar_);
}

void Progress::show(std::string_view activity, double fraction) {
  using namespace std::chrono_literals;
  const nb::gil_scoped_acquire gil;
  heed_signals();
  const auto now = std::chrono::steady_clock::now();
  if (!next_) next_ = now + 1s;
  if (now < *next_) return;
  next_ = now + 250ms;
  if (bar_ == nullptr) bar_ = nb::module_::import_("ranvier.progress").attr("Bar")().release().ptr();
  nb::handle(bar_).attr("show")(decoded(activity), fraction);
}

void Progress::show(std::string_view activity, std::uint64_t done, std::uint64_t total) {
  show(fmt::format("{} {} of {}", activity, done, total),
       static_cast<double>(done) / static_cast<double>(std::max<std::uint64_t>(total, 1)));
}

}  // namespace ranvier::python

NB_MODULE(_core, module) {
  using namespace ranvier;
  using namespace ranvier::python;
  const nb::handle base = add_error<Error>(module, "Error", "Any failure of Ranvier's.", PyExc_Exception);
  const nb::handle bad_input =
      add_error<InputError>(module, "InputError", "What was given is wrong, and nothing has changed.",
                            nb::make_tuple(base, nb::handle(PyExc_ValueError)));
  add_error<OverflowError>(module, "Overflow",
                           "A run has stopped before `step`, in which `neuron` of `object` would overflow.",
                           bad_input);
  add_error<DeviceError>(module, "DeviceError", "The device is missing, has failed, or is another host's.",
                         base);

  spdlog::set_default_logger(std::make_shared<spdlog::logger>("ranvier", std::make_shared<LoggingSink>()));
  spdlog::set_level(spdlog::level::debug);
  // A daemon thread may hold a session to the end, which is no leak.
  nb::set_leak_warnings(false);
  bind_images(module);
  bind_recorded(module);
  bind_devices(module);
  bind_events(module);
  bind_explain(module);
  bind_export(module);
  bind_nir(module);
}
