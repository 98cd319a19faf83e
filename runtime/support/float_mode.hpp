// The floating-point mode in which microcode has its defined results.
#pragma once

#include <cfenv>

namespace ranvier {

// Gives this thread the default mode for a while. A program may have chosen another rounding, and a library
// that was built with -ffast-math makes the whole process flush subnormals to zero.
class DefaultFloatMode {
 public:
  // Changing the mode takes as long as a small step, so it is left alone unless `is_needed`.
  explicit DefaultFloatMode(bool is_needed = true) : is_needed_(is_needed) {
    if (!is_needed_) return;
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() {
    if (is_needed_) std::fesetenv(&before_);
  }

 private:
  bool is_needed_;
  std::fenv_t before_{};
};

}  // namespace ranvier
