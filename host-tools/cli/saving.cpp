// Writes the checkpoint of --save, and protects an existing checkpoint of a later step.
#include "cli/saving.hpp"

#include <algorithm>
#include <utility>

#include "support/text.hpp"

namespace ranvier::cli {
namespace {

namespace fs = std::filesystem;
using std::uint64_t;

uint64_t step_to_reach(const Options& options) {
  std::error_code absent;
  if (options.overwrite || fs::equivalent(options.resume, options.save, absent)) return 0;
  return saved_step(options.save).value_or(0);
}

}  // namespace

void require_savable(const Options& options) {
  if (options.save.empty()) return;
  std::error_code absent;
  if (fs::equivalent(options.network, options.save, absent))
    refuse("{}: the checkpoint would overwrite its own network", options.save.string());
  const auto folder = [&](const fs::path& path) {
    return fs::absolute(path / "", absent).lexically_normal();
  };
  const bool is_in_new_folder = !options.out.empty() && !fs::exists(options.out, absent) &&
                                folder(options.save / "..") == folder(options.out);
  if (is_in_new_folder) return;
  const PendingFile trial(options.save,
                          Checkpoint::is_checkpoint(options.save) ? IfRead::replace : IfRead::refuse);
}

void require_savable(const Options& options, uint64_t step) {
  if (options.save.empty()) return;
  require_savable(options);
  if (const uint64_t earlier = step_to_reach(options); step < earlier) {
    refuse(
        "{}: it holds the state after step {}, and would be replaced by that after step {}; resume it, name "
        "another file, or replace it with --overwrite",
        options.save.string(), earlier, step);
  }
}

void save_state(const Options& options, const Checkpoint& checkpoint) {
  require_savable(options, checkpoint.steps_done());
  RunPosition position;
  if (!options.resume.empty()) {
    const Checkpoint resumed = Checkpoint::load(options.resume);
    position = position_of(resumed);
    position.edited_from = checkpoint_id(resumed);
  }
  save_checkpoint(checkpoint, position, options.save);
}

RunSaver::RunSaver(const Options& options, const Image& image, uint64_t last_step) : file_(options.save) {
  require_savable(options, last_step);
  protected_step_ = step_to_reach(options);
  bytes_ = estimate_checkpoint_bytes(image);
  // The estimate leaves out weights that were set and do not learn.
  std::error_code absent;
  if (const uint64_t resumed = fs::file_size(options.resume, absent); !absent)
    bytes_ = std::max(bytes_, resumed);
  reserve();
}

fs::path RunSaver::save(const Checkpoint& checkpoint, const RunPosition& position) {
  room_.reset();
  if (checkpoint.steps_done() < protected_step_) {
    if (aside_.empty()) aside_ = unused_name(file_.string() + ".unfinished");
    save_checkpoint(checkpoint, position, aside_);
    return aside_;
  }
  save_checkpoint(checkpoint, position, file_);
  std::error_code gone;
  if (!aside_.empty()) fs::remove(std::exchange(aside_, {}), gone);
  return file_;
}

}  // namespace ranvier::cli
