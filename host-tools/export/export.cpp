#include "export/export.hpp"

#include <spdlog/spdlog.h>

#include "export/replay.hpp"
#include "image/notes.hpp"
#include "session/repeats.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace ranvier::c_export {
namespace {

void refuse_operators(const Image& image) {
  std::vector<std::string> operators, real_inputs;
  for (const OperatorNode& node : image.operators().nodes) {
    if (node.is_input()) {
      real_inputs.push_back(quote(node.name));
    } else {
      operators.push_back(fmt::format("{} ({})", quote(node.name), quote(node.op)));
    }
  }
  if (!operators.empty()) {
    refuse(
        "float operators run only on a host, so these cannot be exported: {}. Compute them in your program, "
        "and give their spikes to the network as an input",
        fmt::join(operators, ", "));
  }
  if (!real_inputs.empty())
    refuse("only float operators read real inputs, so these cannot be exported: {}",
           fmt::join(real_inputs, ", "));
}

kernels::c::Output output_of(const Image& image, const Probe& probe) {
  const core::ImageView& view = image.view();
  const Symbol symbol = image.symbols().resolve_probe(probe);
  const core::Range rows = checked_rows(symbol, probe.rows);
  kernels::c::Output output{.name = probe.name,
                            .target = probe.target,
                            .shape = shape_of_rows(symbol, rows),
                            .rows = rows,
                            .is_binary = symbol.is_binary,
                            .is_real = symbol.is_real(),
                            .is_list = probe.form == Probe::Form::synapses,
                            .every = probe.every,
                            .start = probe.start,
                            .stop = probe.stop};
  if (symbol.variable != nullptr) {
    output.variable = symbol.variable_index;
    output.rows = elements_of_rows(symbol, rows);
    return output;
  }
  if (!output.is_list) require_recordable_matrix(image, symbol, rows);
  output.connection = core::index_of(view, *symbol.connection);
  output.adds_repeats = is_additive(view, symbol);
  if (symbol.view != nullptr) {
    output.view = symbol.view->code;
  } else {
    output.field = static_cast<std::uint32_t>(symbol.field - &view.fields[symbol.connection->fields.first]);
  }
  return output;
}

kernels::c::Request resolve(const Image& image, const Request& request) {
  if (image.is_metadata()) refuse("its synapses lie on the ranks of an MPI job; compile it for one machine");
  refuse_operators(image);
  kernels::c::Request resolved{.name = request.name,
                               .findings = Notes::of(image.view()).findings,
                               .packs_spikes = request.packs_spikes};
  for (const Probe& probe : image.probes())
    resolved.outputs.push_back(
        at_place("probe " + quote(probe.name), [&] { return output_of(image, probe); }));
  return resolved;
}

kernels::c::Exported print(const Image& image, const Request& request) {
  kernels::c::Request resolved = at_place(request.origin, [&] { return resolve(image, request); });
  if (request.self_test_steps != 0) {
    Session session(Device("ref"), image);
    const Inputs inputs = request.self_test_inputs ? request.self_test_inputs(session) : Inputs{};
    resolved.replay = at_place(request.origin + ": the self-test", [&] {
      return record_replay(session, resolved.outputs, request.self_test_steps, inputs);
    });
  }
  return at_place(request.origin, [&] { return kernels::c::print_network(image.view(), resolved); });
}

// A name such as `main` must not cost users a file of their own.
void require_exported(const std::filesystem::path& file) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(file, absent)) return;
  const std::string start = peek_file(file, kernels::c::signature.size());
  if (!start.empty() && start != kernels::c::signature)
    refuse("{}: no export wrote this file; choose another name or folder, or give --overwrite",
           file.string());
}

std::string summary_of(const Report& report, const std::string& name) {
  const kernels::c::Sizes& sizes = report.sizes;
  std::string text = fmt::format(
      "{} and {}\nflash: about {} bytes, of which {} are tables and about {} are code, on a Cortex-M4 at "
      "-O2\n",
      report.source.string(), report.header.string(), sizes.tables + sizes.code, sizes.tables, sizes.code);
  if (sizes.self_test != 0)
    text += fmt::format("       about {} more if the program calls {}_self_test\n", sizes.self_test, name);
  text += fmt::format("RAM:   {} bytes of state, {} of inputs and {} of outputs\n", sizes.state, sizes.inputs,
                      sizes.outputs);
  for (const auto& [kind, members] :
       {std::pair("input", &report.inputs), std::pair("probe", &report.outputs)}) {
    for (const auto& [own, member] : *members) {
      if (own != member) text += fmt::format("The {} {} is called {} in C\n", kind, quote(own), member);
    }
  }
  return text;
}

}  // namespace

Report export_network(const Image& image, const Request& request) {
  kernels::c::check_export_name(request.name);
  Report report{.header = request.folder / (request.name + ".h"),
                .source = request.folder / (request.name + ".c")};
  for (const std::filesystem::path& file : {report.header, report.source}) {
    require_replaceable(file);
    if (!request.overwrites) require_exported(file);
  }
  const kernels::c::Exported exported = print(image, request);

  make_folder(request.folder);
  PendingFile header(report.header), source(report.source);
  header.append(exported.header);
  source.append(exported.source);
  header.close();
  source.close();
  header.commit();
  source.commit();

  for (const core::Group& group : image.view().groups) {
    if (!request.packs_spikes || !group.is_input() || group.graded == 0) continue;
    spdlog::warn(
        "{}: the input {} is graded, so it is not packed; if it takes only 0 and 1, give it graded = false",
        request.origin, quote(image.view().name(group.name)));
  }
  if (exported.outputs.empty())
    spdlog::warn("{}: it has no probes, so its step has no outputs", request.origin);
  report.sizes = exported.sizes;
  report.inputs = {exported.inputs.begin(), exported.inputs.end()};
  report.outputs = {exported.outputs.begin(), exported.outputs.end()};
  report.summary = summary_of(report, request.name);
  if (image.steps_done() != 0)
    report.summary += fmt::format("It starts from its state after step {}\n", image.steps_done());
  return report;
}

}  // namespace ranvier::c_export
