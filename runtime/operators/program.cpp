#include "operators/program.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "image/symbols.hpp"
#include "support/pages.hpp"

namespace ranvier::operators {

using std::uint32_t;

Program::Program(const Image& image, Plugins plugins, const std::filesystem::path& home)
    : image_(image.view()),
      graph_(image.operators()),
      plugins_(std::move(plugins)),
      factory_(home),
      step_(&add_cells({0}, true)) {
  for (const OperatorNode& declared : graph_.nodes) {
    if (!declared.is_input()) {
      add_operator(declared);
      continue;
    }
    fields.push_back(&add_cells(zeroed_vector<float>(graph_.fields[declared.fields.first].size()), true));
    resets_.emplace_back(fields.back(), Words{});
    sources.push_back({declared.name, nullptr, fields.back(), declared.every});
    nodes.emplace_back();
  }
}

Cells& Program::add_cells(Words words, bool varies) {
  return cells_.emplace_back(Cells{std::move(words), varies});
}

std::pair<Cells*, Extents> Program::find_operand(const std::string& name) {
  const std::size_t dot = name.find('.');
  if (const OperatorNode* node = graph_.find(name.substr(0, dot))) {
    const uint32_t field = graph_.find_field(*node, dot == std::string::npos ? "out" : name.substr(dot + 1));
    if (field < fields.size()) return {fields[field], graph_.fields[field].shape};
  } else if (const core::Group* group = find_group(image_, name)) {
    if (std::ranges::count(sources, name, &Source::name) == 0)
      sources.push_back({name, group, &add_cells(Words(group->size), true), group->every});
    return {std::ranges::find(sources, name, &Source::name)->cells, shape_of(*group)};
  }
  refuse("the image is damaged: the operand {} does not come before its operator", quote(name));
}

Plan Program::plan_again(const OperatorNode& declared, const std::vector<Extents>& shapes) const {
  const Network network;
  Declaration declaration;
  declaration.settings = declared.keys;
  const compiler::Keys keys(network, "operators", declared.name, declaration);
  const ranvier_model& model =
      *at_place(keys.place("op"), [&] { return &plugins_.find(RANVIER_OPERATOR, declared.op); });
  // Text in place of numbers would be taken for a path, and an image names no files.
  for (const ranvier_parameter* parameter : std::span(model.parameters, model.parameter_count)) {
    if (parameter->type != RANVIER_TEXT && keys.has(parameter->name) &&
        std::holds_alternative<std::string>(declared.keys.at(parameter->name).value))
      keys.fail(parameter->name, "the image has text for it, and the plugin takes numbers");
  }
  Plan plan = make_plan(model, keys, declared.from, shapes, graph_.seed, &Factory::table);
  std::vector<const Buffer*> given;
  for (const Buffer& buffer : plan.buffers) {
    if (Plan::is_field(buffer)) given.push_back(&buffer);
  }
  const auto is_same = [](const Buffer* buffer, const OperatorField& field) {
    return buffer->name == field.name && buffer->shape == field.shape && buffer->role == field.role;
  };
  if (plan.emits != declared.emits ||
      !std::ranges::equal(given, core::slice(std::span(graph_.fields), declared.fields), is_same))
    keys.fail("", "the plugin {} gives other fields than when the image was compiled; compile it again",
              quote(declared.op));
  return plan;
}

std::vector<Program::Call> Program::bind(const Plan& plan, const std::vector<Cells*>& cells) const {
  std::vector<Call> calls;
  for (const Launch& launch : plan.launches) {
    const ranvier_entry& entry = factory_.find(plan, launch);
    Call& call = calls.emplace_back(Call{entry.on_cpu, launch.geometry, launch.arguments});
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const char type = entry.signature[i];
      if (type == RANVIER_AN_INT || type == RANVIER_A_FLOAT) continue;
      const std::int32_t handle = launch.arguments[i].integer;
      const Words& words = cells[handle] != nullptr ? cells[handle]->words : *plan.buffers[handle].table;
      call.arguments[i].buffer = const_cast<float*>(words.data());
      if (cells[handle] != nullptr)
        (type == RANVIER_READ_FLOATS || type == RANVIER_READ_INTS ? call.read : call.written)
            .push_back(cells[handle]);
    }
  }
  for (const auto& [launches, times, gate] : plan.repeats) {
    for (Call& call : core::slice(std::span(calls), launches)) call.varies = true;
    Call& last = calls[launches.end() - 1];
    last.repeated_calls = launches.count;
    last.times = times;
    last.gate = cells[gate]->words.data();
  }
  return calls;
}

// A call varies if it touches what varies, or overwrites what an earlier call that varies has read.
void Program::find_varying(std::vector<Call>& calls) {
  for (bool is_settled = false; !std::exchange(is_settled, true);) {
    std::set<const Cells*> needed;
    for (Call& call : calls) {
      call.varies = call.varies || std::ranges::any_of(call.read, &Cells::varies) ||
                    std::ranges::any_of(call.written, [&](const Cells* cells) {
                      return cells->varies || needed.contains(cells);
                    });
      if (!call.varies) continue;
      needed.insert(call.read.begin(), call.read.end());
      for (Cells* cells : call.written) is_settled = std::exchange(cells->varies, true) && is_settled;
    }
  }
}

void Program::add_operator(const OperatorNode& declared) {
  Node node;
  std::vector<Extents> shapes;
  for (const std::string& name : declared.from) {
    auto [cells, shape] = find_operand(name);
    node.operands.push_back(cells);
    shapes.push_back(std::move(shape));
  }
  Plan plan = plan_again(declared, shapes);
  std::vector<Cells*> cells = node.operands;  // for each buffer; null for a table
  cells.push_back(step_);
  for (Buffer& buffer : std::span(plan.buffers).subspan(cells.size())) {
    if (buffer.table) {
      tables_.push_back(buffer.table);
      cells.push_back(nullptr);
      continue;
    }
    cells.push_back(
        &add_cells(buffer.initial.empty() ? zeroed_vector<float>(buffer_size(buffer.shape)) : buffer.initial,
                   buffer.role != RANVIER_RESULT));
    node.owned.push_back(cells.back());
    if (Plan::is_field(buffer)) fields.push_back(cells.back());
  }

  std::vector<Call> calls =
      at_place(fmt::format("operators.{}: plugin {}", declared.name, quote(declared.op)),
               [&] { return bind(plan, cells); });
  find_varying(calls);
  for (std::size_t i = node.operands.size() + 1; i < cells.size(); ++i) {
    Buffer& buffer = plan.buffers[i];
    if (Plan::is_field(buffer) && buffer.role != RANVIER_KEPT_LEARNT && cells[i]->varies)
      resets_.emplace_back(cells[i], std::move(buffer.initial));
  }
  // What never varies, such as the spectrum of a fixed key, is computed once.
  node.calls.first = compiler::next_index(calls_);
  for (Call& call : calls) {
    if (call.varies) {
      calls_.push_back(std::move(call));
    } else if (call.geometry.elements != 0) {
      call.kernel(call.geometry, call.arguments.data());
    }
  }
  node.calls = compiler::since(node.calls.first, calls_);
  nodes.push_back(std::move(node));
}

void Program::run(const Node& node) const {
  for (uint32_t next = node.calls.first, round = 1; next < node.calls.end();) {
    const Call& call = calls_[next++];
    if (call.geometry.elements != 0) call.kernel(call.geometry, call.arguments.data());
    if (call.gate == nullptr) continue;
    std::int32_t is_open = 0;
    std::memcpy(&is_open, call.gate, sizeof is_open);
    const bool goes_round = round < call.times && is_open != 0;
    if (goes_round) next -= call.repeated_calls;
    round = goes_round ? round + 1 : 1;
  }
}

void Program::reset() {
  for (auto& [cells, initial] : resets_) {
    std::ranges::fill(cells->words, 0);
    std::ranges::copy(initial, cells->words.begin());
  }
}

}  // namespace ranvier::operators
