// The emulator that runs a rank's shard. Its driver is loaded from the folder of mpi.so.
#pragma once

#include "support/shards.h"

#include <ranvier/abi/partial_writes.h>

#include <memory>

#include "mpi/error_sink.hpp"

namespace ranvier::mpi {

class Emulator {
 public:
  // If the driver lists several devices, such as GPUs, the ranks of a host take them round-robin.
  Emulator(const std::string& scheme, std::uint32_t threads, std::uint32_t rank_on_host, ErrorSink& errors);
  Emulator(const Emulator&) = delete;
  Emulator& operator=(const Emulator&) = delete;
  ~Emulator() { table_->close(device_); }

  template <class Function, class... Arguments>
  void call(Function ranvier_driver::* function, Arguments... arguments) const {
    errors_.check((table_->*function)(device_, arguments...));
  }
  template <class Function, class... Arguments>
  void call(Function ranvier_shards::* function, Arguments... arguments) const {
    errors_.check((shards_->*function)(device_, arguments...));
  }
  template <class Function, class... Arguments>
  void call(Function ranvier_partial_writes::* function, Arguments... arguments) const {
    errors_.check((partial_writes_->*function)(device_, arguments...));
  }

 private:
  ErrorSink& errors_;
  std::unique_ptr<void, int (*)(void*)> library_;
  const ranvier_driver* table_ = nullptr;
  const ranvier_shards* shards_ = nullptr;
  const ranvier_partial_writes* partial_writes_ = nullptr;
  ranvier_device* device_ = nullptr;
};

}  // namespace ranvier::mpi
