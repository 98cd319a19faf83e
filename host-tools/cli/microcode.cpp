// `ranvier plugin microcode` and `ranvier plugin trace`, which show a model's programs and the values that
// they compute.
#include <algorithm>

#include "authoring/listing.hpp"
#include "authoring/observed_machine.hpp"
#include "cli/launch.hpp"
#include "core/kernel.hpp"
#include "image/symbols.hpp"
#include "support/text.hpp"

namespace ranvier::cli {
namespace {

using authoring::Lane;
using authoring::Program;

void print_program(const core::ImageView& image, const Program& program, const Lane* lane) {
  TableRows rows;
  for (std::uint32_t i = 0; i < program.code.count; ++i) {
    auto& row = rows.emplace_back(1, authoring::instruction_text(image, program, i));
    const core::Instruction& instruction = image.code[program.code.first + i];
    if (lane != nullptr)
      row.push_back(authoring::value_text(image, program, i,
                                          lane->value(core::is_effect(instruction.op) ? instruction.a : i)));
  }
  print_table(rows, "  ");
  for (const std::string& line : program.afterwards) fmt::print("  {}\n", line);
  fmt::print("\n");
}

// A population and a connection may share a name, and --pre tells them apart.
std::vector<Program> traced_programs(const Options& options, const core::ImageView& image) {
  std::vector<Program> programs = authoring::programs_of(image, options.member);
  const auto is_update = [](const Program& program) { return program.hook == RANVIER_UPDATE; };
  const bool is_neuron = !options.source && std::ranges::any_of(programs, is_update);
  if (!is_neuron && !programs.empty() && std::ranges::all_of(programs, is_update))
    refuse("{} is a population, which takes --neuron and not --pre", quote(options.member));
  std::erase_if(programs, [&](const Program& program) {
    return program.hook == RANVIER_VIEW || is_update(program) != is_neuron;
  });

  const auto require = [](const char* option, std::optional<std::uint64_t> number, std::uint64_t size) {
    if (!number) refuse("{} is missing", option);
    if (*number >= size) refuse("{} is {}, but there are {} neurons, numbered from 0", option, *number, size);
  };
  if (is_neuron) {
    require("--neuron", options.target, find_group(image, options.member)->size);
    return programs;
  }
  const core::Connection& connection = find_connection(image, options.member);
  require("--post", options.target, image.groups[connection.target].size);
  if (connection.source != core::none) {
    require("--pre", options.source, image.groups[connection.source].size);
  } else if (options.source) {
    refuse("{} has no source, and so takes no --pre", quote(options.member));
  }
  return programs;
}

// Says which lanes belong to the traced neuron or synapse.
class Traced {
 public:
  Traced(const Options& options, const core::ImageView& image) : options_(options), image_(image) {}

  bool operator()(const Lane& lane) const {
    const std::uint32_t hook = lane.call.hook;
    if (hook == RANVIER_KERNEL_PASS)
      return lane.block.tap[lane.index] == tap_in(lane.call.connection->kernel);
    const bool has_source =
        hook == RANVIER_WEIGHT || hook == RANVIER_SOURCE_PASS || hook == RANVIER_SYNAPSE_PASS;
    return (!has_source || options_.source == source_of(lane)) &&
           (hook == RANVIER_SOURCE_PASS || options_.target == lane.target());
  }

 private:
  // A free slot runs as if its source were 0. It belongs to the synapse that the pass makes in it, if any.
  [[nodiscard]] std::int64_t source_of(const Lane& lane) const {
    if (lane.call.hook != RANVIER_SYNAPSE_PASS || !lane.call.connection->has_slots()) return lane.source();
    std::int32_t source = lane.source();
    const auto code = core::slice(image_.code, lane.call.code);
    for (std::uint32_t i = 0; i < code.size(); ++i) {
      if (code[i].imm != core::source_field) continue;
      if (code[i].op == RANVIER_OP_LOAD_FIELD) source = lane.value(i);
      if (code[i].op == RANVIER_OP_STORE_FIELD && source < 0) source = lane.value(code[i].a);
    }
    return source;
  }

  // The stored synapse that joins the two neurons, or -1.
  [[nodiscard]] int tap_in(const core::Kernel& kernel) const {
    for (int tap = 0; tap < kernel.taps(); ++tap) {
      const core::Reach hit = core::reach(kernel, static_cast<int>(options_.source.value_or(0)), tap);
      for (int column = 0; hit.row >= 0 && column < kernel.columns(); ++column) {
        if (options_.target == hit.first_target + column * kernel.target_pitch)
          return hit.row * kernel.columns() + column;
      }
    }
    return -1;
  }

  const Options& options_;
  const core::ImageView& image_;
};

}  // namespace

int list_microcode(const Options& options) {
  HeldLog log;
  const Image image = obtain_image(options);
  const std::vector<Program> programs =
      at_place(options.network, [&] { return authoring::programs_of(image.view(), options.member); });
  log.release();
  for (const Program& program : programs) {
    fmt::print("{}; {} instructions\n", program.title, program.code.count);
    print_program(image.view(), program, nullptr);
  }
  return 0;
}

int trace(const Options& options) {
  HeldLog log;
  Progress progress;
  Options endless = options;
  endless.device = "ref";
  endless.steps = std::uint64_t{1} << 61;
  Launched launched = launch(endless, progress);
  Session& session = launched.session;
  const core::ImageView& image = session.image().view();
  const std::vector<Program> programs =
      at_place(launched.origin, [&] { return traced_programs(options, image); });
  const std::uint64_t start = session.steps_done();
  if (options.steps <= start) refuse("--step is {}, but the first step is {}", options.steps, start + 1);
  log.release();

  const Traced is_traced(options, image);
  std::vector<bool> ran(programs.size());
  authoring::observe_steps(session, options.steps - 1 - start, 1,
                           launched.inputs.rows(start, options.steps - start), [&](const Lane& lane) {
                             for (std::size_t i = 0; i < programs.size() && is_traced(lane); ++i) {
                               if (programs[i].code.first != lane.call.code.first) continue;
                               // The engine's result for a sum of 0 is never used.
                               if (lane.call.hook == RANVIER_FINISH && lane.block.sum[lane.index] == 0)
                                 continue;
                               ran[i] = true;
                               fmt::print("{}\n", programs[i].title);
                               print_program(image, programs[i], &lane);
                             }
                           });
  for (std::size_t i = 0; i < programs.size(); ++i) {
    if (!ran[i]) fmt::print("not run for it in step {}: {}\n", options.steps, programs[i].title);
  }
  return 0;
}

}  // namespace ranvier::cli
