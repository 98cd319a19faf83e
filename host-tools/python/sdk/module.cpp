// The extension module beneath ranvier.models. It offers Python's classes to the runtime as a plugin's
// models.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>

#include <ranvier/error.hpp>
#include <ranvier/plugins.hpp>
#include <set>

#include "core/format.hpp"
#include "python/sdk/traced.hpp"

namespace ranvier::traced {
namespace {

// One population or connection, from `build` until `release`.
struct Built {
  nb::object owner;
  const Model* model;
};

// A class's table of the plugin ABI. The host calls it without the GIL.
class Registration : public ranvier_model {
 public:
  Registration(bool is_connection, const std::string& model_name, const std::string& description,
               nb::object blank, nb::callable builder)
      : ranvier_model{}, blank_(std::move(blank)), builder_(std::move(builder)) {
    const auto& model = nb::cast<const Model&>(blank_.attr("sdk"));
    parameters_ = model.parameters();
    *static_cast<ranvier_model*>(this) = {sizeof(ranvier_model),
                                          is_connection ? RANVIER_CONNECTION : RANVIER_NEURON,
                                          interned(model_name),
                                          interned(description),
                                          interned(model.members()),
                                          parameters_.data(),
                                          static_cast<Index>(parameters_.size()),
                                          &build_one,
                                          &put_rows,
                                          &release_one};
  }

 private:
  static void* build_one(const ranvier_request* request) {
    const nb::gil_scoped_acquire gil;
    Built* built = nullptr;
    internal::guarded(
        [&] {
          const nb::object owner =
              static_cast<const Registration*>(request->model)->builder_(Request{request});
          if (!owner.is_none()) built = new Built{owner, &nb::cast<const Model&>(owner.attr("sdk"))};
        },
        [&](const char* key, const char* message) { request->host->fail(request->builder, key, message); });
    return built;
  }

  static void put_rows(const void* instance, Index first, Index count, ranvier_sink* sink) {
    const Model& model = *static_cast<const Built*>(instance)->model;
    internal::guarded(
        [&] { model.put_rows(first, count, sink); },
        [&](const char*, const char* message) { model.request().host->fail_row(sink, message); });
  }

  static void release_one(void* instance) {
    const nb::gil_scoped_acquire gil;
    const std::unique_ptr<Built> built(static_cast<Built*>(instance));
    internal::guarded([&] { built->owner.attr("release")(); }, [](const char*, const char*) {});
  }

  nb::object blank_;  // owns the parameters' descriptions
  nb::callable builder_;
  std::vector<const ranvier_parameter*> parameters_;
};

using Registrations = std::vector<std::shared_ptr<Registration>>;

void add_models(Plugins& plugins, const Registrations& registrations, const std::filesystem::path& origin) {
  std::vector<const ranvier_model*> models;
  models.reserve(registrations.size());
  for (const auto& registration : registrations) models.push_back(registration.get());
  plugins.add(models, origin, std::make_shared<Registrations>(registrations));
}

void load_file(Plugins& plugins, const std::filesystem::path& file) {
  const nb::gil_scoped_acquire gil;
  const nb::object loaded = nb::module_::import_("ranvier.models.loading").attr("load_file")(file);
  if (nb::isinstance<nb::str>(loaded)) throw InputError(nb::cast<std::string>(loaded));
  add_models(plugins, nb::cast<Registrations>(loaded), file);
}

void add_refusal(nb::module_& module) {
  const std::string name = nb::cast<std::string>(module.attr("__name__")) + ".Refusal";
  PyObject* type =
      PyErr_NewExceptionWithDoc(name.c_str(), "A message, and the key at fault or None.", nullptr, nullptr);
  module.attr("Refusal") = nb::handle(type);
  nb::register_exception_translator(
      [](const std::exception_ptr& thrown, void* raised) {
        try {
          std::rethrow_exception(thrown);
        } catch (const internal::Refusal& refusal) {
          const nb::object key = refusal.key != nullptr ? nb::cast(refusal.key) : nb::none();
          PyErr_SetObject(static_cast<PyObject*>(raised), nb::make_tuple(refusal.what(), key).ptr());
        }
      },
      type);
}

void add_constants(nb::module_& module) {
  const std::pair<const char*, std::uint32_t> constants[] = {{"LIVE", RANVIER_LIVE},
                                                             {"ARRAY", RANVIER_ARRAY},
                                                             {"PER_NEURON", RANVIER_PER_NEURON},
                                                             {"STATE", RANVIER_STATE},
                                                             {"LEARNT", RANVIER_LEARNT},
                                                             {"COUNTER", RANVIER_COUNTER},
                                                             {"PARAMETER", RANVIER_PARAMETER},
                                                             {"TABLE", RANVIER_TABLE},
                                                             {"SCRATCH", RANVIER_SCRATCH},
                                                             {"UNIFORM", RANVIER_UNIFORM},
                                                             {"SOURCES", RANVIER_SOURCES},
                                                             {"TARGETS", RANVIER_TARGETS},
                                                             {"ANY_PURPOSE", RANVIER_ANY_PURPOSE},
                                                             {"MAX_DELAY", core::max_delay}};
  for (const auto& [name, value] : constants) module.attr(name) = value;
}

}  // namespace

const char* interned(const std::string& text) {
  static auto* const texts = new std::set<std::string>;
  return texts->insert(text).first->c_str();
}

}  // namespace ranvier::traced

NB_MODULE(_sdk, module) {
  using namespace ranvier;
  using namespace ranvier::traced;
  add_refusal(module);
  add_constants(module);
  bind_values(module);
  bind_models(module);
  bind_hooks(module);
  bind_members(module);
  nb::class_<Registration>(module, "Registration")
      .def(nb::init<bool, const std::string&, const std::string&, nb::object, nb::callable>());
  module.def("add_models",
             [](nb::handle plugins, const Registrations& registrations, const std::filesystem::path& origin) {
               add_models(nb::cast<Plugins&>(plugins), registrations, origin);
             });
  Plugins::load_python_with(&load_file);
}
