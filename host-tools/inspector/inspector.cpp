#include "inspector/inspector.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "inspector/frame_budget.hpp"
#include "inspector/server.hpp"
#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

using namespace std::chrono_literals;
using std::uint64_t;
using Verb = Command::Verb;

constexpr Seconds slice_time = 50ms;  // how long a command may wait
// Calls that follow each other more closely, as those of a closed loop do, count as one run.
constexpr Seconds call_gap = 500ms;
constexpr uint64_t endless = UINT64_MAX;

Clock::time_point later(Clock::time_point time, Seconds wait) {
  return time + std::chrono::duration_cast<Clock::duration>(wait);
}

// The lease, for as long as a change takes.
class Lease {
 public:
  explicit Lease(Session& session) : session_(session) { session_.set_access(Access::control); }
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() {
    try {
      session_.set_access(Access::observe);
    } catch (const Error& error) {
      spdlog::debug("{}", error.what());  // it lapses by itself
    }
  }

 private:
  Session& session_;
};

}  // namespace

class Inspector::Stage {
 public:
  explicit Stage(const Settings& settings)
      : is_interrupted_(settings.is_interrupted),
        server_(settings.port, settings.is_embeddable),
        period_(settings.period),
        other_period_(settings.period_of_calls),
        steps_left_(settings.is_paused ? 0 : endless) {}

  [[nodiscard]] std::string address() const { return server_.address(); }
  void pause_after(uint64_t steps) { pause_at_ = subject_->steps_done() + steps; }
  void note_inputs(InputEnds ends) { status_.inputs = std::move(ends); }
  [[nodiscard]] bool loops() const { return status_.loops; }
  void set_loops(bool loops) { status_.loops = loops; }
  void note_change() { has_changed_ = true; }
  void wait() { server_.wait(Clock::now() + wait_); }

  void show(Subject subject, const Caption& caption) {
    subject_ = subject;
    sampler_.emplace(*subject_);
    curves_.emplace(*subject_);
    status_ = {server_.present(subject, caption)};
    ++revision_;
  }

  uint64_t before_slice() {
    for (;; server_.wait(Clock::now() + 10ms)) {
      const uint64_t steps = poll();
      if (is_interrupted_()) return 0;
      if (steps != 0) return plan_slice(steps);
    }
  }

  void after_slice(std::span<Recordings> slice) {
    sampler_->take_spikes(slice);
    curves_->after_slice(slice);
    const uint64_t steps = subject_->steps_done() - slice_start_;
    if (!std::exchange(is_planned_, false) || steps == 0) return;
    rate_ = static_cast<double>(steps) / Seconds(Clock::now() - slice_began_).count();
    if (steps_left_ != endless) steps_left_ -= steps;
    next_step_ = later(next_step_, period_ * steps);
    ++revision_;
  }

  void begin_call(uint64_t steps) {
    if (!std::exchange(is_called_, true)) {
      std::swap(period_, other_period_);
      steps_left_ = endless;
      next_step_ = Clock::now();
    }
    status_.trouble.clear();
    call_end_ = subject_->steps_done() + std::min(steps, core::max_steps);
  }

  void end_call() {
    call_end_ = endless;
    called_until_ = later(Clock::now(), call_gap);
    is_ordered_ = false;
    detach();
  }

  uint64_t serve() {
    wait_ = 50ms;
    if (!sampler_) {
      serve_loss();
      return 0;
    }
    if (is_called_ && Clock::now() > called_until_) {
      is_called_ = false;
      std::swap(period_, other_period_);
      if (!is_ordered_) steps_left_ = 0;
      ++revision_;
    }
    const uint64_t steps = poll();
    if (is_called_ || steps_left_ == 0) return 0;
    wait_ = steps == 0 ? 5ms : 0ms;
    return steps == 0 ? 0 : plan_slice(steps);
  }

  void detach() {
    if (!sampler_) return;
    sampler_->record_spikes(false);
    curves_->detach();
  }

  void report(const std::string& trouble) {
    status_.trouble = trouble;
    steps_left_ = 0;
    ++revision_;
  }

  void lose(const std::string& trouble) {
    status_ = {status_.generation, "lost", period_, trouble};
    sampler_.reset();
    ++revision_;
    publish(when_idle, false);
  }

  bool observe() try {
    if (!std::exchange(is_observer_, true)) steps_left_ = 0;
    serve_commands([&](const Command& command) { obey_on_board(command); });
    if (steps_left_ != 0) step_board();
    if (Clock::now() >= next_frame_) {
      const BoardStatus board = subject_->session().device().status();
      const bool is_running = board.loaded && board.loaded->period;
      if (is_running) period_ = *board.loaded->period;
      status_.state = board.is_controlled              ? "controlled"
                      : is_running || steps_left_ != 0 ? "running"
                                                       : "paused";
      status_.period = period_;
      ++revision_;  // another host may have written
      next_frame_ = later(Clock::now(), frame_time);
      publish(board.is_controlled || is_running ? when_board_is_busy : when_idle, false);
    }
    wait_ = steps_left_ != 0 ? 0ms : std::min<Clock::duration>(next_frame_ - Clock::now(), 100ms);
    return true;
  } catch (const DeviceError& error) {
    spdlog::warn("{}", error.what());
    steps_left_ = 0;
    lose(error.what());
    return false;
  }

  void bide() {
    for (const auto end = Clock::now() + 1s; Clock::now() < end && !is_interrupted_();
         server_.wait(Clock::now() + 50ms)) {
      serve_loss();
    }
  }

  void finish() {
    if (is_observer_) sampler_.reset();  // so that the last frame needs no board
    serve_commands([](const Command&) { refuse("the run has ended"); });
    const auto is_ready = [](const Viewer& viewer) {
      return viewer.peer->is_ready() || viewer.peer->is_gone();
    };
    for (int waits = 0; waits < 100 && !std::ranges::all_of(viewers_, is_ready); ++waits)
      server_.wait(Clock::now() + 5ms);
    status_.state = "ended";
    ++revision_;
    publish(when_idle, true);
    detach();
  }

 private:
  // Serves the pages once, and returns how many steps are due.
  uint64_t poll() {
    if (subject_->steps_done() == pause_at_) {
      steps_left_ = 0;
      pause_at_ = endless;
    }
    serve_commands([&](const Command& command) { obey(command); });
    if (has_changed_ && Clock::now() >= later(last_frame_, frame_time)) {
      has_changed_ = false;
      ++revision_;
    }
    status_.state = steps_left_ == 0 ? "paused" : "running";
    status_.period = period_;
    const bool is_flat_out = steps_left_ != 0 && period_.count() == 0;
    if (steps_left_ == 0 || Clock::now() >= next_frame_)
      publish(is_flat_out ? when_flat_out : when_idle, steps_left_ == 0);
    return std::min({steps_left_, pause_at_ - subject_->steps_done(), steps_due()});
  }

  void serve_loss() {
    serve_commands([&](const Command&) { throw DeviceError(status_.trouble); });
    publish(when_idle, false);
  }

  // A refused command is reported to the page, and does not end the run.
  template <class Obey>
  void serve_commands(Obey obey_one) {
    for (const auto& [peer, command] : server_.collect(viewers_)) {
      try {
        obey_one(command);
        peer->answer(200, "application/json", fmt::format("{{\"step\":{}}}", subject_->steps_done()));
      } catch (const InputError& error) {
        peer->refuse(400, error.what());
      } catch (const DeviceError& error) {
        peer->refuse(409, error.what());
      }
      ++revision_;
    }
    std::erase_if(viewers_, [](const Viewer& viewer) { return viewer.peer->is_gone(); });
    for (const Viewer& viewer : viewers_) {
      if (!curves_ || viewer.generation != status_.generation) continue;
      if (viewer.view.variable_curve) curves_->ask_for(*viewer.view.variable_curve);
      if (viewer.view.synapse_curve) curves_->ask_for(*viewer.view.synapse_curve);
    }
    // Someone who has just changed the view should not wait out a long gap between frames.
    if (std::ranges::count(viewers_, 0, &Viewer::revision) != 0)
      next_frame_ = std::min(next_frame_, later(last_frame_, frame_time));
  }

  void obey(const Command& command) {
    switch (command.verb) {
      case Verb::pause: steps_left_ = 0; break;
      case Verb::run: steps_left_ = endless; break;
      case Verb::step: steps_left_ = command.value; break;
      case Verb::pace: period_ = Period(command.value); break;
      case Verb::loop:
        if (!status_.inputs.can_loop) refuse("this run has no input that could start again");
        status_.loops = command.value != 0;
        return;
      case Verb::member:
        subject_->choose(command.value);
        status_.member = command.value;
        sampler_->forget();
        return curves_->forget();
      default: return command.edit(*subject_);
    }
    if (command.verb != Verb::pace) {
      is_ordered_ = true;
      status_.trouble.clear();
    }
    next_step_ = Clock::now();
  }

  void obey_on_board(const Command& command) {
    Device& board = subject_->session().device();
    if (command.verb == Verb::loop || command.verb == Verb::member) return obey(command);
    if (command.verb == Verb::learn || command.verb == Verb::set) {
      const Lease lease(subject_->session());
      return command.edit(*subject_);
    }
    if (command.verb == Verb::pace) {
      if (const auto held = board.status().loaded; held && held->period) board.start(Period(command.value));
      period_ = Period(command.value);
      return;
    }
    const Lease lease(subject_->session());  // which tells the step
    command.verb == Verb::run ? board.start(period_) : board.stop();
    steps_left_ = command.verb == Verb::step ? command.value : 0;
  }

  void step_board() {
    const Lease lease(subject_->session());
    next_step_ = Clock::now();
    try {
      subject_->session().stream(plan_slice(steps_left_), {}, [&](Recordings& recordings) {
        after_slice({&recordings, 1});
        return false;
      });
    } catch (const InputError& error) {
      spdlog::warn("{}", error.what());  // another host has started the board
      steps_left_ = 0;
    }
    detach();
  }

  // A late step moves the later ones, which do not hurry to catch up.
  uint64_t steps_due() {
    if (period_.count() == 0) return endless;
    const Clock::time_point now = Clock::now();
    next_step_ = std::max(next_step_, later(now, -slice_time));
    // Waiting for a few steps keeps a short period from taking a slice for each.
    if (now < next_step_ || (period_ < 5ms && now < next_step_ + 5ms)) return 0;
    return (now - next_step_) / period_ + 1;
  }

  // Spikes are recorded only in the last steps before a frame, which is all that a raster can show.
  uint64_t plan_slice(uint64_t most) {
    slice_began_ = Clock::now();
    slice_start_ = subject_->steps_done();
    is_planned_ = true;
    const auto steps_in = [](Seconds time, double rate) {
      return static_cast<uint64_t>(std::clamp(time.count() * rate, 1.0, 1e9));
    };
    most = std::min({most, steps_in(slice_time, rate_), curves_->before_slice()});
    if (viewers_.empty()) {
      sampler_->record_spikes(false);
      return most;
    }
    const double pace = period_.count() == 0 ? rate_ : std::min(rate_, 1 / Seconds(period_).count());
    const uint64_t until_frame = std::min({steps_left_, std::min(pause_at_, call_end_) - slice_start_,
                                           steps_in(next_frame_ - slice_began_, pace)});
    const uint64_t burst = sampler_->burst_steps();
    if (until_frame > 2 * burst) {
      sampler_->record_spikes(false);
      return std::min(most, until_frame - burst);
    }
    sampler_->record_spikes(true);
    return std::min(most, until_frame + burst / 8);
  }

  std::shared_ptr<const Frame> sample(Viewer& viewer, std::uint32_t columns) {
    const View& view = viewer.view;
    const std::shared_ptr<Frame> frame = sampler_->sample(view, columns);
    if (view.variable_curve)
      frame->variable_curve = curves_->read(*view.variable_curve, viewer.variable_cursor);
    if (view.synapse_curve) frame->synapse_curve = curves_->read(*view.synapse_curve, viewer.synapse_cursor);
    return frame;
  }

  // A page that has not taken its last frame gets none.
  void publish(TimeLimits limits, bool is_at_leisure) {
    const Clock::time_point began = Clock::now();
    std::vector<std::pair<Peer*, std::shared_ptr<const Frame>>> frames;
    for (Viewer& viewer : viewers_) {
      if (viewer.revision == revision_ || !viewer.peer->is_ready()) continue;
      viewer.revision = revision_;
      const bool can_sample = sampler_ && viewer.generation == status_.generation;
      frames.emplace_back(
          viewer.peer.get(),
          can_sample ? sample(viewer, is_at_leisure ? most_cells : budget_.columns()) : nullptr);
    }
    const Seconds interval =
        frames.empty() || is_at_leisure ? frame_time : budget_.spend(Clock::now() - began, limits);
    for (const auto& frame : frames) {
      frame.first->send_event(
          [status = status_, sample = frame.second] { return render_frame(status, sample.get()); });
    }
    if (!frames.empty()) last_frame_ = began;
    // Frames keep a fixed period, unless a frame is very late.
    next_frame_ = later(
        began >= next_frame_ && began < later(next_frame_, frame_time / 2) ? next_frame_ : began, interval);
  }

  std::function<bool()> is_interrupted_;
  Server server_;
  std::vector<Viewer> viewers_;
  std::optional<Subject> subject_;
  std::optional<Sampler> sampler_;  // nothing while the subject cannot be read
  std::optional<Curves> curves_;
  bool is_observer_ = false;
  Status status_;
  uint64_t revision_ = 0;  // rises whenever a page may be out of date
  bool has_changed_ = false;
  Clock::duration wait_{};
  FrameBudget budget_;
  Clock::time_point last_frame_;
  Clock::time_point next_frame_;

  Period period_;
  Period other_period_;  // of calls while the page is in charge, and the reverse
  uint64_t steps_left_;  // until it pauses
  uint64_t pause_at_ = endless;
  Clock::time_point next_step_ = Clock::now();
  double rate_ = 100;  // steps a second, in the last slice
  Clock::time_point slice_began_;
  uint64_t slice_start_ = 0;
  bool is_planned_ = false;  // the slice is not the empty one that follows an interrupt

  bool is_called_ = false;  // a program's calls are in charge, and not the page
  Clock::time_point called_until_;
  uint64_t call_end_ = endless;
  bool is_ordered_ = false;  // the page has asked for steps since the last call
};

Inspector::Inspector(const Settings& settings) : stage_(std::make_unique<Stage>(settings)) {}
Inspector::~Inspector() = default;

std::string Inspector::address() const { return stage_->address(); }
void Inspector::show(Subject subject, const Caption& caption) { stage_->show(subject, caption); }
uint64_t Inspector::before_slice() { return stage_->before_slice(); }
void Inspector::after_slice(std::span<Recordings> slice) { stage_->after_slice(slice); }
void Inspector::pause_after(uint64_t steps) { stage_->pause_after(steps); }
void Inspector::note_inputs(InputEnds ends) { stage_->note_inputs(std::move(ends)); }
bool Inspector::loops() const { return stage_->loops(); }
void Inspector::set_loops(bool loops) { stage_->set_loops(loops); }
void Inspector::begin_call(uint64_t steps) { stage_->begin_call(steps); }
void Inspector::end_call() { stage_->end_call(); }
uint64_t Inspector::serve() { return stage_->serve(); }
void Inspector::detach() { stage_->detach(); }
void Inspector::note_change() { stage_->note_change(); }
void Inspector::report(const std::string& trouble) { stage_->report(trouble); }
void Inspector::lose(const std::string& trouble) { stage_->lose(trouble); }
void Inspector::wait() { stage_->wait(); }
bool Inspector::observe() { return stage_->observe(); }
void Inspector::bide() { stage_->bide(); }
void Inspector::finish() { stage_->finish(); }

}  // namespace ranvier::inspector
