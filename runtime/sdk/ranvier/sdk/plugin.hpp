// Turns C++ models into the tables of the C ABI, and exceptions into messages.
#pragma once

#include <exception>
#include <memory>
#include <ranvier/sdk/model.hpp>

namespace ranvier {
inline namespace sdk {
namespace internal {

template <class Action, class Report>
void guarded(Action action, Report report) noexcept {
  try {
    action();
  } catch (const Refusal& refusal) {
    report(refusal.key, refusal.what());
  } catch (const std::exception& error) {
    report(nullptr, ("it threw an exception: " + std::string(error.what())).c_str());
  } catch (...) {
    report(nullptr, "it threw an exception");
  }
}

class Registration {
 public:
  using Build = void* (*)(const ranvier_request*);

  Registration(std::uint32_t kind, const char* name, const char* doc, std::unique_ptr<Model> blank,
               Build build)
      : blank_(std::move(blank)),
        parameters_(blank_->parameters()),
        members_(blank_->members()),
        table_{sizeof table_,
               kind,
               name,
               doc,
               members_.c_str(),
               parameters_.data(),
               static_cast<Index>(parameters_.size()),
               build,
               &rows,
               &release} {}

  [[nodiscard]] const ranvier_model* table() const { return &table_; }

 private:
  static void rows(const void* instance, Index first, Index count, ranvier_sink* sink) {
    const auto& model = *static_cast<const Model*>(instance);
    guarded([&] { model.put_rows(first, count, sink); },
            [&](const char*, const char* message) { model.request().host->fail_row(sink, message); });
  }
  static void release(void* instance) { delete static_cast<Model*>(instance); }

  std::unique_ptr<Model> blank_;  // owns the parameters' descriptions
  std::vector<const ranvier_parameter*> parameters_;
  std::string members_;
  ranvier_model table_;
};

template <class T>
void* build(const ranvier_request* request) {
  Model* built = nullptr;
  guarded(
      [&] {
        std::unique_ptr<Model> model = std::make_unique<T>();
        model->build(*request);
        built = model.release();
      },
      [&](const char* key, const char* message) { request->host->fail(request->builder, key, message); });
  return built;
}

template <class T>
std::shared_ptr<Registration> registration(std::uint32_t kind, const char* name, const char* doc) {
  return std::make_shared<Registration>(kind, name, doc, std::make_unique<T>(), &build<T>);
}

using Registrations = std::vector<std::shared_ptr<Registration>>;

struct Library {
  template <class List>
  explicit Library(List list) noexcept {
    guarded(
        [&] {
          registrations = list();
          for (const auto& registration : registrations) tables.push_back(registration->table());
        },
        [&](const char*, const char* message) { error = message; });
  }

  const ranvier_model* const* models(std::uint32_t* count, const char** cause) const {
    *count = static_cast<std::uint32_t>(tables.size());
    *cause = error.c_str();
    return tables.empty() ? nullptr : tables.data();
  }

  Registrations registrations;
  std::vector<const ranvier_model*> tables;
  std::string error;
};

}  // namespace internal
}  // namespace sdk
}  // namespace ranvier

// Exports the models of a library: RANVIER_PLUGIN(neuron<Leaky>("leaky"), connection<Ring>("ring"))
#define RANVIER_PLUGIN(...)                                                                            \
  static const ranvier_model* const* ranvier_plugin_models(std::uint32_t* count, const char** error) { \
    static const ::ranvier::sdk::internal::Library library(                                            \
        [] { return ::ranvier::sdk::internal::Registrations{__VA_ARGS__}; });                          \
    return library.models(count, error);                                                               \
  }                                                                                                    \
  extern "C" __attribute__((visibility("default"))) const ranvier_plugin ranvier_plugin_entry{         \
      RANVIER_PLUGIN_ABI, sizeof(ranvier_plugin), &ranvier_plugin_models};
