// The kernel factory: finds kernels by module and entry, and keeps generated tables.
#pragma once

#include "operators/plan.hpp"

namespace ranvier::operators {

class Factory {
 public:
  // Loads the primitives from home/factories.
  explicit Factory(const std::filesystem::path& home);

  // Refuses a module or an entry that does not exist, and arguments that do not suit it.
  [[nodiscard]] const ranvier_entry& find(const Plan& plan, const Launch& launch) const;

  // Shared by all sessions, and freed with its last user.
  static std::shared_ptr<const Words> table(const std::string& key, std::uint32_t count,
                                            const std::function<void(float*)>& make);

 private:
  std::shared_ptr<const ranvier_primitives> primitives_;
};

}  // namespace ranvier::operators
