// A run's folder: one .npy file for each probe, written as the records arrive, and an index of them.
#pragma once

#include <ranvier/session.hpp>

#include "support/npy.hpp"

namespace ranvier::plot {

constexpr const char* probe_index_name = "probes.json";

// A list whose entries begin with their step, in place of their record.
std::vector<std::int64_t> list_with_steps(const Recording& recording, const Probe& probe);

// Refuses a run whose arrays would be past the limit, and warns if they would fill the folder's disk.
void check_room(const std::filesystem::path& folder, const Image& image, const std::vector<Probe>& probes,
                std::uint64_t steps_done, std::uint64_t steps);

class ProbeFiles {
 public:
  ProbeFiles(const std::filesystem::path& folder, const Image& image, const std::vector<Probe>& probes);

  void append(const Recordings& recordings);
  // Until this is called, the folder's earlier files are as they were.
  void commit();

 private:
  struct File {
    Probe probe;
    Member member;
    NpyWriter writer;
    std::uint64_t first_step = 0;
    std::uint64_t records = 0;
  };

  std::vector<File> files_;
  PendingFile index_;
};

}  // namespace ranvier::plot
