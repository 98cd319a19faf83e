#include "python/runs.hpp"

#include <algorithm>
#include <ranvier/overflow.hpp>

#include "image/symbols.hpp"
#include "session/event_list.hpp"
#include "session/recordings.hpp"
#include "support/real_tensors.hpp"

namespace ranvier::python {
namespace {

using std::uint64_t;

void require_no_later_events(const Image& image, const std::string& input, const Tensor& table,
                             uint64_t last_step) {
  if (table.shape.size() != 2) return;  // the session takes an empty list, and refuses any other
  for (std::size_t i = 0; i < table.values.size(); i += table.shape[1]) {
    if (std::cmp_less_equal(table.values[i], last_step)) continue;
    at_place("input " + quote(input), [&] {
      check_input(image, input, table);
      refuse(
          "it has an event in step {}, and this call ends with step {}; run more steps, or schedule a list "
          "that "
          "spans several calls",
          table.values[i], last_step);
    });
  }
}

}  // namespace

Call::Call(Turns& turns, Watch* watch, inspector::Subject subject, uint64_t steps,
           std::span<const Inputs> inputs)
    : turns_(turns),
      watch_(steps != 0 ? watch : nullptr),
      subject_(subject),
      inputs_(inputs),
      first_(subject.steps_done()),
      steps_(steps) {
  if (watch_ != nullptr) watch_->begin_call(steps, inputs, [this] { return go_on(); });
}

Call::~Call() {
  if (watch_ != nullptr) watch_->end_call();
}

uint64_t Call::before_slice() { return watch_ != nullptr ? watch_->before_slice() : steps_; }

bool Call::after_slice(std::span<Recordings> slice) {
  if (watch_ != nullptr) watch_->after_slice(slice);
  return subject_.steps_done() - first_ == steps_ || go_on();
}

// A slice may be a single step, which takes less time than a pause.
bool Call::go_on() {
  const auto now = std::chrono::steady_clock::now();
  if (raised || now < next_pause_) return !raised;
  next_pause_ = now + std::chrono::milliseconds(2);
  const uint64_t done = subject_.steps_done() - first_;
  raised = turns_.pause([&] { progress_.show("step", done, steps_); });
  return !raised;
}

void Call::gather(std::span<Recorded> all) try {
  for (const AttachedProbe& attached : *all[0].probes) require_countable(attached.probe, steps_);
  const auto receive = [this, &all](std::span<Recordings> slice) {
    const bool goes_on = after_slice(slice);
    for (std::size_t member = 0; member < all.size(); ++member) {
      Recordings& whole = all[member].recordings;
      if (whole.empty()) {
        whole.swap(slice[member]);
        continue;
      }
      for (auto& [name, part] : slice[member]) append(all[member].find(name).probe, whole.at(name), part);
    }
    return goes_on;
  };
  subject_.stream(steps_, inputs_, receive, [this] { return before_slice(); });
} catch (const OverflowError&) {
  raised = std::current_exception();
}

Inputs to_inputs(const Image& image, const nb::dict& given) {
  Inputs inputs;
  for (const auto [key, rows] : given) {
    const std::string name = nb::str(key).c_str();
    try {
      inputs[name] = to_tensor(rows, is_real_input(image, name));
    } catch (const InputError& error) {
      refuse("input {}: {}", quote(name), error.what());
    }
  }
  return inputs;
}

void require_all_emitted(const Image& image, uint64_t done, uint64_t steps, const Inputs& inputs) {
  if (steps > core::max_steps - done) return;  // which the session refuses
  for (const auto& [name, rows] : inputs) {
    const InputPort input = find_input(image, name);
    if (input.group != nullptr && takes_events(image.view(), *input.group)) {
      require_no_later_events(image, name, rows, done + steps);
      continue;
    }
    const uint64_t due = core::rows_due(input.every, done + steps) - core::rows_due(input.every, done);
    if ((rows.values.size() + rows.reals.size()) / input.size <= due) continue;
    at_place("input " + quote(name), [&] {
      refuse(
          "it has {} rows, and this call of {} steps would emit only {}{}; run more steps, or give fewer "
          "rows",
          check_input(image, name, rows), steps, due,
          input.every == 1 ? "" : fmt::format(", one in every {}", input.every));
    });
  }
}

Array array_of(const Image& image, const std::string& name, Tensor found, bool as_list) {
  // With no values, only the name tells the type.
  const bool is_real = !found.reals.empty() || (found.values.empty() && describe(image, name).is_real);
  return !is_real  ? to_array(found.shape, std::move(found.values))
         : as_list ? to_array(found.shape, as_doubles(found).values)
                   : to_array(found.shape, std::move(found.reals));
}

Probe::Form form_named(const std::string& probe, const std::string& format) {
  const auto form = std::ranges::find(form_names, format);
  if (form == form_names.end())
    refuse("probe {}: {} is not a format{}", quote(probe), quote(format),
           suggestion(format, {form_names.begin(), form_names.end()}));
  return static_cast<Probe::Form>(form - form_names.begin());
}

}  // namespace ranvier::python
