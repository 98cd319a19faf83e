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

using Words = std::vector<float>;  // also holds ints, by their bits
using Table = std::shared_ptr<const float>;

// One launch of a kernel. Buffer arguments are addresses on the processor, which the host may not read.
struct Call {
  const ranvier_module* module;
  const ranvier_entry* entry;
  ranvier_geometry geometry;
  std::vector<ranvier_value> arguments;
};

// Calls that are repeated `times` times, or until a round leaves 0 in the int at `gate`.
struct Loop {
  std::vector<Call> calls;
  std::uint32_t times = 1;
  const float* gate = nullptr;
};

// The loops of one step, prepared once and replayed for every step.
class CommandGraph {
 public:
  virtual ~CommandGraph() = default;

  // Returns when the probes' rows are filled.
  virtual void run(std::uint64_t steps, std::span<const Transfer> feeds,
                   std::span<const Transfer> probes) = 0;
};

// A processor must outlive its command graphs. Failures are DeviceErrors.
class Processor {
 public:
  virtual ~Processor() = default;

  [[nodiscard]] virtual bool is_gpu() const = 0;

  // Arrays and constants last as long as the processor. New words are 0.
  virtual float* allocate(std::uint64_t words) = 0;
  virtual const float* upload_constant(const Table& table, std::uint64_t words) = 0;

  virtual void put(float* to, std::span<const float> from) = 0;
  virtual void get(std::span<float> to, const float* from) = 0;
  virtual void clear(float* first, std::uint64_t words) = 0;

  // Must come before a command graph calls into the module. A module that does not compile is an InputError.
  virtual void load(const ranvier_module& module) = 0;
  virtual std::unique_ptr<CommandGraph> prepare(std::vector<Loop> loops) = 0;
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
