#include "session/operation.hpp"

#include <spdlog/spdlog.h>

#include <utility>

namespace ranvier {

Operation::Operation(const Image& image, const Plugins& plugins, const std::filesystem::path& home,
                     const std::string& device)
    : schedule(image, plugins, home, device), graph_(image.operators()), done_(image.steps_done()) {
  const std::span<const char> state = image.view().operator_state;
  if (!state.empty()) restore({state.data(), state.size()}, done_);
}

void Operation::prepare(const Session& session) {
  if (const std::uint64_t done = session.steps_done(); done != done_) {
    if (graph_.has_state()) {
      spdlog::warn(
          "the board is at step {}, and the operators go on from their state of step {}; a checkpoint keeps "
          "both",
          done, done_);
    }
    done_ = done;
    knows_spikes_ = false;
  }
  if (!std::exchange(knows_spikes_, true)) schedule.read_spikes(session);
}

void Operation::require_step(std::uint64_t done) const {
  if (done == done_) return;
  refuse(
      "the operators' state after step {} is not on the board, but with the host that ran it; have that run "
      "save a checkpoint",
      done);
}

Tensor Operation::read(const Symbol& symbol, core::Range rows, std::uint64_t done) const {
  require_step(done);
  const auto elements = elements_of_rows(symbol, rows);
  Tensor part{shape_of_rows(symbol, rows), {}, operators::Words(elements.count)};
  schedule.program.processor().get(part.reals,
                                   schedule.program.fields[symbol.variable_index]->first + elements.first);
  return part;
}

void Operation::write(const Symbol& symbol, core::Range rows, const Tensor& values) const {
  const auto elements = elements_of_rows(symbol, rows);
  operators::Words part(elements.count);
  std::size_t at = 0;
  for (float& cell : part) {
    cell = values.reals.empty() ? static_cast<float>(values.values[at]) : values.reals[at];
    if (!values.shape.empty()) ++at;
  }
  schedule.program.processor().put(schedule.program.fields[symbol.variable_index]->first + elements.first,
                                   part);
}

std::string Operation::save(std::uint64_t done) const {
  if (graph_.has_state()) require_step(done);
  std::string state;
  for (const operators::DeviceArray* field : schedule.program.fields) {
    operators::Words words(field->size);
    schedule.program.processor().get(words, field->first);
    state.append(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(float));
  }
  return state;
}

void Operation::restore(std::string_view state, std::uint64_t done) {
  for (const operators::DeviceArray* field : schedule.program.fields) {
    operators::Words words(field->size);
    state.remove_prefix(state.copy(reinterpret_cast<char*>(words.data()), words.size() * sizeof(float)));
    schedule.program.processor().put(field->first, words);
  }
  done_ = done;
  knows_spikes_ = false;
}

void Operation::reset() {
  schedule.program.reset();
  knows_spikes_ = false;
}

}  // namespace ranvier
