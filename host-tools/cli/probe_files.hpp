// A run's folder: one .npy file for each probe, written as the records arrive.
#pragma once

#include <ranvier/session.hpp>

#include "support/npy.hpp"

namespace ranvier::cli {

class ProbeFiles {
 public:
  ProbeFiles(const std::filesystem::path& folder, const Session& session, const std::vector<Probe>& probes);

  void append(const Recordings& recordings);
  // Until this is called, the folder's earlier files are as they were.
  void commit();

 private:
  struct File {
    Probe probe;
    bool is_binary;
    NpyWriter writer;
  };

  std::vector<File> files_;
};

}  // namespace ranvier::cli
