// The main loop of `run` and `inspect`: steps in slices, and resets, records and saves between them.
#include "cli/drive.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "cli/interrupts.hpp"
#include "image/operators.hpp"

namespace ranvier::cli {
namespace {

using std::uint64_t;

// An event that is due after each step with step % every == phase, but never before step 1.
class Periodic {
 public:
  Periodic(uint64_t every, uint64_t phase, uint64_t last) : every_(every), phase_(phase), last_(last) {}

  [[nodiscard]] uint64_t steps_until_next(uint64_t step) const {
    return every_ == 0 ? UINT64_MAX : every_ - (step + every_ - phase_) % every_;
  }
  // Whether the event is due after `step`. A second call for the same step returns false.
  bool falls_due(uint64_t step) {
    return steps_until_next(step) == every_ && std::exchange(last_, step) != step;
  }

 private:
  uint64_t every_;
  uint64_t phase_;
  uint64_t last_;
};

class Run {
 public:
  Run(const Options& options, Launched& launched, inspector::Inspector* inspector)
      : options_(options),
        session_(launched.session),
        inputs_(launched.inputs),
        files_(launched.files.get()),
        saver_(launched.saver.get()),
        inspector_(inspector),
        first_(session_.steps_done()),
        saves_(options.save_every, 0, first_),
        resets_(options.reset_every, inputs_.reset_phase(), 0) {}

  Outcome drive(const std::function<void()>& after_slice) {
    attempt([&] {
      const auto receive = [&](Recordings& recordings) {
        is_in_slice_ = false;
        if (files_ != nullptr) files_->append(recordings);
        if (inspector_ != nullptr) inspector_->after_slice({&recordings, 1});
        after_slice();
        return caught_signal == 0 && !is_pass_over_;
      };
      do {
        if (std::exchange(is_pass_over_, false)) inputs_.begin_pass(session_);
        if (inspector_ != nullptr) inspector_->note_inputs(inputs_.ends());
        const uint64_t step = session_.steps_done();
        const uint64_t steps = inputs_.window(first_ + options_.steps - step);
        session_.stream(steps, inputs_.rows(step, steps), receive, [&] { return before_slice(); });
      } while (caught_signal == 0 && session_.steps_done() - first_ < options_.steps);
    });
    keep_results();
    if (inspector_ != nullptr && !outcome_.failure) attempt([&] { inspector_->finish(); });
    return outcome_;
  }

 private:
  template <class Action>
  void attempt(Action action) {
    try {
      action();
    } catch (const std::exception& error) {
      if (!outcome_.failure) {
        outcome_.failure = std::current_exception();
        first_message_ = error.what();
      } else if (error.what() != first_message_) {
        spdlog::warn("{}", error.what());
      }
    }
  }

  // Returns the most steps that the slice may have.
  uint64_t before_slice() {
    const uint64_t step = session_.steps_done();
    if (saves_.falls_due(step)) {
      const Checkpoint checkpoint = session_.checkpoint();
      commit_records(checkpoint);
      save(checkpoint, false);
      saver_->reserve();
    }
    uint64_t steps = std::min(first_ + options_.steps - step, saves_.steps_until_next(step));
    if (files_ != nullptr) steps = std::min(steps, files_->make_room(step, steps));
    if (inspector_ != nullptr) steps = std::min(steps, inspector_->before_slice());
    if (steps != 0 && inspector_ != nullptr && inspector_->loops()) {
      steps = std::min(steps, inputs_.steps_until_next_pass(step));
      is_pass_over_ = steps == 0;
    }
    if (steps != 0 && resets_.falls_due(step)) session_.reset();
    is_in_slice_ = true;
    return std::min(steps, resets_.steps_until_next(step));
  }

  // Records go first, since asking the device for its state may take long, or fail.
  void keep_results() {
    const uint64_t done = session_.steps_done() - first_;
    if (files_ != nullptr && done == 0 && options_.steps != 0 && !files_->has_records() &&
        files_->would_replace_results()) {
      files_ = nullptr;
    }
    // A board keeps its state, so `ranvier save` can still make the checkpoint that these records lead to.
    if (files_ != nullptr && saver_ == nullptr && session_.device().is_board() &&
        (options_.resume.empty() || files_->is_extending()) && done != 0) {
      files_->note_checkpoint(session_.steps_done(), std::nullopt);
    }
    attempt([&] { commit_records(session_.steps_done()); });
    if (saver_ == nullptr || (outcome_.failure && done == 0)) return;
    // Operators run before or after the cores, so a slice that failed leaves the two at different steps.
    if (is_in_slice_ && !session_.image().operators().nodes.empty()) return;

    std::optional<Checkpoint> checkpoint;
    try {
      checkpoint = session_.checkpoint();
    } catch (const std::exception& error) {
      if (!outcome_.failure) outcome_.failure = std::current_exception();
      spdlog::debug("the state cannot be read: {}", error.what());
      return;
    }
    // `inspect` has no last step, so for it an interrupt is the regular end.
    const bool is_finished = !outcome_.failure && (done == options_.steps || options_.out.empty());
    attempt([&] { commit_records(*checkpoint); });
    attempt([&] { save(*checkpoint, is_finished); });
  }

  // If --save holds a checkpoint of a later step, its records are kept too, and the new records go to another
  // folder.
  void commit_records(uint64_t step) {
    if (files_ == nullptr) return;
    const uint64_t earlier = saver_ != nullptr ? saver_->protected_step() : 0;
    step < earlier && files_->would_replace_records_of(earlier) ? files_->commit_aside() : files_->commit();
  }

  // A checkpoint is saved only after its records, so a kill never leaves it without them.
  void commit_records(const Checkpoint& checkpoint) {
    if (files_ != nullptr) files_->note_checkpoint(checkpoint.steps_done(), checkpoint_id(checkpoint));
    commit_records(checkpoint.steps_done());
  }

  void save(const Checkpoint& checkpoint, bool is_finished) {
    outcome_.saved_to =
        saver_->save(checkpoint, inputs_.position_after(checkpoint.steps_done(), is_finished));
    outcome_.saved_step = checkpoint.steps_done();
  }

  const Options& options_;
  Session& session_;
  InputPlan& inputs_;
  plot::ProbeFiles* files_;
  RunSaver* saver_;
  inspector::Inspector* inspector_;
  uint64_t first_;
  Periodic saves_;
  Periodic resets_;
  bool is_in_slice_ = false;
  bool is_pass_over_ = false;  // the inputs are about to start again
  Outcome outcome_;
  std::string first_message_;
};

}  // namespace

Outcome drive(const Options& options, Launched& launched, inspector::Inspector* inspector,
              const std::function<void()>& after_slice) {
  // A log whose reader has gone must not end the run.
  std::signal(SIGPIPE, SIG_IGN);
  return Run(options, launched, inspector).drive(after_slice);
}

}  // namespace ranvier::cli
