// Shows a session or a batch in a browser. It works between slices, on the thread that holds the session, and
// never waits for a page.
#pragma once

#include "inspector/subject.hpp"

namespace ranvier::inspector {

struct Settings {
  std::uint16_t port = 0;  // 0 takes a free one
  Period period{0};        // of the steps that it paces
  bool is_paused = false;
  std::function<bool()> is_interrupted = [] { return false; };
  Period period_of_calls{0};   // of the steps between `begin_call` and `end_call`
  bool is_embeddable = false;  // another page, such as a notebook, may show it in a frame
};

struct Caption {
  std::string title;
  std::optional<double> dt = {};  // the step in ms, if it is known
};

struct InputEnds {
  std::map<std::string, std::uint64_t> last_steps;  // after which each input is silent
  bool can_loop = false;
};

class Inspector {
 public:
  explicit Inspector(const Settings& settings);
  ~Inspector();

  // The page's address, with the token.
  [[nodiscard]] std::string address() const;
  // The session or the batch must last until the next call, or `finish`.
  void show(Subject subject, const Caption& caption);

  // For a session that the caller steps: these two are the `limit` and the `receive` of Session::stream. The
  // first waits while the run is paused or early, and gives 0 once it is interrupted.
  std::uint64_t before_slice();
  void after_slice(std::span<Recordings> slice);
  void pause_after(std::uint64_t steps);

  void note_inputs(InputEnds ends);
  // Whether the caller should start its inputs again once all have ended.
  [[nodiscard]] bool loops() const;
  void set_loops(bool loops);

  // For a program that steps the session only now and then. Its calls lie between these two. They run unless
  // the page pauses them, and they end a run that the page had started.
  void begin_call(std::uint64_t steps);
  void end_call();
  // Serves the pages between calls, and never waits. Returns how many steps the page wants now; the caller
  // takes them with `after_slice` and then `detach`.
  std::uint64_t serve();
  // Leaves the session with only the user's probes.
  void detach();
  // The state may have changed, though no step was taken.
  void note_change();
  // Pauses, and tells the pages why.
  void report(const std::string& trouble);
  // The session can be read no longer. Only `serve` and `finish` may follow.
  void lose(const std::string& trouble);
  // Waits a moment, or until a page asks for something. It does not touch the session.
  void wait();

  // For an observer of a board: serves the pages, and never waits. Returns false if the board is lost, or has
  // loaded another image.
  bool observe();
  // Serves the pages for one second while the board is lost.
  void bide();

  // Sends the last frame.
  void finish();

 private:
  class Stage;
  std::unique_ptr<Stage> stage_;
};

}  // namespace ranvier::inspector
