#include "targets/c/routine.hpp"

#include <bit>
#include <charconv>

namespace ranvier::kernels::c {

string step_modulo(const SourceFile& file, uint64_t period) {
  if (period > INT32_MAX) return fmt::format("state->steps_done % UINT64_C({})", period);
  return std::has_single_bit(period) ? fmt::format("(uint32_t)state->steps_done % {}", period)
                                     : file.call("modulo", "state->steps_done", period);
}

string Routine::row(uint32_t array, const string& element) const {
  const string member = "state->" + structs.places[array].member;
  return network.arrays[array].width == 1 ? member : fmt::format("{}[{}]", member, element);
}

string Routine::at(uint32_t array, const string& lane, const string& element) {
  const Array& own = network.arrays[array];
  if (own.input != none) {
    const Port& port = structs.input_ports.at(own.input);
    const string index = lane.find(' ') == string::npos ? lane : '(' + lane + ')';
    const string payload =
        port.is_packed
            ? fmt::format("(int32_t)((inputs->{0}[{1} / 32] >> ({1} % 32)) & 1)", port.member, index)
            : fmt::format("inputs->{}[{}]", port.member, lane);
    const string due = is_due(own.input);
    return due.empty() ? payload : fmt::format("({} ? {} : 0)", due, payload);
  }
  if (own.changes) return fmt::format("{}[{}]", row(array, element), lane);
  if (own.is_number()) return literal(own.initial[0]);

  string& table = tables_[array];
  if (table.empty())
    table = file.table(structs.places[array].path(), structs.places[array].path(), own.initial);
  if (own.width == 1) return fmt::format("{}[{}]", table, lane);
  // Two numbers are not left to C to multiply, since an int may have 16 bits.
  uint32_t number = 0;
  if (std::from_chars(element.data(), element.data() + element.size(), number).ptr ==
      element.data() + element.size())
    return fmt::format("{}[{}]", table, offset(lane, core::I64{number} * own.lanes));
  const string first = scaled("(uint32_t)(" + element + ')', own.lanes);
  return fmt::format("{}[{}]", table, lane == "0" ? first : first + " + " + lane);
}

string Routine::store(uint32_t array, const string& value, const string& lane, const string& element) {
  const Array& own = network.arrays[array];
  if (!own.changes) return "";
  const Type type = type_of(own);
  const bool is_word = std::ranges::all_of(value, is_word_character);
  const bool is_number = value.find_first_not_of("-0123456789") == string::npos;
  return fmt::format("{} = {};\n", at(array, lane, element),
                     type.bytes == 4 || is_number
                         ? value
                         : fmt::format("({}_t){}", type.name, is_word ? value : '(' + value + ')'));
}

string Routine::clock(uint32_t period) {
  if (period == 1) return "0";
  const string name = fmt::format("step_mod{}", period);
  if (std::ranges::count(invariants_, name, &Local::name) == 0)
    invariants_.push_back({name, step_modulo(file, period)});
  return name;
}

string Routine::is_due(uint32_t group) {
  const uint32_t every = image.groups[group].every;
  return every == 1 ? "" : clock(every) + " == 1";
}

string Routine::finish(std::string_view wanted, std::string_view about, const string& body) {
  if (body.empty()) return "";
  const string whole = with_locals(invariants_, body);
  std::vector<string> parameters, arguments;
  for (const char* word : {"state", "inputs", "outputs"}) {
    if (!mentions(whole, word)) continue;
    parameters.push_back(fmt::format("{}{} *{}", *word == 'i' ? "const " : "", file.name(word), word));
    arguments.emplace_back(word);
  }
  if (parameters.empty()) return "";  // so it has no effect
  const bool can_fail = mentions(whole, file.name("overflow"));
  const string name = file.claim(wanted);
  file.define(name,
              fmt::format("/* {} */\nstatic {} {} {}({}) {{\n{}{}}}\n", comment_text(about),
                          file.name("NOINLINE"), can_fail ? "int" : "void", name, fmt::join(parameters, ", "),
                          whole, can_fail ? "return " + file.name("OK") + ";\n" : ""));
  const string call = fmt::format("{}({})", name, fmt::join(arguments, ", "));
  return can_fail ? fmt::format("if ({} != {}) return {};\n", call, file.name("OK"), file.name("OVERFLOW"))
                  : call + ";\n";
}

}  // namespace ranvier::kernels::c
