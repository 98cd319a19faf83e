// The kernel factory: chooses a processor, finds kernels by module and entry, and keeps generated tables.
#pragma once

#include "compiler/operator_plan.hpp"

namespace ranvier::operators {

class Factory {
 public:
  // Takes the processor of the device if home/factories has a library for its driver, and otherwise the CPU.
  Factory(const std::filesystem::path& home, const std::string& device);

  [[nodiscard]] Processor& processor() const { return *processor_; }

  // Refuses a module or an entry that does not exist, and arguments that do not suit it. The call's
  // buffer arguments are still the plan's handles.
  [[nodiscard]] Call find(const Plan& plan, const Launch& launch) const;

  // A generated table is cached by `key` for all sessions, and freed with its last user.
  static Table table(const std::string& key, std::uint32_t count, const std::function<void(float*)>& make);

 private:
  std::shared_ptr<const SharedModules> shared_;
  std::shared_ptr<const ProcessorEntry> library_;
  std::unique_ptr<Processor> processor_;
};

}  // namespace ranvier::operators
