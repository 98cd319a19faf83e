// `ranvier.explain`, whose Python half is ranvier/explanation.py.
#include "explain/explain.hpp"

#include "python/bindings.hpp"

namespace ranvier::python {

void bind_explain(nb::module_& module) {
  module.def(
      "explain",
      [](const Image& image, const std::string& device, unsigned threads, const std::string& after,
         bool with_source, const std::vector<std::filesystem::path>& plugin_paths,
         const std::vector<std::filesystem::path>& driver_paths) {
        const explain::Explanation found = explain::explain(
            image, {device,
                    {.threads = threads, .plugin_paths = plugin_paths, .driver_paths = driver_paths},
                    after,
                    with_source});
        return std::pair(found.json, found.summary);
      },
      "image"_a, "device"_a, "threads"_a, "after"_a, "with_source"_a, "plugin_paths"_a, "driver_paths"_a,
      Unlocked());
}

}  // namespace ranvier::python
