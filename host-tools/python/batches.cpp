// Batches. The Python side gives them their batch axis.
#include <ranvier/batch.hpp>

#include "python/runs.hpp"

namespace ranvier::python {
namespace {

struct OpenBatch : Steppable<Batch> {
  OpenBatch(Image loaded, Batch batch) : Steppable("batch", std::move(loaded), std::move(batch)) {}
};

void open_batch(OpenBatch* self, OpenDevice& from, const Image& image, std::size_t members,
                std::vector<std::uint64_t> seeds) {
  Batch batch = [&] {
    const nb::gil_scoped_release unlocked;
    return Batch(from.take().value(), image, members, std::move(seeds));
  }();
  new (self) OpenBatch(image, std::move(batch));
}

std::vector<Recorded> step_batch(OpenBatch& self, std::uint64_t steps, const std::vector<nb::dict>& given) {
  std::vector<Inputs> inputs;
  inputs.reserve(given.size());
  for (const nb::dict& own : given)
    inputs.push_back(
        at_place(fmt::format("member {}", inputs.size()), [&] { return to_inputs(self.image, own); }));
  std::vector<Recorded> all;
  const std::exception_ptr raised = self.use_alone([&](Batch& batch) {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      at_place(fmt::format("member {}", i),
               [&] { require_all_emitted(self.image, batch.steps_done(), steps, inputs[i]); });
    all.assign(batch.size(), {self.probes, {}});
    Call call(self, self.watch.get(), batch, steps, inputs);
    call.gather(all);
    return call.raised;
  });
  if (raised) std::rethrow_exception(raised);
  return all;
}

void write_batch(OpenBatch& self, std::optional<std::size_t> member, const std::string& name,
                 nb::handle given) {
  const Member kind = describe(self.image, name);
  if (kind.is_key) {
    const RealTensor doubles = at_place(name, [&] { return to_tensor<double>(given); });
    return self.use([&](Batch& batch) { batch.set_key(member, name, doubles); });
  }
  const Tensor values = at_place(name, [&] { return to_tensor(given, kind.is_real); });
  self.use([&](Batch& batch) { batch.set(member, name, values); });
}

}  // namespace

void bind_batch(nb::module_& module) {
  bind_steppable<OpenBatch>(module, "Batch")
      .def("__init__", &open_batch, "device"_a, "image"_a, "members"_a, "seeds"_a)
      .def("step", &step_batch)
      .def("read",
           [](OpenBatch& self, std::size_t member, const std::string& name) {
             return array_of(self.image, name,
                             self.use([&](Batch& batch) { return batch.member(member).get(name); }), false);
           })
      .def("write", &write_batch, "member"_a.none(), "name"_a, "values"_a.none())
      .def("shape", [](OpenBatch& self, const std::string& name) { return describe(self.image, name).shape; })
      .def("attach",
           [](OpenBatch& self, const std::string& name, const std::string& target, std::uint64_t every,
              const std::string& format) {
             self.change_probes(
                 [&](Batch& batch) { batch.attach({name, target, every, form_named(name, format)}); });
           })
      .def("detach",
           [](OpenBatch& self, const std::string& name) {
             self.change_probes([&](Batch& batch) { batch.detach(name); });
           })
      .def("restore",
           [](OpenBatch& self, const Checkpoint& checkpoint) {
             self.use_alone([&](Batch& batch) { batch.restore(checkpoint); });
           })
      .def("reset", [](OpenBatch& self) { self.use(std::mem_fn(&Batch::reset)); })
      .def("steps_done", [](OpenBatch& self) { return self.use(std::mem_fn(&Batch::steps_done)); });
}

}  // namespace ranvier::python
