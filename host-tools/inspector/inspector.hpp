// Shows a session in a browser. It works on the session's own thread, between slices, and never waits for a
// page.
#pragma once

#include <ranvier/session.hpp>

namespace ranvier::inspector {

struct Settings {
  std::uint16_t port = 0;  // 0 takes a free one
  Period period{0};        // of the steps that it paces
  bool is_paused = false;
  std::function<bool()> is_interrupted = [] { return false; };
};

class Inspector {
 public:
  explicit Inspector(const Settings& settings);
  ~Inspector();

  // The page's address, with the token.
  [[nodiscard]] std::string address() const;
  // The session must last until the next call, or `finish`.
  void show(Session& session, const std::string& title);

  // For a session that the caller steps: these two are the `limit` and the `receive` of Session::stream. The
  // first waits while the run is paused or early, and gives 0 once it is interrupted.
  std::uint64_t before_slice();
  void after_slice(Recordings& recordings);
  void pause_after(std::uint64_t steps);

  // For an observer of a board: serves until it is interrupted, and then returns true, or until the board is
  // lost or loads another image.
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
