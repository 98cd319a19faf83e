// What sessions and batches share: the inputs of a call, its run, and their inspector.
#pragma once

#include "python/recorded.hpp"
#include "python/watch.hpp"

namespace ranvier::python {

using OpenDevice = InTurns<Device>;

Inputs to_inputs(const Image& image, const nb::dict& given);
// A call keeps no rows or events for the next, so it must emit all that it is given. It follows step `done`.
void require_all_emitted(const Image& image, std::uint64_t done, std::uint64_t steps, const Inputs& inputs);
// What was read of the variable or field with this name.
Array array_of(const Image& image, const std::string& name, Tensor found, bool as_list);
Probe::Form form_named(const std::string& probe, const std::string& format);

// One call that steps. Between its slices it serves the inspector, shows progress, and lets signal handlers
// and other threads have their turn. [within use_alone]
class Call {
 public:
  Call(Turns& turns, Watch* watch, inspector::Subject subject, std::uint64_t steps,
       std::span<const Inputs> inputs);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  // The `limit` and the `receive` of Session::stream.
  std::uint64_t before_slice();
  bool after_slice(std::span<Recordings> slice);
  // Runs the steps, and adds to each member's records. An overflow or a signal ends it early.
  void gather(std::span<Recorded> all);

  std::exception_ptr raised;  // by either of those

 private:
  bool go_on();

  Turns& turns_;
  Watch* watch_;
  inspector::Subject subject_;
  std::span<const Inputs> inputs_;
  std::uint64_t first_;
  std::uint64_t steps_;
  std::chrono::steady_clock::time_point next_pause_;
  Progress progress_;
};

// A session or a batch.
template <class T>
struct Steppable : InTurns<T> {
  Steppable(const char* noun, Image loaded, T held)
      : InTurns<T>(noun, std::move(held)), image(std::move(loaded)) {
    change_probes([](T&) {});
  }
  Steppable(const Steppable&) = delete;
  Steppable& operator=(const Steppable&) = delete;
  ~Steppable() {
    if (this->is_inherited()) std::ignore = watch.release();
    if (!watch) return;
    const nb::gil_scoped_release unlocked;
    watch.reset();
  }

  template <class Change>
  void change_probes(Change change) {
    this->use_alone([&](T& held) {
      change(held);
      probes = describe_probes(image, held.probes());
    });
  }

  // Returns the page's address.
  std::string inspect(const std::vector<nb::dict>& given, std::uint16_t port,
                      std::optional<std::uint64_t> period_us, bool loops, bool observes,
                      const std::string& title, std::optional<double> dt) {
    std::vector<Inputs> inputs;
    inputs.reserve(given.size());
    for (const nb::dict& own : given) inputs.push_back(to_inputs(image, own));
    const Watch::Options options{
        port, period_us ? std::optional(Period(*period_us)) : std::nullopt, loops, observes, {title, dt}};
    return this->use_alone([&](T& held) {
      if (watch) refuse("the {} has an inspector already", this->noun_);
      watch = std::make_unique<Watch>(*this, held, inputs, options);
      return watch->address();
    });
  }

  // [without the GIL]
  void end_inspection() {
    if (this->is_inherited()) return;
    std::unique_ptr<Watch> ended;  // it is destroyed after the turn, for which its thread may be waiting
    const std::lock_guard turn(*this);
    this->require_idle();
    ended = std::move(watch);
  }

  // [without the GIL]
  void close() {
    end_inspection();
    this->take();
  }

  const Image image;             // of a board that was attached to, only its metadata
  Probes probes;                 // [in turn]
  std::unique_ptr<Watch> watch;  // [in turn]
};

template <class Open>
nb::class_<Open> bind_steppable(nb::module_& module, const char* name) {
  return nb::class_<Open>(module, name)
      .def("inspect", &Open::inspect, "inputs"_a, "port"_a, "period_us"_a.none(), "loops"_a, "observes"_a,
           "title"_a, "dt"_a.none())
      .def("end_inspection", &Open::end_inspection, Unlocked())
      .def("close", &Open::close, Unlocked());
}

void bind_batch(nb::module_& module);

}  // namespace ranvier::python
