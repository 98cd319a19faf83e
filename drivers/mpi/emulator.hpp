// The emulator that runs a rank's share, behind the driver that lies beside this one.
#pragma once

#include "support/shards.h"

#include <memory>

#include "mpi/voice.hpp"

namespace ranvier::mpi {

class Emulator {
 public:
  // The ranks of a host take its devices of that scheme in turn.
  Emulator(const std::string& scheme, std::uint32_t threads, std::uint32_t rank_on_host, Voice& voice);
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;
  ~Emulator() { table_->close(device_); }

  template <class Function, class... Arguments>
  void call(Function ranvier_driver::* function, Arguments... arguments) const {
    voice_.check((table_->*function)(device_, arguments...));
  }
  template <class Function, class... Arguments>
  void call(Function ranvier_shards::* function, Arguments... arguments) const {
    voice_.check((shards_->*function)(device_, arguments...));
  }

 private:
  Voice& voice_;
  std::unique_ptr<void, int (*)(void*)> library_;
  const ranvier_driver* table_ = nullptr;
  const ranvier_shards* shards_ = nullptr;
  ranvier_device* device_ = nullptr;
};

}  // namespace ranvier::mpi
