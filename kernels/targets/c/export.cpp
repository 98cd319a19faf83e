// The header, and the public functions of the source.
#include "targets/c/export.hpp"

#include "core/saved_state.hpp"
#include "passes/compilation.hpp"
#include "support/float_mode.hpp"
#include "support/text.hpp"
#include "targets/c/outputs.hpp"
#include "targets/c/ranges.hpp"
#include "targets/c/self_test.hpp"
#include "targets/c/stages.hpp"

namespace ranvier::kernels::c {
namespace {

constexpr std::string_view header_text = R"(#ifndef {0}_RANVIER_H
#define {0}_RANVIER_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

enum {{
  {0}_OK = 0,
  {0}_OVERFLOW = 1, /* a value did not fit, so the step has no result; nor has any until a reset */
  {0}_BAD_INPUT = 2 /* an input held a value outside its range; nothing has changed */
}};

{1}
{2}
/* All that changes from step to step. It may be read, and copied as a whole; only these functions write it. */
{3}
/* Starts the network as it was exported{4}. */
void {0}_init({0}_state *state);

/* Clears the neurons' state, queued spikes and traces. It keeps what was learnt, and the step number. */
void {0}_reset({0}_state *state);

/* Runs one step, and returns {0}_OK if all is well. `outputs` may be null. */
int {0}_step({0}_state *state, const {0}_inputs *inputs, {0}_outputs *outputs);
{5}
#ifdef __cplusplus
}}
#endif

#endif
)";

constexpr std::string_view self_test_text = R"(
/* Replays {1} recorded steps in the three structs, whatever they held. If every output is the reference's, it returns
 * 0 and leaves the state as {0}_init does. Otherwise it returns the first step that differs, counted from 1. */
uint32_t {0}_self_test({0}_state *state, {0}_inputs *inputs, {0}_outputs *outputs);
)";

class FilePrinter {
 public:
  FilePrinter(const Network& network, const Request& request) : network_(network), request_(request) {}

  Exported run() {
    file_.define(file_.name("overflow"),
                 fmt::format("static int {0}_overflow({0}_state *state, uint32_t check, uint32_t neuron) {{\n"
                             "--state->steps_done; /* so this step runs again after a reset */\n"
                             "state->has_overflowed = 1;\nstate->overflow_check = check;\n"
                             "state->overflow_neuron = neuron;\nreturn {0}_OVERFLOW;\n}}\n",
                             request_.name));
    string functions = reset() + '\n';
    functions += init() + '\n';
    functions += step();
    SourceFile::Printed printed = file_.print(functions);
    Exported exported{.sizes = {printed.table_bytes, printed.code_bytes, 0, structs_.state.bytes(),
                                structs_.inputs.bytes(), structs_.outputs.bytes()}};
    if (request_.replay) {
      printed = file_.print(functions + fmt::format("\nuint32_t {0}_self_test({0}_state *state, {0}_inputs "
                                                    "*inputs, {0}_outputs *outputs) {{\n{1}}}\n",
                                                    request_.name, print_self_test(context_)));
      exported.sizes.self_test =
          printed.table_bytes + printed.code_bytes - exported.sizes.tables - exported.sizes.code;
    }
    const string title = fmt::format("{}. To change it, export the network again. */\n", signature);
    exported.header = title + header();
    exported.source = fmt::format("{}#include \"{}.h\"\n\n{}{}", title, request_.name,
                                  avr_limit(printed.table_bytes), printed.text);
    for (const auto& [group, port] : structs_.input_ports)
      exported.inputs.emplace_back(network_.program.group_name(group), port.member);
    for (std::size_t i = 0; i < request_.outputs.size(); ++i)
      exported.outputs.emplace_back(request_.outputs[i].name, structs_.output_ports[i].member);
    return exported;
  }

 private:
  // A table beyond the reach of __flash would be misread without a word from the linker.
  static string avr_limit(uint64_t table_bytes) {
    constexpr uint64_t reach = 60'000;  // of 64 KiB, which the program's other constants share
    return table_bytes <= reach ? ""
                                : "#ifdef __AVR__\n#error \"The tables of this network are too large for an "
                                  "AVR.\"\n#endif\n\n";
  }

  [[nodiscard]] string header() const {
    const auto type = [&](const Struct& own, const char* word) {
      return indented(fmt::format("typedef struct {0} {{\n{1}}} {0};\n", file_.name(word), own.members));
    };
    const uint64_t saved_step = core::saved_step(image_);
    return fmt::format(
        header_text, request_.name, type(structs_.inputs, "inputs"), type(structs_.outputs, "outputs"),
        type(structs_.state, "state"),
        saved_step == 0 ? "" : fmt::format(", from its checkpoint of step {}", saved_step),
        request_.replay ? fmt::format(self_test_text, request_.name, request_.replay->steps) : "");
  }

  string assign(uint32_t index, const Values& values, const char* occasion) {
    const Array& array = network_.arrays[index];
    const Place& place = structs_.places[index];
    if (place.member.empty()) return "";
    const bool is_wide = array.width > 1;
    const string value =
        values.size() == 1
            ? literal(values[0])
            : fmt::format("{}[{}]",
                          file_.table(fmt::format("{}_{}", occasion, place.path()),
                                      fmt::format("{}: the {} values", place.path(), occasion), values),
                          is_wide ? scaled("element", array.lanes) + " + i" : "i");
    const string lanes = loop("i", array.lanes, Routine(context_).store(index, value, "i", "element"));
    return is_wide ? loop("element", array.width, lanes) : lanes;
  }

  [[nodiscard]] string defined(const char* result, const char* word, const string& parameters,
                               const string& body) const {
    return fmt::format("{0} {1}_{2}({1}_state *state{3}) {{\n{4}}}\n", result, request_.name, word,
                       parameters, body);
  }

  // Gives each object's statements a function of their own, and returns the calls.
  string by_object(const std::map<string, string>& bodies, const char* verb, const char* about) {
    string calls;
    for (const auto& [object, body] : bodies) {
      calls += Routine(context_).finish(fmt::format("{}_{}", verb, object),
                                        fmt::format("{} {}.", about, quote(object)), body);
    }
    return calls;
  }

  string reset() {
    std::map<string, string> bodies;
    for (uint32_t i = 0; i < network_.arrays.size(); ++i) {
      const Array& array = network_.arrays[i];
      if (!array.is_kept) bodies[structs_.places[i].object] += assign(i, array.initial, "initial");
    }
    return defined("void", "reset", "",
                   "state->has_overflowed = 0;\n" + by_object(bodies, "reset", "Resets"));
  }

  string init() {
    string body = "for (uint32_t i = 0; i < sizeof *state; ++i) ((unsigned char *)state)[i] = 0;\n" +
                  file_.call("reset", "state") + ";\n";
    if (core::saved_step(image_) != 0)
      body += fmt::format("state->steps_done = UINT64_C({});\n", core::saved_step(image_));
    std::map<string, string> bodies;
    for (uint32_t i = 0; i < network_.arrays.size(); ++i) {
      const Array& array = network_.arrays[i];
      if (array.is_kept ? array.initial != Values{0} : !array.saved.empty())
        bodies[structs_.places[i].object] += assign(i, array.start(), "first");
    }
    return defined("void", "init", "", body + by_object(bodies, "init", "Sets the first values of"));
  }

  [[nodiscard]] string check_inputs() const {
    string checks;
    for (const auto& [group, port] : structs_.input_ports) {
      const Interval range = network_.spikes(group).range;
      const uint32_t every = image_.groups[group].every;
      if (port.is_packed || range.holds({})) continue;
      const string is_bad = '!' + file_.call("are_within", "inputs->" + port.member, port.values,
                                             literal(range.min), literal(range.max));
      checks += only_if(all_of({every == 1 ? "" : step_modulo(file_, every) + " == 0", is_bad}),
                        fmt::format("return {};\n", file_.name("BAD_INPUT")));
    }
    return checks;
  }

  string step() {
    string body = fmt::format("if (state->has_overflowed) return {};\n{}++state->steps_done;\n",
                              file_.name("OVERFLOW"), check_inputs());
    for (const Stage& stage : network_.program.entries.back().stages) body += print_stage(context_, stage);
    string records;
    for (std::size_t i = 0; i < request_.outputs.size(); ++i) records += print_output(context_, i);
    body += only_if("outputs", records) + fmt::format("return {};\n", file_.name("OK"));
    for (const char* parameter : {"outputs", "inputs"}) {
      if (!mentions(body, parameter)) body.insert(0, fmt::format("(void){};\n", parameter));
    }
    const string parameters = fmt::format(", const {0}_inputs *inputs, {0}_outputs *outputs", request_.name);
    if (!file_.reaches(body, "FPU")) return defined("int", "step", parameters, body);

    const string inner = file_.claim("run_stages");
    file_.define(inner, fmt::format("static int {}({} *state{}) {{\n{}}}\n", inner, file_.name("state"),
                                    parameters, body));
    return defined("int", "step", parameters,
                   fmt::format("const uint32_t mode = {};\nconst int status = {}(state, inputs, "
                               "outputs);\n(void){};\nreturn status;\n",
                               file_.call("swap_float_mode", "0x02000000"), inner,
                               file_.call("swap_float_mode", "mode")));
  }

  const Network& network_;
  const Request& request_;
  const core::ImageView& image_ = network_.image;
  SourceFile file_{request_.name};
  Structs structs_{network_, request_, file_};
  Context context_{network_, request_, structs_, file_};
};

}  // namespace

Exported print_network(const core::ImageView& image, const Request& request) {
  check_export_name(request.name);
  const DefaultFloatMode mode;  // constants and weights are computed here
  const Program program = interpreter_program(image, {});
  Network network(program);
  find_ranges(network);
  return FilePrinter(network, request).run();
}

}  // namespace ranvier::kernels::c
