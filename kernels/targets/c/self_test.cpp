#include "targets/c/self_test.hpp"

#include "core/saved_state.hpp"
#include "targets/c/outputs.hpp"

namespace ranvier::kernels::c {
namespace {

// Each row starts on a word.
Values packed(const Values& spikes, uint64_t row_length) {
  const uint64_t row_words = (row_length + 31) / 32;
  Values words(row_length == 0 ? 0 : spikes.size() / row_length * row_words);
  for (uint64_t i = 0; i < spikes.size(); ++i)
    words[i / row_length * row_words + i % row_length / 32] |=
        core::shl(spikes[i], static_cast<int>(i % row_length % 32));
  return words;
}

// As the helper `hash`.
uint32_t hashed(uint32_t hash, const Values& words) {
  for (const int32_t word : words) {
    hash = (hash ^ static_cast<uint32_t>(word)) * 0x9e3779b1;
    hash = (hash ^ hash >> 15) + 1;
  }
  return hash;
}

Values expected_hashes(const Context& context) {
  const Replay& replay = *context.request.replay;
  Values hashes(replay.steps);
  for (std::size_t i = 0; i < replay.records.size(); ++i) {
    const Port& port = context.structs.output_ports[i];
    auto record = replay.records[i].begin();
    for (uint32_t row = 0; row < replay.steps; ++row) {
      if (!context.request.outputs[i].is_due(core::saved_step(context.network.image) + row + 1)) continue;
      Values words = *record++;
      words.resize(port.values, -1);  // a list ends so, if slots are free
      hashes[row] =
          static_cast<int32_t>(hashed(hashes[row], port.is_packed ? packed(words, port.values) : words));
    }
  }
  return hashes;
}

string load_input(const Context& context, uint32_t group, const Port& port) {
  const Values& rows = context.request.replay->inputs[group];
  const string name = context.network.program.group_name(group);
  const bool is_binary = Interval{0, 1}.holds(interval_of(rows));
  const string table = context.file.table("recorded_" + name,
                                          "The self-test's rows of " + name + (is_binary ? ", as bits" : ""),
                                          is_binary ? packed(rows, port.values) : rows);
  const string row = scaled("row", is_binary ? (port.values + 31) / 32 : port.values);
  const string value = port.is_packed ? fmt::format("(uint32_t){}[{} + i]", table, row)
                       : is_binary    ? fmt::format("((int32_t){}[{} + i / 32] >> (i % 32)) & 1", table, row)
                                      : fmt::format("{}[{} + i]", table, row);
  return loop("i", port.words(), fmt::format("inputs->{}[i] = {};\n", port.member, value));
}

}  // namespace

string print_self_test(const Context& context) {
  SourceFile& file = context.file;
  string step = "uint32_t hash = 0;\n";
  for (const auto& [group, port] : context.structs.input_ports) step += load_input(context, group, port);
  step += fmt::format("if ({} != {}) return row + 1;\n", file.call("step", "state", "inputs", "outputs"),
                      file.name("OK"));
  for (std::size_t i = 0; i < context.request.outputs.size(); ++i) {
    const Port& port = context.structs.output_ports[i];
    const string words = fmt::format("{}outputs->{}", port.is_packed ? "(const int32_t *)" : "", port.member);
    step += only_if(is_written(file, context.request.outputs[i]),
                    fmt::format("hash = {};\n", file.call("hash", "hash", words, port.words())));
  }
  step += fmt::format(
      "if ((int32_t)hash != (int32_t){}[row]) return row + 1;\n",
      file.table("recorded_hashes", "A hash of the reference's outputs in each step of the self-test",
                 expected_hashes(context)));
  const string start = file.call("init", "state") + ";\n";
  return start + loop("row", context.request.replay->steps, step) + start + "return 0;\n";
}

}  // namespace ranvier::kernels::c
