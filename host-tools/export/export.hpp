// Writes a network as plain C, for `ranvier export` and for the Python package.
#pragma once

#include <ranvier/session.hpp>

#include "targets/c/export.hpp"

namespace ranvier::c_export {

struct Request {
  std::string name;
  std::filesystem::path folder;
  std::string origin = "the network";  // what messages call it
  bool packs_spikes = false;
  bool overwrites = false;  // files of these names that no export wrote
  std::uint64_t self_test_steps = 0;
  // Gives the self-test's rows, and may schedule events in the session that records it.
  std::function<Inputs(Session&)> self_test_inputs = {};
};

struct Report {
  std::filesystem::path header;
  std::filesystem::path source;
  kernels::c::Sizes sizes;
  // The member of the struct that holds each input and each probe.
  std::map<std::string, std::string> inputs;
  std::map<std::string, std::string> outputs;
  std::string summary;
};

// The C starts from the checkpoint that the image carries. If anything is refused, no file has changed.
Report export_network(const Image& image, const Request& request);

}  // namespace ranvier::c_export
