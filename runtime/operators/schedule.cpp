#include "operators/schedule.hpp"

#include <algorithm>
#include <cmath>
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

Schedule::Schedule(const Image& image, Plugins plugins, const std::filesystem::path& home,
                   const std::string& device)
    : program(image, std::move(plugins), home, device), image_(image.view()), graph_(image.operators()) {
  std::set<const DeviceArray*> feeding;
  const auto feeds = [&](const Program::Node& node) {
    return std::ranges::any_of(node.owned, [&](const DeviceArray* cells) { return feeding.contains(cells); });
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
  for (const Source& source : program.sources) {
    if (!is_population(source)) continue;
    populations_.push_back({source.cells, source.group, Words(source.group->size)});
    is_lockstep_ = is_lockstep_ || feeding.contains(source.cells);
  }

  std::set<DeviceArray*> early;
  for (const Source& source : program.sources) {
    if (is_population(source)) continue;
    const bool is_early = is_lockstep_ || feeding.contains(source.cells);
    (is_early ? early_ : late_).inputs.push_back(&source);
    if (is_early) early.insert(source.cells);
  }
  std::set<DeviceArray*> carried;
  std::vector<Loop> before, after;
  for (const Program::Node& node : program.nodes) {
    const bool is_early = is_lockstep_ || feeds(node);
    std::ranges::copy(node.loops, std::back_inserter(is_early ? before : after));
    if (is_early) early.insert(node.owned.begin(), node.owned.end());
    for (DeviceArray* operand : node.operands) {
      if (!is_early && operand->varies && early.contains(operand) && carried.insert(operand).second)
        carried_.push_back({operand});
    }
  }
  for (DeviceArray* field : program.fields) {
    early_.has_field.push_back(early.contains(field));
    late_.has_field.push_back(!early.contains(field));
  }
  if (!emitted_.empty()) early_.commands = program.processor().prepare(std::move(before));
  if (!is_lockstep_) late_.commands = program.processor().prepare(std::move(after));
}

void Schedule::read_spikes(const Session& session) {
  for (Rows& population : populations_) {
    std::ranges::copy(session.get(std::string(image_.name(population.group->name)) + ".spikes").values,
                      population.reals.begin());
  }
}

double Schedule::bytes_per_step() const {
  std::size_t words = 1;
  for (const Source& source : program.sources) words += source.cells->size;
  for (const Rows& emitter : emitted_) words += 2 * emitter.cells->size;
  for (const Rows& population : populations_) words += row_words(*population.group);
  for (const Rows& array : carried_) words += array.cells->size;
  return static_cast<double>(words * sizeof(float));
}

void Schedule::feed(const Source& input, const SliceOfCall& slice) {
  const uint64_t size = input.cells->size, every = input.every;
  Transfer& rows = feeds_.emplace_back(
      Transfer{input.cells->first, size, nullptr, 0, (every - slice.done % every) % every, every});
  if (input.group != nullptr) {
    const auto number = static_cast<std::uint32_t>(input.group - image_.groups.data());
    const auto spikes = std::ranges::find(slice.feeds, number, &ranvier_feed::group);
    if (spikes == slice.feeds.end()) return;
    rows.count = spikes->rows;
    rows.rows = converted_.emplace_back(spikes->values, spikes->values + rows.count * size).data();
    return;
  }
  const auto given = slice.inputs.find(input.name);
  if (given == slice.inputs.end()) return;
  const Tensor& tensor = given->second;
  const auto used_by = [&](uint64_t step) {
    return std::min<uint64_t>(core::rows_due(input.every, step) - core::rows_due(input.every, slice.start),
                              std::max(tensor.reals.size(), tensor.values.size()) / size);
  };
  const uint64_t first = used_by(slice.done);
  rows.count = used_by(slice.done + slice.steps) - first;
  if (!tensor.reals.empty()) {
    rows.rows = const_cast<float*>(tensor.reals.data() + first * size);
    return;
  }
  const auto ints = std::span(tensor.values).subspan(first * size, rows.count * size);
  rows.rows = converted_.emplace_back(ints.begin(), ints.end()).data();
}

void Schedule::run(const Phase& phase, const SliceOfCall& slice) {
  for (const Source* input : phase.inputs) feed(*input, slice);
  if (const DeviceArray* step = program.step()) {
    Words& numbers = converted_.emplace_back(slice.steps);
    for (uint64_t i = 0; i < slice.steps; ++i) numbers[i] = static_cast<float>(slice.done + i + 1);
    feeds_.push_back({step->first, 1, numbers.data(), slice.steps});
  }
  for (const ranvier_tap& tap : slice.taps) {
    if (!phase.has_field[tap.variable]) continue;
    const DeviceArray& field = *program.fields[tap.variable];
    probes_.push_back({field.first, field.size, reinterpret_cast<float*>(tap.rows),
                       (slice.done + slice.steps) / tap.every - slice.done / tap.every,
                       tap.every - 1 - slice.done % tap.every, tap.every});
  }
  phase.commands->run(slice.steps, feeds_, probes_);
}

void Schedule::forget_transfers() {
  feeds_.clear();
  probes_.clear();
  converted_.clear();
}

void Schedule::before_cores(const SliceOfCall& slice, std::vector<ranvier_feed>& feeds,
                            std::vector<ranvier_tap>& taps) {
  forget_transfers();
  for (Rows& population : populations_) {
    const core::Group& group = *population.group;
    if (is_lockstep_) feeds_.push_back(population.transfer(1));
    population.spikes.resize(slice.steps * row_words(group));
    taps.push_back({group.spikes(), group.graded != 0 ? 0U : 1U, 1, population.spikes.data()});
  }
  for (std::vector<Rows>* arrays : {&emitted_, &carried_}) {
    for (Rows& array : *arrays) {
      array.reals.resize(slice.steps * array.cells->size);
      probes_.push_back(array.transfer(slice.steps));
    }
  }
  if (early_.commands) run(early_, slice);
  for (auto& [cells, group, reals, spikes] : emitted_) {
    spikes.resize(reals.size());
    std::ranges::transform(reals, spikes.begin(), [graded = group->graded != 0](float number) {
      return as_payload(number, graded);
    });
    feeds.push_back({static_cast<std::uint32_t>(group - image_.groups.data()),
                     static_cast<std::uint32_t>(slice.steps), spikes.data()});
  }
}

void Schedule::after_cores(const SliceOfCall& slice) {
  forget_transfers();
  for (Rows& population : populations_) {
    const core::Group& group = *population.group;
    population.reals.resize((slice.steps + 1) * group.size);
    for (uint64_t index = 0; index < slice.steps; ++index) {
      const std::int32_t* row = population.spikes.data() + index * row_words(group);
      float* reals = population.reals.data() + (index + 1) * group.size;
      for (std::uint32_t i = 0; i < group.size; ++i)
        reals[i] = static_cast<float>(group.graded != 0 ? row[i] : row[i / 32] >> i % 32 & 1);
    }
    feeds_.push_back(population.transfer(slice.steps));
  }
  for (Rows& array : carried_) feeds_.push_back(array.transfer(slice.steps));
  if (late_.commands) run(late_, slice);
  for (Rows& population : populations_)
    population.reals.erase(population.reals.begin(), population.reals.end() - population.cells->size);
}

}  // namespace ranvier::operators
