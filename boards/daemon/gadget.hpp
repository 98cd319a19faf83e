// The board as a USB device: one FunctionFS interface with a bulk endpoint each way.
#pragma once

#include <filesystem>
#include <memory>

#include "daemon/descriptor.hpp"
#include "remote/transport.hpp"

namespace ranvier::board {

class Gadget {
 public:
  // Describes the interface to a mounted FunctionFS. It can be bound to a controller once this returns.
  explicit Gadget(const std::filesystem::path& mount);

  // The transport's calls wait while there is no host. An unplug or a reset ends it, and a new transport then
  // works.
  [[nodiscard]] std::unique_ptr<remote::Transport> link() const;
  // Stalls every control request to the interface, which would otherwise wait for its host's time-out.
  [[noreturn]] void refuse_requests() const;

 private:
  Descriptor control_;  // the interface lasts while this is open
  Descriptor from_host_;
  Descriptor to_host_;
};

}  // namespace ranvier::board
