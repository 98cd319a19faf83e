// Reads the files of --input, and finds the row at which each input continues after a resume.
#include "cli/input_plan.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/arithmetic.hpp"
#include "image/symbols.hpp"
#include "session/event_list.hpp"
#include "session/input_file.hpp"
#include "session/input_rows.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

using std::uint64_t;

// Each input's file, sorted by name so that the order of the options cannot change a checkpoint.
std::map<std::string, std::string> input_files(const Options& options) {
  std::map<std::string, std::string> files;
  for (const std::string& argument : options.inputs) {
    const std::size_t equals = argument.find('=');
    if (equals == std::string::npos) refuse("--input {}: write NAME=FILE", quote(argument));
    const std::string name = argument.substr(0, equals);
    if (!files.emplace(name, argument.substr(equals + 1)).second)
      refuse("--input: {} is given twice", quote(name));
  }
  return files;
}

void drop_rows(Tensor& tensor, uint64_t dropped, uint64_t rows, uint64_t row_size) {
  const auto drop = [&](auto& numbers) {
    numbers.erase(numbers.begin(), numbers.begin() + static_cast<std::ptrdiff_t>(dropped * row_size));
  };
  tensor.reals.empty() ? drop(tensor.values) : drop(tensor.reals);
  tensor.shape = {rows - dropped, row_size};
}

}  // namespace

void InputPlan::read_files(const Options& options, const std::string& origin, const Image& image) {
  std::vector<nir::EventRows*> recordings;
  for (const auto& [name, file] : input_files(options)) {
    const InputPort port =
        at_place(origin + ": --input", [&, &name = name] { return find_input(image, name); });
    if (pass_unit_ <= UINT32_MAX) pass_unit_ = std::lcm(pass_unit_, uint64_t{port.every});
    if (is_event_input(image, name)) {
      lists_[name] = {port.every, read_input_events(image, name, file)};
      continue;
    }
    Source& source = sources_[name] = {port.every, port.size};
    source.recording = RecordedInput::open(options, image, name, file);
    if (source.recording) {
      recordings.push_back(&source.recording->events());
      windowed_size_ += port.size;
      continue;
    }
    if (may_loop_) windowed_size_ += port.size;
    source.whole = read_input_file(image, name, file);
    source.rows = at_place(file, [&, &name = name] { return check_input(image, name, source.whole); });
  }
  if (options.framing && recordings.empty() && !lists_.empty()) {
    refuse(
        "--input: {} has format = \"events\", so its file holds steps, and --bin and the like are only for "
        "recordings",
        quote(lists_.begin()->first));
  }
  if (options.framing && recordings.empty())
    refuse("--input: no file holds events, so there is nothing for --bin and the like to count");
  nir::EventRows::settle_origins(recordings);
}

uint64_t InputPlan::place_list(const Options& options, const std::string& name, const std::string& file,
                               uint64_t steps_done, const RunPosition& resumed) {
  auto& [every, events, shift, last_step] = lists_.at(name);
  const uint64_t hash = hash_events(events);
  const auto earlier = std::ranges::find(resumed.inputs, name, &RunPosition::Input::name);
  const bool goes_on = !options.reset && earlier != resumed.inputs.end() && earlier->hash == hash;
  const uint64_t start_step = options.reset ? steps_done
                              : goes_on     ? std::min(earlier->start_step, steps_done)
                                            : 0;
  position_.inputs.push_back({name, hash, start_step});
  last_row_step_ = UINT64_MAX;
  shift = core::rows_due(every, start_step) * every;
  for (InputEvent& event : events) event.step += shift;
  last_step = events.empty() ? shift : events.back().step + every - 1;

  const std::size_t passed = events_between(events, 0, steps_done).size();
  const std::size_t emitted = events_between(events, steps_done, options.steps).size();
  if (events.empty()) {
    spdlog::warn("{}: it has no events, so the input {} is silent", file, quote(name));
  } else if (passed == events.size() && !goes_on) {
    refuse(
        "{}: its last event is in step {}, and this run begins with step {}; give --reset to count the "
        "file's "
        "steps from there, or add {} to them",
        file, events.back().step, steps_done + 1, core::rows_due(every, steps_done) * every);
  } else if (passed != 0 && !goes_on) {
    spdlog::warn(
        "{}: {} of its {} events come before step {}, with which this run begins, and are left out; --reset "
        "counts the file's steps from there",
        file, passed, events.size(), steps_done + 1);
  } else if (passed == events.size()) {
    spdlog::info("{}: the input {} has emitted all its events, so it is silent; --reset starts them again",
                 file, quote(name));
  } else if (steps_done != 0) {
    spdlog::info("{}: the input {} {} at the file's step {}", file, quote(name),
                 options.reset ? "starts" : "goes on", std::max(steps_done, shift) - shift + 1);
  }
  if (const std::size_t left = events.size() - passed; left > emitted) {
    spdlog::warn("{}: it has {} events{}, up to step {}, and {} steps emit only the first {}", file, left,
                 passed == 0 ? "" : " left", events.back().step - shift, options.steps, emitted);
  }
  return shift;
}

InputPlan::InputPlan(const Options& options, const std::string& origin, const Image& image,
                     uint64_t steps_done, const RunPosition& resumed)
    : may_loop_(options.may_loop), pass_unit_(std::max<uint64_t>(options.reset_every, 1)) {
  read_files(options, origin, image);
  uint64_t before_row_0 = UINT64_MAX;  // the step before the first row 0 of any input
  for (const auto& [name, file] : input_files(options)) {
    if (lists_.contains(name)) {
      before_row_0 = std::min(before_row_0, place_list(options, name, file, steps_done, resumed));
      continue;
    }
    Source& source = sources_.at(name);
    const auto due_by = [&](uint64_t step) { return core::rows_due(source.every, step); };
    if (source.recording) source.rows = source.recording->events().rows();
    if (source.recording && may_loop_) source.recording->keep_start();
    const uint64_t rows = source.rows;
    const uint64_t hash = source.recording ? source.recording->events().hash() : hash_rows(source.whole);
    RunPosition::Input& input = position_.inputs.emplace_back(RunPosition::Input{name, hash, steps_done});
    const auto earlier = std::ranges::find(resumed.inputs, name, &RunPosition::Input::name);
    const bool was_in_use = !options.reset && earlier != resumed.inputs.end();
    if (was_in_use && earlier->hash == input.hash) input.start_step = earlier->start_step;
    source.start_step = input.start_step;
    const uint64_t row_0_step = due_by(input.start_step) * source.every + 1;
    before_row_0 = std::min(before_row_0, row_0_step - 1);
    if (rows != 0) last_row_step_ = std::max(last_row_step_, row_0_step + (rows - 1) * source.every);

    const uint64_t used = std::min<uint64_t>(rows, due_by(steps_done) - due_by(input.start_step));
    if (windowed_size_ == 0) {
      if (used != 0) drop_rows(source.whole, used, rows, source.size);
      rows_[name] = std::move(source.whole);
    }
    if (used != 0 && used == rows) {
      spdlog::info("{}: the input {} goes on at row {}, which is its end, so it is silent", file, quote(name),
                   used);
    } else if (used != 0) {
      spdlog::info("{}: the input {} goes on at row {} of {}", file, quote(name), used, rows);
    } else if (steps_done != 0) {
      spdlog::info("{}: the input {} starts at row 0{}", file, quote(name),
                   was_in_use && earlier->hash != input.hash ? ", since the saved run had other values" : "");
    }
    if (const uint64_t due = due_by(steps_done + options.steps) - due_by(steps_done); rows - used > due) {
      spdlog::warn("{}: it has {} rows{}, and {} steps emit only the first {}", file, rows - used,
                   used == 0 ? "" : " left", options.steps, due);
    }
  }
  for (const std::string& name : image.inputs()) {
    if (!sources_.contains(name) && !lists_.contains(name))
      spdlog::warn("the input {} has no file, so it is silent; give one with --input", quote(name));
  }
  pass_start_ = before_row_0;
  if (options.reset_every == 0) return;
  const uint64_t counted_from = !options.inputs.empty() ? before_row_0
                                : options.reset         ? steps_done
                                                        : resumed.reset_phase;
  position_.reset_phase = counted_from % options.reset_every;
}

void InputPlan::schedule(Session& session) {
  for (auto& [name, list] : lists_) {
    session.schedule(name, list.events);
    if (!may_loop_) list.events = std::vector<InputEvent>();
  }
}

inspector::InputEnds InputPlan::ends() const {
  inspector::InputEnds found{.can_loop = may_loop_ && !position_.inputs.empty()};
  for (const auto& [name, source] : sources_)
    found.last_steps[name] = (core::rows_due(source.every, source.start_step) + source.rows) * source.every;
  for (const auto& [name, list] : lists_) found.last_steps[name] = list.last_step;
  return found;
}

uint64_t InputPlan::steps_until_next_pass(uint64_t step) const {
  uint64_t end = std::max(step, pass_start_ + 1);
  for (const auto& [name, last_step] : ends().last_steps) end = std::max(end, last_step);
  return pass_start_ + (end - pass_start_ + pass_unit_ - 1) / pass_unit_ * pass_unit_ - step;
}

void InputPlan::begin_pass(Session& session) {
  pass_start_ = session.steps_done();
  for (RunPosition::Input& input : position_.inputs) input.start_step = pass_start_;
  for (auto& [name, source] : sources_) {
    source.start_step = pass_start_;
    if (source.recording) source.recording->rewind();
    if (source.rows != 0) {
      last_row_step_ = std::max<uint64_t>(
          last_row_step_, (core::rows_due(source.every, pass_start_) + source.rows - 1) * source.every + 1);
    }
  }
  for (auto& [name, list] : lists_) {
    const uint64_t further = core::rows_due(list.every, pass_start_) * list.every - list.shift;
    for (InputEvent& event : list.events) event.step += further;
    list.shift += further;
    list.last_step += further;
  }
  rows_step_.reset();
  schedule(session);
}

uint64_t InputPlan::window(uint64_t steps) const {
  return windowed_size_ == 0 ? steps
                             : std::min(steps, std::max<uint64_t>(nir::window_values / windowed_size_, 1));
}

const Inputs& InputPlan::rows(uint64_t step, uint64_t steps) {
  if (windowed_size_ == 0 || std::exchange(rows_step_, step) == step) return rows_;
  for (auto& [name, source] : sources_) {
    const auto used_by = [&own = source](uint64_t last) {
      return std::min<uint64_t>(own.rows,
                                core::rows_due(own.every, last) - core::rows_due(own.every, own.start_step));
    };
    const uint64_t first = used_by(step);
    const uint64_t end = used_by(step + steps);
    if (first == end) {
      rows_.erase(name);
    } else if (source.recording) {
      source.recording->fill(first, end - first, rows_[name]);
    } else {
      rows_[name] = copy_rows(source.whole, first, end, source.size);
    }
  }
  return rows_;
}

RunPosition InputPlan::position_after(uint64_t step, bool is_finished) const {
  RunPosition position = position_;
  if (is_finished && step >= last_row_step_) position.inputs.clear();
  return position;
}

}  // namespace ranvier::cli
