#include "bench/check.hpp"

#include <algorithm>
#include <tuple>

#include "image/symbols.hpp"
#include "support/real_tensors.hpp"

namespace ranvier::benchmark {
namespace {

class Comparison {
 public:
  Comparison(Subject& tested, Session& reference) : tested_(tested), reference_(reference) {
    const auto watch_spikes = [&](auto& own) {
      for (const Probe& probe : own.probes()) own.detach(probe.name);
      for (const core::Group& group : image_.groups) {
        const std::string name(image_.name(group.name));
        if (!group.is_input()) own.attach({name, name + ".spikes", 1, Probe::Form::events});
      }
    };
    tested.either(watch_spikes);
    watch_spikes(reference);
  }

  Check run(const NextInputs& next_inputs, std::uint64_t steps, cli::Progress& progress) {
    result_.steps = steps;
    while (is_same() && reference_.steps_done() < steps) {
      const std::uint64_t length = std::min(piece_steps(), steps - reference_.steps_done());
      const Inputs inputs = next_inputs(reference_, length);
      compare_spikes(tested_.step(length, inputs), reference_.step(length, inputs));
      progress.show("checking", static_cast<double>(reference_.steps_done()) / static_cast<double>(steps));
    }
    for (const core::Group& group : image_.groups) compare_variables(group.name, group.variables);
    for (const core::Connection& connection : image_.connections) {
      compare_variables(connection.name, connection.variables);
      compare_synmem(connection);
    }
    return result_;
  }

 private:
  [[nodiscard]] bool is_same() const { return result_.difference.empty(); }

  // The events of a piece fit in memory even if every neuron fires in every step.
  [[nodiscard]] std::uint64_t piece_steps() const {
    std::uint64_t neurons = 1;
    for (const core::Group& group : image_.groups) neurons += group.size;
    return std::clamp<std::uint64_t>((1 << 26) / neurons / tested_.size(), 1, 1000);
  }

  void compare_spikes(const Recordings& found, const Recordings& expected) {
    using Place = std::tuple<std::uint64_t, std::int32_t, std::string>;  // step, neuron, population
    std::vector<Place> differences;
    for (const auto& [name, recording] : expected) {
      const std::vector<std::int32_t>& ours = found.at(name).data.values;
      const std::vector<std::int32_t>& theirs = recording.data.values;
      const std::uint64_t columns = recording.data.shape[1];
      const std::uint64_t equal_events = (std::ranges::mismatch(ours, theirs).in1 - ours.begin()) / columns;
      result_.spikes += equal_events;
      const std::uint64_t at = equal_events * columns;
      for (const std::vector<std::int32_t>* events : {&ours, &theirs}) {
        if (at == events->size()) continue;
        differences.emplace_back(recording.first_step + (*events)[at], (*events)[at + 1], name);
      }
    }
    if (differences.empty()) return;
    const auto& [step, neuron, population] = *std::ranges::min_element(differences);
    result_.difference =
        fmt::format("the spike of neuron {} of {} in step {}", neuron, quote(population), step);
  }

  void compare_variables(core::Range object, core::Range variables) {
    for (const core::Variable& variable : core::slice(image_.variables, variables)) {
      if (!is_same() || !is_visible(variable)) continue;
      const std::string name = fmt::format("{}.{}", image_.name(object), image_.name(variable.name));
      if (compare_values(quote(name), as_words(tested_.state().get(name)).values,
                         as_words(reference_.get(name)).values))
        ++result_.variables;
    }
  }

  void compare_synmem(const core::Connection& connection) {
    if (!is_same() || !image_.learns(connection)) return;
    const std::string name(image_.name(connection.name));
    if (tested_.state().image().view().map_hash == image_.map_hash) {
      compare_values("the SynMem of " + quote(name), tested_.state().synmem(name), reference_.synmem(name));
    } else {
      for (const core::Field& field : core::slice(image_.fields, connection.fields)) {
        if (!is_visible(image_, connection, field)) continue;
        const Request list{.name = fmt::format("{}.{}", name, image_.name(field.name)), .as_list = true};
        compare_values("the list of " + quote(list.name),
                       as_words(tested_.state().read({list}).values[0]).values,
                       as_words(reference_.read({list}).values[0]).values);
      }
    }
    if (is_same()) result_.synmem_words += connection.words;
  }

  template <class T>
  bool compare_values(const std::string& what, const std::vector<T>& found, const std::vector<T>& expected) {
    const auto [ours, theirs] = std::ranges::mismatch(found, expected);
    if (ours == found.end()) return true;
    result_.difference = fmt::format("element {} of {} after step {}, which is {} and not {}",
                                     ours - found.begin(), what, result_.steps, *ours, *theirs);
    return false;
  }

  Subject& tested_;
  Session& reference_;
  const core::ImageView& image_ = reference_.image().view();
  Check result_;
};

}  // namespace

Check compare(Subject tested, Session reference, const NextInputs& next_inputs, std::uint64_t steps,
              cli::Progress& progress) {
  return Comparison(tested, reference).run(next_inputs, steps, progress);
}

}  // namespace ranvier::benchmark
