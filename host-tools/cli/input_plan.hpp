// Supplies a run's input rows and events from the files of --input, and tracks the position in each file.
#pragma once

#include "checkpoint/run_position.hpp"
#include "cli/commands.hpp"
#include "cli/recorded_input.hpp"
#include "inspector/inspector.hpp"

namespace ranvier::cli {

class InputPlan {
 public:
  InputPlan() = default;
  // `resumed` is empty without a checkpoint. Logs the row at which each input starts, unless the run starts
  // at step 0.
  InputPlan(const Options& options, const std::string& origin, const Image& image, std::uint64_t steps_done,
            const RunPosition& resumed);

  // How many of `steps` one call of `rows` should cover, so that memory stays bounded.
  [[nodiscard]] std::uint64_t window(std::uint64_t steps) const;
  // The rows for the `steps` steps after `step`. A call must repeat the previous call, or continue where that
  // call ended.
  const Inputs& rows(std::uint64_t step, std::uint64_t steps);
  // Hands the lists of events over to the session. Call it once.
  void schedule(Session& session);
  [[nodiscard]] inspector::InputEnds ends() const;
  // A pass emits every input once. The next may begin when all have ended, in a step that keeps the inputs
  // and the resets as they were to each other. Only if the options say `may_loop`.
  [[nodiscard]] std::uint64_t steps_until_next_pass(std::uint64_t step) const;
  void begin_pass(Session& session);
  // --reset-every resets after the steps that leave this remainder.
  [[nodiscard]] std::uint64_t reset_phase() const { return position_.reset_phase; }
  // For a checkpoint of this step. After a finished run that has used every row, the next starts at row 0,
  // unless an input is a list of events, which has no end.
  [[nodiscard]] RunPosition position_after(std::uint64_t step, bool is_finished) const;

 private:
  // A file of rows, or a recording.
  struct Source {
    std::uint64_t every = 1;
    std::uint64_t size = 0;
    std::uint64_t rows = 0;
    std::uint64_t start_step = 0;
    Tensor whole = {};
    std::unique_ptr<RecordedInput> recording = {};
  };

  // The file of an input with format = "events".
  struct List {
    std::uint64_t every = 1;
    std::vector<InputEvent> events;
    std::uint64_t shift = 0;  // from the file's steps to the session's
    std::uint64_t last_step = 0;
  };

  void read_files(const Options& options, const std::string& origin, const Image& image);
  // Gives a list the steps of the session, and returns the step after which its own steps count.
  std::uint64_t place_list(const Options& options, const std::string& name, const std::string& file,
                           std::uint64_t steps_done, const RunPosition& resumed);

  std::map<std::string, Source> sources_;
  std::map<std::string, List> lists_;
  Inputs rows_;
  std::optional<std::uint64_t> rows_step_;  // the step after which `rows_` begins
  std::uint64_t windowed_size_ = 0;  // the values in one row of all inputs that come a window at a time
  RunPosition position_;
  std::uint64_t last_row_step_ = 0;
  bool may_loop_ = false;
  std::uint64_t pass_start_ = 0;  // the step after which this pass began
  std::uint64_t pass_unit_ = 1;   // a pass lasts a multiple of this
};

}  // namespace ranvier::cli
