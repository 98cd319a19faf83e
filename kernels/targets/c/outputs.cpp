#include "targets/c/outputs.hpp"

#include "support/text.hpp"
#include "targets/c/synapse_lists.hpp"
#include "targets/c/synapse_loops.hpp"

namespace ranvier::kernels::c {
namespace {

class OutputPrinter {
 public:
  OutputPrinter(const Context& context, std::size_t number)
      : out_(context),
        output_(context.request.outputs[number]),
        port_(context.structs.output_ports[number]) {}

  string run() {
    if (port_.values == 0) return "";
    const string body = output_.variable != none ? variable() : output_.is_list ? list() : matrix();
    return only_if(is_written(out_.file, output_),
                   out_.finish("record_" + output_.name,
                               fmt::format("Writes the probe {}.", quote(output_.name)), body));
  }

 private:
  // Arrays are [width][lanes], and users see [lanes][width].
  string variable() {
    const uint32_t width = out_.network.arrays[output_.variable].width;
    const string index = offset("i", output_.rows.first);
    const string whole = output_.rows.first == 0 ? index : '(' + index + ')';
    const string value = width == 1 ? out_.at(output_.variable, index)
                                    : out_.at(output_.variable, fmt::format("{} / {}", whole, width),
                                              fmt::format("{} % {}", whole, width));
    if (!port_.is_packed) return loop("i", port_.values, fmt::format("{}[i] = {};\n", array_, value));
    return loop("i", port_.words(), array_ + "[i] = 0;\n") +
           loop("i", port_.values, fmt::format("{}[i / 32] |= (uint32_t){} << (i % 32);\n", array_, value));
  }

  // The statements that skip a synapse outside the probe's rows, and otherwise find its value.
  Statements value(const SynapseLoops& loops) {
    const Site site{RANVIER_VIEW, none, output_.connection};
    const Formula formula = output_.field != none
                                ? field_formula(out_.network, output_.connection, output_.field)
                                : simplify(out_.network, core::slice(out_.image.code, output_.view), site);
    Statements found = print_formula(out_, formula, site, loops.lane());
    if (output_.rows.count != loops.targets())
      found.text.insert(0, fmt::format("if ({} >= {}) continue;\n", row_, output_.rows.count));
    return found;
  }

  string matrix() {
    SynapseLoops loops(out_, output_.connection);
    const SourceFile& file = out_.file;
    auto [body, result] = value(loops);
    body += fmt::format("int32_t *const cell = &{}[{} + source];\n", array_, scaled(row_, loops.sources()));
    if (!output_.adds_repeats || !out_.network.connections[output_.connection].has_repeats) {
      body += fmt::format("*cell = {};\n", result);
    } else if (output_.is_real) {
      body += fmt::format("*cell = *cell == 0 ? {} : {};\n", result, file.call("float_add", "*cell", result));
    } else {
      body += fmt::format(
          "/* This check fails if the sum over a pair's synapses does not fit 32 bits. */\n"
          "if ({}) return {};\n*cell += {};\n",
          file.call("add_wraps", "*cell", result), file.call("overflow", "state", "UINT32_MAX", "target"),
          result);
    }
    const bool has_all = out_.image.connections[output_.connection].addressing == RANVIER_DENSE_ROWS;
    return (has_all ? "" : file.call("fill", array_, port_.values, 0) + ";\n") + loops.over_all(body);
  }

  string list() {
    SynapseLoops loops(out_, output_.connection);
    const SourceFile& file = out_.file;
    const core::Connection& connection = out_.image.connections[output_.connection];
    const auto [body, result] = value(loops);
    if (connection.has_slots()) {
      const string insert =
          file.call("insert_synapse", array_, "listed++", "(int32_t)target", "(int32_t)source", result);
      return fmt::format("uint32_t listed = 0;\n{};\n{}", file.call("fill", array_, port_.values, -1),
                         loops.over_all(body + insert + ";\n"));
    }
    const bool is_dense = connection.addressing == RANVIER_DENSE_ROWS;
    const string place =
        is_dense ? '(' + scaled(row_, loops.sources()) + " + source)"
                 : fmt::format("(uint32_t){}[listed++]",
                               out_.file.table(output_.name + "_places",
                                               output_.name + ": each synapse's place in the list",
                                               list_places(out_.network, output_)));
    return (is_dense ? "" : "uint32_t listed = 0;\n") +
           loops.over_all(fmt::format("{}int32_t *const entry = &{}[3 * {}];\nentry[0] = (int32_t)target;\n"
                                      "entry[1] = (int32_t)source;\nentry[2] = {};\n",
                                      body, array_, place, result));
  }

  Routine out_;
  const Output& output_;
  const Port& port_;
  string array_ = "outputs->" + port_.member;
  string row_ = output_.rows.first == 0 ? "target" : fmt::format("(target - {})", output_.rows.first);
};

}  // namespace

string is_written(const SourceFile& file, const Output& output) {
  return all_of(
      {output.every == 1 ? "" : step_modulo(file, output.every) + " == 0",
       output.start == 1 ? "" : fmt::format("state->steps_done >= UINT64_C({})", output.start),
       output.stop == UINT64_MAX ? "" : fmt::format("state->steps_done <= UINT64_C({})", output.stop)});
}

string print_output(const Context& context, std::size_t number) {
  return OutputPrinter(context, number).run();
}

}  // namespace ranvier::kernels::c
