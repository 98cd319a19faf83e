// A run's folder: one .npy file for each probe, written as the records arrive, and an index of them.
#pragma once

#include <chrono>
#include <list>

#include "plot/record_file.hpp"

namespace ranvier::plot {

// Refuses a run whose arrays would be past the limit, and warns if they would fill the folder's disk.
void check_room(const std::filesystem::path& folder, const Image& image, const std::vector<Probe>& probes,
                std::uint64_t steps_done, std::uint64_t steps);

// New records are hidden at first. Every few seconds they become loadable, so that a kill loses little. Until
// `commit`, that replaces no earlier results: if the folder has any, the new ones appear in a folder below
// it.
class ProbeFiles {
 public:
  // Makes the folder, and changes nothing that is in it. `resumed` is the `checkpoint_id` of the state after
  // `steps_done`. If the folder's records led to that state, they are extended.
  ProbeFiles(std::filesystem::path folder, const Image& image, const std::vector<Probe>& probes,
             std::uint64_t steps_done = 0, std::optional<std::uint64_t> resumed = {});
  // Needs no image, since `describe_target` tells what each probe records.
  ProbeFiles(std::filesystem::path folder, const std::function<Member(const Probe&)>& describe_target,
             const std::vector<Probe>& probes, std::uint64_t steps_done = 0,
             std::optional<std::uint64_t> resumed = {});

  // Comes before any step or record. Drops what an extended run had recorded after its checkpoint.
  void start();
  // Reserves the disk for some of these steps, and says for how many. Throws if not even one fits, so a run
  // whose disk fills ends with the records of all its steps.
  std::uint64_t make_room(std::uint64_t steps_done, std::uint64_t steps);
  // If this throws, the whole records so far can still be committed.
  void append(const Recordings& recordings);
  // Lets a resume from this checkpoint extend the records. Without an id, any checkpoint of that step will
  // do.
  void note_checkpoint(std::uint64_t step, std::optional<std::uint64_t> id);

  // Replaces the folder's earlier results. More records may follow.
  void commit();
  // As `commit`, but into the subfolder, which leaves the earlier results.
  void commit_aside();

  // Where the records are.
  [[nodiscard]] const std::filesystem::path& place() const { return aside_.empty() ? folder_ : aside_; }
  [[nodiscard]] bool is_extending() const { return is_extending_; }
  [[nodiscard]] std::uint64_t last_earlier_step() const;
  [[nodiscard]] bool has_records() const;
  [[nodiscard]] bool would_replace_results() const { return has_earlier_results_ && !is_committed_; }
  [[nodiscard]] bool would_replace_records_of(std::uint64_t checkpoint_step) const;
  [[nodiscard]] bool writes(const std::filesystem::path& file) const;

 private:
  // Removes a folder that was made for nothing.
  struct NewFolder {
    ~NewFolder();
    std::filesystem::path path;
  };

  [[nodiscard]] bool is_continued_by(std::uint64_t resumed) const;
  template <class Write>
  void write_each(Write write);
  void flush(bool is_settled);
  [[nodiscard]] std::string index_text() const;
  PendingFile write_index(const std::filesystem::path& folder);
  void publish();
  void publish_aside();
  void settle(void (ProbeFiles::*publish_somewhere)());
  void remove_former_files();

  std::filesystem::path folder_;
  NewFolder new_folder_;
  std::filesystem::path aside_;
  std::uint64_t first_step_;  // the run starts after it
  RunIndex earlier_;
  std::list<RecordFile> files_;
  RunIndex::Checkpoints checkpoints_;
  std::optional<ReservedSpace> index_room_;
  std::uint64_t room_until_ = 0;
  std::chrono::steady_clock::time_point next_publication_;
  bool has_earlier_results_ = false;
  bool is_extending_ = false;
  bool is_committed_ = false;
};

// Records the session's probes in a folder. The callbacks are those of Session::stream. If a step or a write
// fails, the whole records so far are kept.
void record(Session& session, std::uint64_t steps, const Inputs& inputs, const std::filesystem::path& folder,
            const std::function<bool(Recordings&)>& receive, const std::function<std::uint64_t()>& limit);

}  // namespace ranvier::plot
