// The inspector of a session or a batch that Python holds. During a call that steps, that call serves the
// page. Between calls a thread does, and takes the steps that the page asks for.
#pragma once

#include <thread>

#include "python/playback.hpp"
#include "python/turns.hpp"

namespace ranvier::python {

class Watch {
 public:
  struct Options {
    std::uint16_t port;
    std::optional<Period> period;  // by default 1 ms for the page's steps, and full speed for Python's
    bool loops;
    bool observes;
    inspector::Caption caption;
  };

  // [in turn]
  Watch(Turns& turns, inspector::Subject subject, const std::vector<Inputs>& inputs, const Options& options);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  // [not in turn, and without the GIL]
  ~Watch();

  [[nodiscard]] std::string address() const { return inspector_.address(); }

  // [in turn] These four frame a call and its slices. A page may hold the call up, and `go_on` is asked
  // meanwhile.
  void begin_call(std::uint64_t steps, std::span<const Inputs> inputs, std::function<bool()> go_on);
  std::uint64_t before_slice() { return is_lost_ ? UINT64_MAX : inspector_.before_slice(); }
  void after_slice(std::span<Recordings> slice);
  void end_call();

 private:
  void serve();
  void take_steps(std::uint64_t steps);

  Turns& turns_;
  inspector::Subject subject_;
  Playback playback_;
  bool observes_;
  bool is_lost_ = false;
  std::uint64_t seen_uses_ = 0;
  std::function<bool()> go_on_;
  inspector::Inspector inspector_;
  std::jthread thread_;
};

}  // namespace ranvier::python
