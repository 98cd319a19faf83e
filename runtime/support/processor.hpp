// What runs operators' kernels and holds their arrays: the host's CPU, or a GPU behind a library in
// factories/. Those libraries come with the runtime, so this is not a public interface.
#pragma once

#include <ranvier/abi/operator.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "support/transfer.hpp"

namespace ranvier::operators {

using Words = std::vector<float>;  // of either type
using Table = std::shared_ptr<const float>;

// Its buffers are addresses on the processor, which the host may not follow.
struct Call {
  const ranvier_module* module;
  const ranvier_entry* entry;
  ranvier_geometry geometry;
  std::vector<ranvier_value> arguments;
};

// Calls that run so many times, or until a round of them leaves the int at the gate 0.
struct Passage {
  std::vector<Call> calls;
  std::uint32_t times = 1;
  const float* gate = nullptr;
};

// The passages of a step.
class Routine {
 public:
  virtual ~Routine() = default;

  // Returns when the taps' rows are filled.
  virtual void run(std::uint64_t steps, std::span<const Transfer> feeds, std::span<const Transfer> taps) = 0;
};

// It outlives its routines. Failures are DeviceErrors.
class Processor {
 public:
  virtual ~Processor() = default;

  [[nodiscard]] virtual bool is_gpu() const = 0;

  // These last as long as the processor. New words are 0.
  virtual float* allocate(std::uint64_t words) = 0;
  virtual const float* share(const Table& table, std::uint64_t words) = 0;

  virtual void put(float* to, std::span<const float> from) = 0;
  virtual void get(std::span<float> to, const float* from) = 0;
  virtual void clear(float* first, std::uint64_t words) = 0;

  // Before a routine calls into it. A module that does not compile is an InputError.
  virtual void load(const ranvier_module& module) = 0;
  virtual std::unique_ptr<Routine> prepare(std::vector<Passage> passages) = 0;
};

constexpr std::uint32_t factory_version = 1;

// `ranvier_shared_modules`, of factories/cpu.so.
struct SharedModules {
  std::uint32_t version;
  std::uint32_t size;
  const ranvier_module* primitives;
  const ranvier_module* algebra;  // has no source: each processor has libraries for it
};

// `ranvier_processor_entry`, of the library that is named after a driver.
struct ProcessorEntry {
  std::uint32_t version;
  std::uint32_t size;
  Processor* (*open)(const std::string& address, const SharedModules& shared);
};

}  // namespace ranvier::operators
