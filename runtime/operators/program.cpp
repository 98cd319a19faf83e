#include "operators/program.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "image/symbols.hpp"

namespace ranvier::operators {

using std::uint32_t;

Program::Program(const Image& image, Plugins plugins, const std::filesystem::path& home,
                 const std::string& device)
    : image_(image.view()),
      graph_(image.operators()),
      plugins_(std::move(plugins)),
      factory_(home, device),
      step_(&add_array(1, true)) {
  Loop once;
  for (const OperatorNode& declared : graph_.nodes) {
    if (!declared.is_input()) {
      add_operator(declared, once);
      continue;
    }
    fields.push_back(&add_array(graph_.fields[declared.fields.first].size(), true));
    resets_.emplace_back(fields.back(), Words{});
    sources.push_back({declared.name, nullptr, fields.back(), declared.every});
    nodes.emplace_back();
  }
  // Calls whose results never change, such as the FFT of a fixed key, run once, at load.
  if (!once.calls.empty()) processor().prepare({std::move(once)})->run(1, {}, {});
}

DeviceArray& Program::add_array(uint32_t size, bool varies) {
  return arrays_.emplace_back(DeviceArray{processor().allocate(size), size, varies});
}

std::pair<DeviceArray*, Extents> Program::find_operand(const std::string& name) {
  const std::size_t dot = name.find('.');
  if (const OperatorNode* node = graph_.find(name.substr(0, dot))) {
    const uint32_t field = graph_.find_field(*node, dot == std::string::npos ? "out" : name.substr(dot + 1));
    if (field < fields.size()) return {fields[field], graph_.fields[field].shape};
  } else if (const core::Group* group = find_group(image_, name)) {
    if (std::ranges::count(sources, name, &Source::name) == 0)
      sources.push_back({name, group, &add_array(group->size, true), group->every});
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
  Plan plan =
      make_plan(model, keys, declared.from, shapes, graph_.seed, &Factory::table, processor().is_gpu());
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

std::vector<Program::BoundCall> Program::bind(const Plan& plan,
                                              const std::vector<DeviceArray*>& cells) const {
  std::vector<BoundCall> calls;
  for (const Launch& launch : plan.launches) {
    BoundCall& bound = calls.emplace_back(BoundCall{factory_.find(plan, launch)});
    for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
      const char type = bound.call.entry->signature[i];
      if (type == RANVIER_AN_INT || type == RANVIER_A_FLOAT) continue;
      const std::int32_t handle = launch.arguments[i].integer;
      bound.call.arguments[i].buffer = cells[handle] != nullptr
                                           ? cells[handle]->first
                                           : const_cast<float*>(processor().upload_constant(
                                                 plan.buffers[handle].table, plan.buffers[handle].shape[0]));
      if (cells[handle] != nullptr)
        (type == RANVIER_READ_FLOATS || type == RANVIER_READ_INTS ? bound.read : bound.written)
            .push_back(cells[handle]);
    }
  }
  for (const Repeat& repeat : plan.repeats) {
    for (BoundCall& call : core::slice(std::span(calls), repeat.launches)) {
      call.varies = true;
      call.repeat = &repeat;
    }
  }
  return calls;
}

// A call varies if it touches what varies, or overwrites what an earlier call that varies has read.
void Program::find_varying(std::vector<BoundCall>& calls) {
  for (bool is_settled = false; !std::exchange(is_settled, true);) {
    std::set<const DeviceArray*> needed;
    for (BoundCall& call : calls) {
      call.varies = call.varies || std::ranges::any_of(call.read, &DeviceArray::varies) ||
                    std::ranges::any_of(call.written, [&](const DeviceArray* cells) {
                      return cells->varies || needed.contains(cells);
                    });
      if (!call.varies) continue;
      needed.insert(call.read.begin(), call.read.end());
      for (DeviceArray* cells : call.written) is_settled = std::exchange(cells->varies, true) && is_settled;
    }
  }
}

void Program::add_operator(const OperatorNode& declared, Loop& once) {
  Node node;
  std::vector<Extents> shapes;
  for (const std::string& name : declared.from) {
    auto [cells, shape] = find_operand(name);
    node.operands.push_back(cells);
    shapes.push_back(std::move(shape));
  }
  Plan plan = plan_again(declared, shapes);
  std::vector<DeviceArray*> cells = node.operands;  // for each buffer; null for a table
  cells.push_back(step_);
  for (Buffer& buffer : std::span(plan.buffers).subspan(cells.size())) {
    if (buffer.table) {
      cells.push_back(nullptr);
      continue;
    }
    cells.push_back(&add_array(buffer_size(buffer.shape), buffer.role != RANVIER_RESULT));
    processor().put(cells.back()->first, buffer.initial);
    node.owned.push_back(cells.back());
    if (Plan::is_field(buffer)) fields.push_back(cells.back());
  }

  std::vector<BoundCall> calls =
      at_place(fmt::format("operators.{}: plugin {}", declared.name, quote(declared.op)),
               [&] { return bind(plan, cells); });
  find_varying(calls);
  for (std::size_t i = node.operands.size() + 1; i < cells.size(); ++i) {
    Buffer& buffer = plan.buffers[i];
    if (Plan::is_field(buffer) && buffer.role != RANVIER_KEPT_LEARNT && cells[i]->varies)
      resets_.emplace_back(cells[i], std::move(buffer.initial));
  }
  const Repeat* current = nullptr;
  for (auto& [call, read, written, varies, repeat] : calls) {
    if (call.geometry.elements == 0 || call.geometry.teams == 0) continue;
    reads_step_ = reads_step_ || std::ranges::count(read, step_) != 0;
    if (varies && (std::exchange(current, repeat) != repeat || node.loops.empty()))
      node.loops.push_back(repeat == nullptr ? Loop{} : Loop{{}, repeat->times, cells[repeat->gate]->first});
    (varies ? node.loops.back() : once).calls.push_back(std::move(call));
  }
  nodes.push_back(std::move(node));
}

void Program::reset() {
  for (const auto& [cells, initial] : resets_)
    initial.empty() ? processor().clear(cells->first, cells->size) : processor().put(cells->first, initial);
}

}  // namespace ranvier::operators
