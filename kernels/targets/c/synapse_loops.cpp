#include "targets/c/synapse_loops.hpp"

namespace ranvier::kernels::c {
namespace {

string divided(const string& index, int divisor) {
  return divisor == 1 ? index : fmt::format("{} / {}", index, divisor);
}

// The source's place along an axis.
string position(int pitch, int size) { return fmt::format("{} % {}", divided("source", pitch), size); }

// Loops over the taps of one axis that reach a target, whose place along it is then `name` / stride.
string over_axis(const core::KernelAxis& axis, const string& name, const string& body) {
  const string tap = "tap_" + name;
  string misses = name + " < 0";
  if (axis.stride != 1) misses += fmt::format(" || {} % {} != 0", name, axis.stride);
  return loop(tap, axis.taps,
              fmt::format("const int32_t {} = {} - {};\nif ({} || {} >= {}) continue;\n{}", name,
                          offset("source_" + name, axis.padding), scaled("(int32_t)" + tap, axis.dilation),
                          misses, divided(name, axis.stride), axis.target_size, body));
}

}  // namespace

Lane SynapseLoops::lane() const {
  return {"source", "target", "synapse",
          connection_.has_slots() ? "slot"
          : synapses_.has_repeats ? "ordinal"
                                  : "0"};
}

string SynapseLoops::field(uint32_t number) {
  const core::Field& record = out_.image.fields[connection_.fields.first + number];
  const string code = out_.at(synapses_.first_field + number, "synapse");
  return record.width == 0 || record.shift == 0 ? code : out_.file.call("shl", code, record.shift);
}

string SynapseLoops::over_indexed_row(const string& body) {
  const string name = out_.network.program.connection_name(index_);
  const string starts =
      out_.file.table(name + "_row_starts", name + ": each source's first synapse", synapses_.row_starts);
  const string targets =
      out_.file.table(name + "_targets", name + ": each synapse's target", synapses_.targets);
  // A synapse's ordinal counts the earlier ones of its pair of neurons.
  const bool counts = mentions(body, "ordinal");
  const string count = fmt::format(
      "ordinal = synapse != first && {0}[synapse] == {0}[synapse - 1] ? ordinal + 1 : 0;\n", targets);
  return fmt::format(
      "const uint32_t first = (uint32_t){0}[source], end = (uint32_t){0}[source + 1];\n"
      "for (uint32_t synapse = first{1}; synapse < end; ++synapse) {{\n{2}{3}}}\n",
      starts, counts ? ", ordinal = 0" : "", counts ? count : "",
      with_locals({{"target", fmt::format("(uint32_t){}[synapse]", targets)}}, body));
}

string SynapseLoops::over_taps(const string& body) {
  const core::Kernel& kernel = connection_.kernel;
  const string columns =
      loop("column", kernel.columns(),
           with_locals({{"target", "first_target + " + scaled("column", kernel.target_pitch)},
                        {"synapse", scaled("row", kernel.columns()) + " + column"}},
                       body));
  string first_target =
      fmt::format("(uint32_t)({} + {})", scaled(divided("x", kernel.x.stride), kernel.x.target_pitch),
                  scaled(divided("y", kernel.y.stride), kernel.y.target_pitch));
  if (kernel.groups != 1) {
    first_target += " + " + scaled(divided("channel", kernel.source_channels / kernel.groups),
                                   static_cast<uint64_t>(kernel.columns()) * kernel.target_pitch);
  }
  const string row = fmt::format("(channel * {} + tap_x) * {} + tap_y", kernel.x.taps, kernel.y.taps);
  const auto along = [](const core::KernelAxis& axis) {
    return "(int32_t)(" + position(axis.source_pitch, axis.source_size) + ')';
  };
  return with_locals(
      {{"channel", position(kernel.source_pitch, kernel.source_channels)},
       {"source_x", along(kernel.x), "const int32_t "},
       {"source_y", along(kernel.y), "const int32_t "}},
      over_axis(
          kernel.x, "x",
          over_axis(kernel.y, "y", with_locals({{"row", row}, {"first_target", first_target}}, columns))));
}

string SynapseLoops::over_row(const string& body) {
  if (body.empty() || synapses_.count == 0) return "";
  if (connection_.addressing == RANVIER_INDEXED_ROWS) return over_indexed_row(body);
  if (connection_.addressing == RANVIER_SHARED_KERNEL) return over_taps(body);
  return loop("target", targets(),
              with_locals({{"synapse", scaled("source", targets()) + " + target"}}, body));
}

string SynapseLoops::over_slots(const string& body) {
  return loop("slot", connection_.capacity(),
              with_locals({{"synapse", scaled("slot", targets()) + " + target"},
                           {"source", "(uint32_t)" + field(core::source_field), "uint32_t "}},
                          body));
}

string SynapseLoops::over_all(const string& body) {
  if (!connection_.has_slots()) return loop("source", sources(), over_row(body));
  return loop("target", targets(),
              over_slots(fmt::format("if (source >= {}) continue;\n{}", sources(), body)));
}

}  // namespace ranvier::kernels::c
