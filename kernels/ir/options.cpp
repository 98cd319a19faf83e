#include "ir/options.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "support/text.hpp"

namespace ranvier::kernels {

Options Options::from_environment() {
  const char* given = std::getenv("RANVIER_DISABLE");
  std::string list = given != nullptr ? given : "";
  std::ranges::replace(list, ',', ' ');
  std::istringstream names(list);
  Options options;
  for (std::string name; names >> name;) {
    if (name != "all" && std::ranges::count(optimisations, name) == 0) {
      refuse("RANVIER_DISABLE names {}, which is no optimisation; it takes all, {}", quote(name),
             fmt::join(optimisations, ", "));
    }
    for (const std::string_view known : optimisations) {
      if (name == "all" || name == known) options.disabled.emplace(known);
    }
  }
  return options;
}

}  // namespace ranvier::kernels
