// Says how a device would run an image: each connection's format and why, the stages and barriers, and the
// memory.
#pragma once

#include <ranvier/device.hpp>

namespace ranvier::explain {

struct Request {
  std::string device = "auto";
  DeviceOptions device_options = {};
  std::string after = {};  // a pass whose IR is wanted, or "all"
  bool with_source = false;
};

struct Explanation {
  std::string json;  // docs/guides/speed.md lists its keys. It includes the IR and the source, if asked for
  std::string summary;
  std::string ir;
  std::string source;
};

// Compiles nothing to machine code and runs nothing. It needs no GPU to explain "cuda".
Explanation explain(const Image& image, const Request& request);

}  // namespace ranvier::explain
