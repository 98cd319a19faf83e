// What hooks are given, the functions that add them, and the integrators.
#include "python/sdk/traced.hpp"

namespace ranvier::traced {
namespace {

// Calls Python with a pass, which is valid only during the call.
template <class AnyPass>
auto calling(const nb::callable& body) {
  return [&body](AnyPass& s) { return body(nb::cast(&s, nb::rv_policy::reference)); };
}

// The SDK tells a hook's type of result when it is compiled, and Python knows it only now.
Value as_result(nb::handle result) {
  if (!nb::isinstance<Float>(result)) return nb::cast<Value>(result);
  internal::Recorder::active().emits_real = true;
  return nb::cast<Float>(result).bits();
}

template <class Result, class Term>
void reduce(const Programs& p, const std::string& kind, const Result& result, const Schedule& schedule,
            const nb::callable& body, SourceLine at) {
  const auto term = [&](SynapseTerm& s) { return nb::cast<Term>(calling<SynapseTerm>(body)(s)); };
  if (kind == "sum") return p.sum(result, schedule, term, at);
  kind == "minimum" ? p.minimum(result, schedule, term, at) : p.maximum(result, schedule, term, at);
}

void bind_passes(nb::module_& module) {
  nb::class_<Hook>(module, "Hook")
      .def("step", &Hook::step)
      .def("clock", &Hook::clock)
      .def("random", &Hook::random)
      .def("uniform", &uniform)
      .def("normal", &normal);
  nb::class_<Step, Hook>(module, "Step")
      .def("index", &Step::index)
      .def("spike", &Step::spike)
      .def("emit", &Step::emit)
      .def("sum_of", &Step::sum_of)
      .def("min_of", &Step::min_of)
      .def("max_of", &Step::max_of)
      .def("top", [](const Step& s, int k, Value key, Mask among, bool to_last, int block) {
        return s.top(k, key, among, to_last ? Ties::to_last : Ties::to_first, block);
      });
  nb::class_<Pass, Hook>(module, "Pass").def("round", &Pass::round);
  nb::class_<SourcePass, Pass>(module, "SourcePass")
      .def("index", &SourcePass::index)
      .def("payload", &SourcePass::payload);
  nb::class_<TargetPass, Pass>(module, "TargetPass")
      .def("index", &TargetPass::index)
      .def("payload", &TargetPass::payload)
      .def("add_to_dendrite", &TargetPass::add_to_dendrite<Value>)
      .def("add_to_dendrite", &TargetPass::add_to_dendrite<Float>);
  nb::class_<SynapseTerm, Pass>(module, "SynapseTerm")
      .def("source", &SynapseTerm::source)
      .def("target", &SynapseTerm::target);
  const nb::class_<internal::FieldPass, Pass> field_pass(module, "FieldPass");
  const nb::class_<KernelPass, internal::FieldPass> kernel_pass(module, "KernelPass");
  nb::class_<SynapsePass, internal::FieldPass>(module, "SynapsePass")
      .def("source", &SynapsePass::source)
      .def("target", &SynapsePass::target)
      .def("remove", &SynapsePass::remove);
  nb::class_<FreeSlotPass, internal::FieldPass>(module, "FreeSlotPass")
      .def("target", &FreeSlotPass::target)
      .def("connect", &FreeSlotPass::connect);
}

void bind_programs(nb::module_& module) {
  using nb::literals::operator""_a;
  using Body = const nb::callable&;
  using When = const Schedule&;
  nb::class_<Schedule>(module, "Schedule")
      .def(nb::init<bool, int, int, const AnyVariable*, const AnyVariable*, const AnyVariable*>(), "early"_a,
           "period"_a, "repeat"_a, "gate"_a.none(), "source_flag"_a.none(), "target_flag"_a.none());
  nb::class_<Programs>(module, "Programs")
      .def("sources", [](Programs& p, When when, Body body,
                         SourceLine at) { p.sources(when, calling<SourcePass>(body), at); })
      .def("targets", [](Programs& p, When when, Body body,
                         SourceLine at) { p.targets(when, calling<TargetPass>(body), at); })
      .def("synapses", [](Programs& p, When when, Body body,
                          SourceLine at) { p.synapses(when, calling<SynapsePass>(body), at); })
      .def("arrivals", [](Programs& p, When when, Body body,
                          SourceLine at) { p.arrivals(when, calling<SynapsePass>(body), at); })
      .def("free_slots", [](Programs& p, When when, Body body,
                            SourceLine at) { p.free_slots(when, calling<FreeSlotPass>(body), at); })
      .def("kernel", [](Programs& p, When when, Body body,
                        SourceLine at) { p.kernel(when, calling<KernelPass>(body), at); })
      .def("reduce", &reduce<AnyVariable, Value>)
      .def("reduce", &reduce<AnyRealVariable, Float>)
      .def("reduce", &reduce<Field, Value>)
      .def("reduce", &reduce<RealField, Float>)
      .def("weight",
           [](Programs& p, Body body, SourceLine at) { p.weight([&] { return as_result(body()); }, at); })
      .def("finish",
           [](Programs& p, Body body, bool takes_real, SourceLine at) {
             if (takes_real) return p.finish([&](Float sum) { return as_result(body(sum)); }, at);
             p.finish([&](Value sum) { return as_result(body(sum)); }, at);
           })
      .def("view", [](Programs& p, const std::string& name, Body body, SourceLine at) {
        p.view(name.c_str(), [&] { return nb::cast<Value>(body()); }, at);
      });
}

void bind_integrators(nb::module_& module) {
  nb::enum_<Method>(module, "Method")
      .value("euler", Method::euler)
      .value("exponential_euler", Method::exponential_euler)
      .value("rk2", Method::rk2)
      .value("rk4", Method::rk4)
      .value("exact", Method::exact);
  module.def("increments",
             [](Method method, Float dt, std::vector<Float> values, std::vector<std::string> names,
                const nb::callable& derivatives, SourceLine at) {
               const auto slopes = [&](std::span<const Float> given) {
                 return nb::cast<std::vector<Float>>(derivatives(std::vector(given.begin(), given.end())));
               };
               return increments(method, dt, {std::move(values), slopes, std::move(names)}, at);
             });
}

}  // namespace

void bind_hooks(nb::module_& module) {
  bind_passes(module);
  bind_programs(module);
  bind_integrators(module);
}

}  // namespace ranvier::traced
