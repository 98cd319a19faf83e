#include "inspector/inspector.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "inspector/server.hpp"
#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

using namespace std::chrono_literals;
using std::uint64_t;
using Seconds = std::chrono::duration<double>;
using Verb = Command::Verb;

constexpr Seconds frame_time = 100ms;
constexpr Seconds slice_time = 50ms;  // how long a command may wait
constexpr uint64_t endless = UINT64_MAX;

Clock::time_point later(Clock::time_point time, Seconds wait) {
  return time + std::chrono::duration_cast<Clock::duration>(wait);
}

// The fractions of the time that reading may take before a frame has fewer columns, and before frames are
// fewer.
struct TimeLimits {
  double for_columns;
  double for_frames;
};
// Decoding what was read costs about as much again, and may have no processor to itself.
constexpr TimeLimits when_flat_out{0.015, 0.03};
constexpr TimeLimits when_idle{0.4, 0.4};
// Much of an observer's time goes on the link and on waiting its turn, which do not slow the board.
constexpr TimeLimits when_board_is_busy{0.015, 0.4};

class FrameBudget {
 public:
  [[nodiscard]] std::uint32_t columns() const { return columns_; }

  // Returns the time from this frame to the next.
  Seconds spend(Seconds cost, TimeLimits limits) {
    constexpr std::uint32_t least_columns = 32;
    const double load = cost / (frame_time * limits.for_columns);
    // One slow frame may be chance, and the picture should not flicker between two sizes.
    const double usual = std::min(load, std::exchange(last_load_, load));
    if (usual > 1 && columns_ > least_columns) {
      columns_ /= 2;
      last_load_ = 0;
      return frame_time;
    }
    cheap_frames_ = load < 0.35 ? cheap_frames_ + 1 : 0;
    if (cheap_frames_ == 5) {
      columns_ = std::min(2 * columns_, most_cells);
      cheap_frames_ = 0;
    }
    return frame_time * std::clamp(usual * limits.for_columns / limits.for_frames, 1.0, 30.0);
  }

 private:
  std::uint32_t columns_ = most_cells;
  double last_load_ = 0;
  int cheap_frames_ = 0;
};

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
        server_(settings.port),
        period_(settings.period),
        steps_left_(settings.is_paused ? 0 : endless) {}

  [[nodiscard]] std::string address() const { return server_.address(); }
  void pause_after(uint64_t steps) { pause_at_ = session_->steps_done() + steps; }

  void show(Session& session, const std::string& title) {
    session_ = &session;
    sampler_.emplace(session);
    status_ = {server_.present(session.image(), session.device().info(), title)};
    ++revision_;
  }

  uint64_t before_slice() {
    for (;;) {
      if (session_->steps_done() == pause_at_) {
        steps_left_ = 0;
        pause_at_ = endless;
      }
      serve_commands([&](const Command& command) { obey(command); });
      status_.state = steps_left_ == 0 ? "paused" : "running";
      status_.period = period_;
      const bool is_flat_out = steps_left_ != 0 && period_.count() == 0;
      if (steps_left_ == 0 || Clock::now() >= next_frame_)
        publish(is_flat_out ? when_flat_out : when_idle, steps_left_ == 0);
      if (is_interrupted_()) return 0;
      if (const uint64_t steps = std::min({steps_left_, pause_at_ - session_->steps_done(), steps_due()});
          steps != 0)
        return plan_slice(steps);
      server_.wait(later(Clock::now(), 10ms));
    }
  }

  void after_slice(Recordings& recordings) {
    sampler_->take_spikes(recordings);
    const uint64_t steps = session_->steps_done() - slice_start_;
    if (steps == 0) return;
    rate_ = static_cast<double>(steps) / Seconds(Clock::now() - slice_began_).count();
    if (steps_left_ != endless) steps_left_ -= steps;
    next_step_ = later(next_step_, period_ * steps);
    ++revision_;
  }

  bool observe() try {
    steps_left_ = 0;
    while (!is_interrupted_()) {
      serve_commands([&](const Command& command) { obey_on_board(command); });
      if (steps_left_ != 0) step_board();
      if (Clock::now() >= next_frame_) {
        const BoardStatus board = session_->device().status();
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
      if (steps_left_ == 0) server_.wait(std::min(next_frame_, later(Clock::now(), frame_time)));
    }
    sampler_.reset();  // so that the last frame needs no board
    return true;
  } catch (const DeviceError& error) {
    spdlog::warn("{}", error.what());
    status_ = {status_.generation, "lost", period_, error.what()};
    sampler_.reset();
    ++revision_;
    publish(when_idle, false);
    return false;
  }

  void bide() {
    for (const auto end = Clock::now() + 1s; Clock::now() < end && !is_interrupted_();
         server_.wait(Clock::now() + 50ms)) {
      serve_commands([&](const Command&) { throw DeviceError(status_.trouble); });
      publish(when_idle, false);
    }
  }

  void finish() {
    serve_commands([](const Command&) { refuse("the run has ended"); });
    const auto is_ready = [](const Viewer& viewer) {
      return viewer.peer->is_ready() || viewer.peer->is_gone();
    };
    for (int waits = 0; waits < 100 && !std::ranges::all_of(viewers_, is_ready); ++waits)
      server_.wait(Clock::now() + 5ms);
    status_.state = "ended";
    ++revision_;
    publish(when_idle, true);
    if (sampler_) sampler_->record_spikes(false);
  }

 private:
  // A refused command is reported to the page, and does not end the run.
  template <class Obey>
  void serve_commands(Obey obey_one) {
    for (const auto& [peer, command] : server_.collect(viewers_)) {
      try {
        obey_one(command);
        peer->answer(200, "application/json", fmt::format("{{\"step\":{}}}", session_->steps_done()));
      } catch (const InputError& error) {
        peer->refuse(400, error.what());
      } catch (const DeviceError& error) {
        peer->refuse(409, error.what());
      }
      ++revision_;
    }
    std::erase_if(viewers_, [](const Viewer& viewer) { return viewer.peer->is_gone(); });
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
      default: return command.edit(*session_);
    }
    next_step_ = Clock::now();
  }

  void obey_on_board(const Command& command) {
    Device& board = session_->device();
    if (command.verb == Verb::learn || command.verb == Verb::set) {
      const Lease lease(*session_);
      return command.edit(*session_);
    }
    if (command.verb == Verb::pace) {
      if (const auto held = board.status().loaded; held && held->period) board.start(Period(command.value));
      period_ = Period(command.value);
      return;
    }
    const Lease lease(*session_);  // which tells the step
    command.verb == Verb::run ? board.start(period_) : board.stop();
    steps_left_ = command.verb == Verb::step ? command.value : 0;
  }

  void step_board() {
    const Lease lease(*session_);
    next_step_ = Clock::now();
    try {
      session_->stream(plan_slice(steps_left_), {}, [&](Recordings& recordings) {
        after_slice(recordings);
        return false;
      });
    } catch (const InputError& error) {
      spdlog::warn("{}", error.what());  // another host has started the board
      steps_left_ = 0;
    }
    sampler_->record_spikes(false);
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
    slice_start_ = session_->steps_done();
    const auto steps_in = [](Seconds time, double rate) {
      return static_cast<uint64_t>(std::clamp(time.count() * rate, 1.0, 1e9));
    };
    most = std::min(most, steps_in(slice_time, rate_));
    if (viewers_.empty()) {
      sampler_->record_spikes(false);
      return most;
    }
    const double pace = period_.count() == 0 ? rate_ : std::min(rate_, 1 / Seconds(period_).count());
    const uint64_t until_frame =
        std::min({steps_left_, pause_at_ - slice_start_, steps_in(next_frame_ - slice_began_, pace)});
    const uint64_t burst = sampler_->burst_steps();
    if (until_frame > 2 * burst) {
      sampler_->record_spikes(false);
      return std::min(most, until_frame - burst);
    }
    sampler_->record_spikes(true);
    return std::min(most, until_frame + burst / 8);
  }

  // A page that has not taken its last frame gets none.
  void publish(TimeLimits limits, bool is_at_leisure) {
    const Clock::time_point began = Clock::now();
    std::vector<std::pair<Peer*, std::shared_ptr<const Frame>>> frames;
    for (Viewer& viewer : viewers_) {
      if (viewer.revision == revision_ || !viewer.peer->is_ready()) continue;
      viewer.revision = revision_;
      const bool can_sample = sampler_ && viewer.generation == status_.generation;
      frames.emplace_back(viewer.peer.get(),
                          can_sample
                              ? sampler_->sample(viewer.view, is_at_leisure ? most_cells : budget_.columns())
                              : nullptr);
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
  Session* session_ = nullptr;
  std::optional<Sampler> sampler_;
  Status status_;
  uint64_t revision_ = 0;  // rises whenever a page may be out of date
  FrameBudget budget_;
  Clock::time_point last_frame_;
  Clock::time_point next_frame_;

  Period period_;
  uint64_t steps_left_;  // until it pauses
  uint64_t pause_at_ = endless;
  Clock::time_point next_step_ = Clock::now();
  double rate_ = 100;  // steps a second, in the last slice
  Clock::time_point slice_began_;
  uint64_t slice_start_ = 0;
};

Inspector::Inspector(const Settings& settings) : stage_(std::make_unique<Stage>(settings)) {}
Inspector::~Inspector() = default;

std::string Inspector::address() const { return stage_->address(); }
void Inspector::show(Session& session, const std::string& title) { stage_->show(session, title); }
uint64_t Inspector::before_slice() { return stage_->before_slice(); }
void Inspector::after_slice(Recordings& recordings) { stage_->after_slice(recordings); }
void Inspector::pause_after(uint64_t steps) { stage_->pause_after(steps); }
bool Inspector::observe() { return stage_->observe(); }
void Inspector::bide() { stage_->bide(); }
void Inspector::finish() { stage_->finish(); }

}  // namespace ranvier::inspector
