// `ranvier.export`, whose Python half is ranvier/exporting.py.
#include "export/export.hpp"

#include <nanobind/stl/tuple.h>

#include "python/runs.hpp"

namespace ranvier::python {

void bind_export(nb::module_& module) {
  module.def(
      "export",
      [](const Image& image, const std::string& name, const std::filesystem::path& folder, bool packed,
         bool overwrite, std::uint64_t self_test, const nb::dict& given) {
        const Inputs inputs = to_inputs(image, given);
        const nb::gil_scoped_release unlocked;
        if (self_test != 0) require_all_emitted(image, image.steps_done(), self_test, inputs);
        const c_export::Report report =
            c_export::export_network(image, {name, folder, "the network", packed, overwrite, self_test,
                                             [&](Session&) { return Inputs(inputs); }});
        const kernels::c::Sizes& sizes = report.sizes;
        return std::tuple(
            report.source, report.header,
            std::tuple(sizes.tables, sizes.code, sizes.self_test, sizes.state, sizes.inputs, sizes.outputs),
            report.inputs, report.outputs, report.summary);
      },
      "image"_a, "name"_a, "folder"_a, "packed"_a, "overwrite"_a, "self_test"_a, "inputs"_a);
}

}  // namespace ranvier::python
