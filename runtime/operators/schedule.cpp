#include "operators/schedule.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "core/requests.hpp"
#include "image/symbols.hpp"

namespace ranvier::operators {
namespace {

using std::uint64_t;

bool is_population(const Source& source) { return source.group != nullptr && !source.group->is_input(); }

std::size_t row_words(const core::Group& group) {
  return group.graded != 0 ? group.size : (group.size + 31) / 32;
}

// An outside plugin's `out` need not hold what it promised.
std::int32_t as_payload(float number, bool is_graded) {
  if (std::isnan(number)) return 0;
  return is_graded     ? static_cast<std::int32_t>(std::clamp<double>(number, INT32_MIN, INT32_MAX))
         : number != 0 ? 1
                       : 0;
}

}  // namespace

Schedule::Schedule(const Image& image, Plugins plugins, const std::filesystem::path& home)
    : program(image, std::move(plugins), home), image_(image.view()), graph_(image.operators()) {
  std::set<const Cells*> feeding;
  const auto feeds = [&](const Program::Node& node) {
    return std::ranges::any_of(node.owned, [&](const Cells* cells) { return feeding.contains(cells); });
  };
  for (std::size_t i = program.nodes.size(); i-- > 0;) {
    const OperatorNode& declared = graph_.nodes[i];
    if (declared.emits != OperatorNode::Emits::nothing) {
      emitted_.push_back(
          {program.fields[graph_.find_field(declared, "out")], find_group(image_, declared.name)});
      feeding.insert(emitted_.back().cells);
    }
    if (feeds(program.nodes[i]))
      feeding.insert(program.nodes[i].operands.begin(), program.nodes[i].operands.end());
  }
  for (const Source& source : populations()) {
    heard_.push_back({source.cells, source.group});
    is_lockstep_ = is_lockstep_ || feeding.contains(source.cells);
  }

  std::set<Cells*> early;
  for (const Source& source : program.sources) {
    if (is_population(source)) continue;
    const bool is_early = is_lockstep_ || feeding.contains(source.cells);
    (is_early ? early_ : late_).inputs.push_back(&source);
    if (is_early) early.insert(source.cells);
  }
  std::set<Cells*> carried;
  for (const Program::Node& node : program.nodes) {
    const bool is_early = is_lockstep_ || feeds(node);
    (is_early ? early_ : late_).nodes.push_back(&node);
    if (is_early) early.insert(node.owned.begin(), node.owned.end());
    for (Cells* operand : node.operands) {
      if (!is_early && operand->varies && early.contains(operand) && carried.insert(operand).second)
        carried_.push_back({operand});
    }
  }
  for (Cells* field : program.fields) {
    early_.has_field.push_back(early.contains(field));
    late_.has_field.push_back(!early.contains(field));
  }
}

std::vector<Source> Schedule::populations() const {
  std::vector<Source> found;
  std::ranges::copy_if(program.sources, std::back_inserter(found), is_population);
  return found;
}

double Schedule::bytes_per_step() const {
  std::size_t words = 0;
  for (const auto& emitter : emitted_) words += emitter.group->size;
  for (const auto& population : heard_) words += row_words(*population.group);
  for (const auto& array : carried_) words += array.cells->words.size();
  return static_cast<double>(words * sizeof(float));
}

void Schedule::run_step(const Phase& phase, const SliceOfCall& slice, uint64_t index) {
  const uint64_t done = slice.done + index;
  for (const Source* source : phase.inputs) {
    Words& words = source->cells->words;
    const std::uint32_t every = source->every;
    const uint64_t first = (core::rows_due(every, done) - core::rows_due(every, slice.start)) * words.size();
    const auto given = slice.inputs.find(source->name);
    const bool is_due = done % every == 0 && given != slice.inputs.end();
    if (is_due && first < given->second.reals.size()) {
      std::copy_n(given->second.reals.data() + first, words.size(), words.begin());
    } else if (is_due && first < given->second.values.size()) {
      std::copy_n(given->second.values.data() + first, words.size(), words.begin());
    } else {
      std::ranges::fill(words, 0);
    }
  }
  program.set_step(done + 1);
  for (const Program::Node* node : phase.nodes) program.run(*node);
  for (const ranvier_tap& tap : slice.taps) {
    if (!phase.has_field[tap.variable] || (done + 1) % tap.every != 0) continue;
    const Words& words = program.fields[tap.variable]->words;
    const uint64_t record = (done + 1) / tap.every - slice.done / tap.every - 1;
    std::memcpy(tap.rows + record * words.size(), words.data(), words.size() * sizeof(float));
  }
}

void Schedule::before_cores(const SliceOfCall& slice, std::vector<ranvier_feed>& feeds,
                            std::vector<ranvier_tap>& taps) {
  for (auto& emitter : emitted_) emitter.rows.resize(slice.steps * emitter.group->size);
  for (auto& array : carried_) array.rows.clear();
  for (uint64_t index = 0; index < slice.steps && !early_.nodes.empty(); ++index) {
    run_step(early_, slice, index);
    for (auto& [cells, group, rows] : emitted_) {
      std::ranges::transform(
          cells->words, rows.data() + index * group->size,
          [graded = group->graded != 0](float number) { return as_payload(number, graded); });
    }
    for (auto& [cells, group, rows] : carried_)
      rows.insert(rows.end(), cells->words.begin(), cells->words.end());
  }
  for (const auto& [cells, group, rows] : emitted_) {
    feeds.push_back({static_cast<std::uint32_t>(group - image_.groups.data()),
                     static_cast<std::uint32_t>(slice.steps), rows.data()});
  }
  for (auto& [cells, group, rows] : heard_) {
    rows.resize(slice.steps * row_words(*group));
    taps.push_back({group->spikes(), group->graded != 0 ? 0U : 1U, 1, rows.data()});
  }
}

void Schedule::after_cores(const SliceOfCall& slice) {
  for (uint64_t index = 0; index < slice.steps; ++index) {
    for (auto& [cells, group, rows] : carried_) {
      std::copy_n(rows.data() + index * cells->words.size(), cells->words.size(), cells->words.begin());
    }
    run_step(late_, slice, index);
    for (auto& [cells, group, rows] : heard_) {
      const std::int32_t* row = rows.data() + index * row_words(*group);
      for (std::uint32_t i = 0; i < group->size; ++i) {
        cells->words[i] = static_cast<float>(group->graded != 0 ? row[i] : row[i / 32] >> i % 32 & 1);
      }
    }
  }
}

}  // namespace ranvier::operators
