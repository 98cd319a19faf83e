#include "plot/probe_files.hpp"

#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "image/symbols.hpp"
#include "support/numbers.hpp"

namespace ranvier::plot {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;
using std::uint64_t;

constexpr std::chrono::seconds publication_period{2};
constexpr double most_reserved_bytes = 64 << 20;
constexpr std::size_t most_checkpoints = 256;  // that an index remembers

bool is_present(const fs::path& file) {
  std::error_code absent;
  return fs::exists(file, absent);
}

RunIndex read_earlier_index(const fs::path& folder, bool is_resumed) {
  const fs::path file = folder / probe_index_name;
  if (!is_present(file)) return {};
  try {
    return parse_index(file, peek_file(file));
  } catch (const InputError&) {
    if (is_resumed) refuse_to_extend(file, "it is damaged");
    return {};
  }
}

// Every probe keeps a file open.
void allow_all_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

void check_room(const fs::path& folder, const Image& image, const std::vector<Probe>& probes,
                uint64_t steps_done, uint64_t steps) {
  constexpr double most_gib = 1024;
  constexpr double gib = 1 << 30;
  double total = 0;
  std::pair<double, std::string> largest;
  for (const Probe& probe : probes) {
    const uint64_t records = records_due(probe, steps_done, steps);
    if (probe.form != Probe::Form::array || records == 0) continue;
    const Symbol symbol = resolve(image, probe.target);
    const uint64_t each = element_count(shape_of_rows(symbol, checked_rows(symbol, probe.rows)));
    const double size =
        static_cast<double>(records) * static_cast<double>(each * (symbol.is_binary ? 1 : 4)) / gib;
    total += size;
    if (size > largest.first) largest = {size, probe.name};
  }
  if (total > most_gib) {
    refuse(
        "{} steps would record {:.0f} GiB, {:.0f} of them for the probe {}, and the limit is {}; give it "
        "'every', "
        "'rows', 'stop' or a list format",
        steps, total, largest.first, quote(largest.second), most_gib);
  }
  std::error_code unknown;  // and then the space is as large as can be
  fs::path existing = fs::absolute(folder, unknown);
  while (!fs::exists(existing, unknown) && existing.has_relative_path()) existing = existing.parent_path();
  if (const double free = static_cast<double>(fs::space(existing, unknown).available) / gib; total > free) {
    spdlog::warn("{}: {} steps will record {:.3g} GiB, and the disk has {:.3g} free", folder.string(), steps,
                 total, free);
  }
}

ProbeFiles::NewFolder::~NewFolder() {
  std::error_code is_used;
  if (!path.empty()) fs::remove(path, is_used);
}

ProbeFiles::ProbeFiles(fs::path folder, const Image& image, const std::vector<Probe>& probes,
                       uint64_t steps_done, std::optional<uint64_t> resumed)
    : ProbeFiles(
          std::move(folder), [&](const Probe& probe) { return describe(image, probe.target); }, probes,
          steps_done, resumed) {}

ProbeFiles::ProbeFiles(fs::path folder, const std::function<Member(const Probe&)>& describe_target,
                       const std::vector<Probe>& probes, uint64_t steps_done, std::optional<uint64_t> resumed)
    : folder_(std::move(folder)),
      first_step_(steps_done),
      next_publication_(Clock::now() + publication_period) {
  std::error_code absent;
  if (!fs::exists(fs::symlink_status(folder_, absent))) new_folder_.path = folder_;
  make_folder(folder_);
  require_replaceable(folder_ / probe_index_name);
  has_earlier_results_ = is_present(folder_ / probe_index_name);
  earlier_ = read_earlier_index(folder_, resumed.has_value());

  std::map<std::string, const Recorded*> kept;
  for (const Recorded& earlier : earlier_.probes) {
    if (resumed && earlier.records_until(steps_done) != 0 && is_present(earlier.file))
      kept[earlier.name] = &earlier;
  }
  is_extending_ = !kept.empty() && is_continued_by(*resumed);
  if (!is_extending_) kept.clear();

  allow_all_open_files();
  for (const Probe& probe : probes) {
    RecordFile& file = files_.emplace_back(folder_, describe_target(probe), probe, steps_done);
    has_earlier_results_ |= is_present(file.recorded().file);
    const auto earlier = kept.extract(probe.name);
    if (earlier.empty()) {
      const PendingFile trial(file.recorded().file);
    } else {
      file.reopen(*earlier.mapped(), steps_done);
    }
  }
  if (!kept.empty()) refuse_to_extend(kept.begin()->second->file, "the network no longer has its probe");
  if (is_extending_) {
    checkpoints_ = earlier_.checkpoints.value_or(RunIndex::Checkpoints{});
    checkpoints_.erase(checkpoints_.upper_bound(steps_done), checkpoints_.end());
    checkpoints_[steps_done] = resumed;
  }
}

// Records that no checkpoint was saved with are the results of a finished job, and are replaced like any
// others.
bool ProbeFiles::is_continued_by(uint64_t resumed) const {
  if (!earlier_.checkpoints) {
    // The first release named no checkpoints, but a run that it ended saved after its last records.
    const auto ends_by_then = [&](const Recorded& of) { return of.records_until(first_step_) == of.records; };
    const auto reaches_it = [&](const Recorded& of) {
      return of.records != 0 && of.next_step() > first_step_;
    };
    return std::ranges::all_of(earlier_.probes, ends_by_then) &&
           std::ranges::any_of(earlier_.probes, reaches_it);
  }
  const RunIndex::Checkpoints& known = *earlier_.checkpoints;
  if (const auto found = known.find(first_step_);
      found != known.end() && found->second.value_or(resumed) == resumed)
    return true;
  if (std::ranges::none_of(known, [](const auto& entry) { return entry.second.has_value(); })) return false;
  refuse_to_extend(folder_,
                   fmt::format("its run did not save this checkpoint, of step {}; its last was of step {}",
                               first_step_, known.rbegin()->first));
}

void ProbeFiles::start() {
  for (RecordFile& file : files_) {
    if (!file.is_open()) file.create();
  }
  next_publication_ = Clock::now() + publication_period;
  if (!is_extending_) return;
  // The index goes first, so that it never lists records that are gone.
  publish();
  flush(true);
}

uint64_t ProbeFiles::make_room(uint64_t steps_done, uint64_t steps) {
  if (steps == 0) return 0;
  if (!index_room_) {
    constexpr uint64_t growth_of_each = 64;
    index_room_.emplace(folder_ / probe_index_name,
                        index_text().size() + growth_of_each * (files_.size() + 2));
  }
  if (steps_done < room_until_ && std::ranges::none_of(files_, &RecordFile::is_short_of_room))
    return room_until_ - steps_done;

  const auto total = [&] {
    double bytes = 0;
    for (const RecordFile& file : files_) bytes += file.bytes_for(steps_done, steps);
    return bytes;
  };
  // The room for a list is judged by its steps so far, so the first reservations cover few steps.
  steps = std::min(steps, 4 * (steps_done - first_step_) + 16);
  while (steps > 1 && total() > most_reserved_bytes) steps /= 2;
  for (;; steps /= 2) {
    try {
      for (RecordFile& file : files_) file.reserve(static_cast<uint64_t>(file.bytes_for(steps_done, steps)));
      room_until_ = steps_done + steps;
      return steps;
    } catch (const InputError&) {
      if (steps == 1) throw;
      write_each([](RecordFile& file) { file.write_buffer(); });
      for (RecordFile& file : files_) file.trim();
    }
  }
}

// If a write fails, every file is cut back to the last step that all of them have whole.
template <class Write>
void ProbeFiles::write_each(Write write) {
  std::exception_ptr failure;
  const auto try_each = [&](auto action) {
    for (RecordFile& file : files_) {
      try {
        action(file);
      } catch (const InputError&) {
        if (!failure) failure = std::current_exception();
      }
    }
  };
  try_each(write);
  if (!failure) return;
  try_each([](RecordFile& file) { file.write_buffer(); });
  uint64_t last = UINT64_MAX;
  for (const RecordFile& file : files_) {
    if (file.has_failed()) last = std::min(last, file.recorded().next_step() - 1);
  }
  for (RecordFile& file : files_) file.cut_after(last);
  std::rethrow_exception(failure);
}

void ProbeFiles::append(const Recordings& recordings) {
  write_each([&](RecordFile& file) { file.append(recordings.at(file.probe().name)); });
  if (Clock::now() < next_publication_) return;
  flush(false);
  would_replace_results() ? publish_aside() : publish();
}

void ProbeFiles::note_checkpoint(uint64_t step, std::optional<uint64_t> id) {
  checkpoints_[step] = id;
  if (checkpoints_.size() > most_checkpoints) checkpoints_.erase(checkpoints_.begin());
}

// Settled files hold no spare room, and if a checkpoint relies on them they are on the disk.
void ProbeFiles::flush(bool is_settled) {
  write_each([](RecordFile& file) { file.write_buffer(); });
  if (is_settled) room_until_ = 0;
  for (RecordFile& file : files_) {
    file.flush();
    if (is_settled) file.trim();
    if (is_settled && !checkpoints_.empty()) file.sync();
  }
}

std::string ProbeFiles::index_text() const {
  using Json = nlohmann::ordered_json;
  Json index{{"format", 1}, {"probes", Json::array()}, {"checkpoints", Json::array()}};
  for (const RecordFile& file : files_) {
    const Recorded& recorded = file.recorded();
    const std::optional<RowRange>& rows = file.probe().rows;
    index["probes"].push_back({{"name", recorded.name},
                               {"target", recorded.target},
                               {"kind", kind_names[static_cast<int>(recorded.kind)]},
                               {"format", form_names[static_cast<int>(recorded.form)]},
                               {"shape", file.member().shape},
                               {"rows", rows ? Json{rows->first, rows->first + rows->count} : Json()},
                               {"first_step", recorded.first_step},
                               {"every", recorded.every},
                               {"records", recorded.records}});
  }
  for (const auto& [step, id] : checkpoints_)
    index["checkpoints"].push_back({{"step", step}, {"id", id ? Json(fmt::format("{:016x}", *id)) : Json()}});
  return index.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

PendingFile ProbeFiles::write_index(const fs::path& folder) {
  index_room_.reset();
  PendingFile index(folder / probe_index_name);
  index.append(index_text());
  if (!checkpoints_.empty()) index.sync();
  index.close();
  next_publication_ = Clock::now() + publication_period;
  return index;
}

void ProbeFiles::publish() {
  PendingFile index = write_index(folder_);
  for (RecordFile& file : files_) file.commit();
  index.commit();
  if (std::exchange(is_committed_, true)) return;
  remove_former_files();
  if (aside_.empty()) return;
  std::error_code gone;
  for (const RecordFile& file : files_) fs::remove(aside_ / file.recorded().file.filename(), gone);
  fs::remove(aside_ / probe_index_name, gone);
  fs::remove(std::exchange(aside_, {}), gone);
}

void ProbeFiles::publish_aside() {
  if (aside_.empty()) {
    index_room_.reset();
    aside_ = unused_name(folder_ / "unfinished");
    make_folder(aside_);
    for (RecordFile& file : files_) file.show_in(aside_);
  }
  write_index(aside_).commit();
}

void ProbeFiles::settle(void (ProbeFiles::*publish_somewhere)()) {
  std::exception_ptr failure;
  try {
    write_each([](RecordFile& file) { file.write_buffer(); });
  } catch (const InputError&) {
    failure = std::current_exception();  // the complete records are kept even so
  }
  flush(true);
  (this->*publish_somewhere)();
  if (failure) std::rethrow_exception(failure);
}

void ProbeFiles::commit() { settle(&ProbeFiles::publish); }
void ProbeFiles::commit_aside() { settle(&ProbeFiles::publish_aside); }

// A file that the user has since replaced or write-protected, or that this command has read, stays.
void ProbeFiles::remove_former_files() {
  std::set<std::string> names;
  for (const RecordFile& file : files_) names.insert(file.probe().name);
  for (const Recorded& former : earlier_.probes) {
    if (names.contains(former.name)) continue;
    for (const fs::path& file : {former.file, folder_ / (former.name + ".png")}) {
      try {
        require_replaceable(file);
        std::error_code gone;
        if (file != former.file || is_record_file(file)) fs::remove(file, gone);
      } catch (const InputError& error) {
        spdlog::debug("{}", error.what());
      }
    }
  }
}

uint64_t ProbeFiles::last_earlier_step() const {
  uint64_t last = 0;
  for (const Recorded& earlier : earlier_.probes) {
    if (earlier.records != 0) last = std::max(last, earlier.next_step() - earlier.every);
  }
  return last;
}

bool ProbeFiles::has_records() const {
  return std::ranges::any_of(files_, [](const RecordFile& file) { return file.recorded().records != 0; });
}

bool ProbeFiles::would_replace_records_of(uint64_t checkpoint_step) const {
  return would_replace_results() &&
         (!earlier_.checkpoints || earlier_.checkpoints->contains(checkpoint_step));
}

bool ProbeFiles::writes(const fs::path& file) const {
  const auto resolved = [](const fs::path& name) {
    return fs::weakly_canonical(fs::absolute(link_target(name)));
  };
  const fs::path wanted = resolved(file);
  return wanted == resolved(folder_ / probe_index_name) ||
         std::ranges::any_of(files_,
                             [&](const RecordFile& own) { return wanted == resolved(own.recorded().file); });
}

void record(Session& session, uint64_t steps, const Inputs& inputs, const fs::path& folder,
            const std::function<bool(Recordings&)>& receive, const std::function<uint64_t()>& limit) {
  const std::vector<Probe> probes = session.probes();
  const uint64_t first = session.steps_done();
  check_room(folder, session.image(), probes, first, steps);
  ProbeFiles files(folder, session.image(), probes, first);
  files.start();
  const auto write = [&](Recordings& slice) {
    files.append(slice);
    return receive(slice);
  };
  const auto make_room = [&] {
    const uint64_t room = files.make_room(session.steps_done(), first + steps - session.steps_done());
    return std::min(room, limit());
  };
  try {
    session.stream(steps, inputs, write, make_room);
  } catch (const std::exception&) {
    try {
      if (files.has_records()) files.commit();
    } catch (const InputError& later) {
      spdlog::warn("{}", later.what());
    }
    throw;
  }
  files.commit();
}

}  // namespace ranvier::plot
