#include "cli/probe_files.hpp"

#include <sys/resource.h>

#include "support/text.hpp"

namespace ranvier::cli {
namespace {

// Every probe keeps a file open.
void allow_all_open_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

}  // namespace

ProbeFiles::ProbeFiles(const std::filesystem::path& folder, const Session& session,
                       const std::vector<Probe>& probes) {
  std::error_code failed;
  std::filesystem::create_directories(folder, failed);
  if (failed) refuse("{}: the output folder cannot be made: {}", folder.string(), failed.message());
  allow_all_open_files();
  for (const Probe& probe : probes) {
    const Member member = session.describe(probe.target);
    using Type = NpyWriter::Type;
    const Type type = probe.as_events ? Type::int64 : member.is_binary ? Type::uint8 : Type::int32;
    const Extents row = probe.as_events ? Extents{member.is_binary ? 2U : 3U} : member.shape;
    files_.push_back({probe, member.is_binary, {folder / (probe.name + ".npy"), type, row}});
  }
}

void ProbeFiles::append(const Recordings& recordings) {
  for (File& file : files_) {
    const Recording& recording = recordings.at(file.probe.name);
    const auto& [shape, values] = recording.data;
    const auto write = [&](const auto& numbers) {
      file.writer.append(recording.data.shape[0], std::as_bytes(std::span(numbers)));
    };
    if (file.probe.as_events) {
      std::vector<std::int64_t> events(values.begin(), values.end());
      for (std::size_t i = 0; i < events.size(); i += shape[1]) {
        events[i] = static_cast<std::int64_t>(recording.first_step + events[i] * file.probe.every);
      }
      write(events);
    } else if (file.is_binary) {
      write(std::vector<std::uint8_t>(values.begin(), values.end()));
    } else {
      write(values);
    }
  }
}

void ProbeFiles::commit() {
  for (File& file : files_) file.writer.finish();
  for (File& file : files_) file.writer.commit();
}

}  // namespace ranvier::cli
