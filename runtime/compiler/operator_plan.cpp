// The host's end of the operator ABI.
#include "compiler/operator_plan.hpp"

#include <ranvier/abi/sizes.h>

#include <algorithm>
#include <cstring>

#include "compiler/samplers.hpp"
#include "support/numbers.hpp"

struct ranvier_plan {
  ranvier::operators::Plan plan;
  std::uint64_t seed;
  const ranvier::operators::TableSource& tables;
  std::exception_ptr failure = {};
};

namespace ranvier::operators {
namespace {

using std::int32_t;
using std::uint32_t;

constexpr uint32_t most_launches = 1 << 16;

// Runs a callback from the plugin. No exception may cross the C ABI, so the first is saved for later, and
// further callbacks do nothing.
template <auto Action, class... Arguments>
int32_t run_callback(ranvier_plan* self, Arguments... arguments) noexcept {
  try {
    if (!self->failure) return Action(*self, arguments...);
  } catch (...) {
    self->failure = std::current_exception();
  }
  return -1;
}

int32_t add(Plan& plan, Buffer buffer) {
  plan.buffers.push_back(std::move(buffer));
  return static_cast<int32_t>(plan.buffers.size() - 1);
}

int32_t add_buffer(ranvier_plan& self, const ranvier_buffer* declared) {
  if (!RANVIER_HAS_MEMBER(declared, ranvier_buffer, initial) || declared->role > RANVIER_KEPT_LEARNT ||
      (declared->name != nullptr && declared->holds_ints != 0))
    refuse("it declares a buffer that it cannot have");
  Buffer buffer{{declared->shape.extents, declared->shape.extents + declared->shape.rank},
                declared->role,
                declared->holds_ints != 0};
  const uint32_t size = buffer_size(buffer.shape);
  if (declared->name != nullptr) {
    check_name(buffer.name = declared->name, ".");
    if (buffer.name == "spikes" || std::ranges::count(self.plan.buffers, buffer.name, &Buffer::name) != 0)
      refuse("the name of its field {} is taken", quote(buffer.name));
  }
  if (declared->initial != nullptr && self.tables) {
    buffer.initial.resize(size);
    std::memcpy(buffer.initial.data(), declared->initial, size * sizeof(float));
  }
  return add(self.plan, std::move(buffer));
}

int32_t add_table(ranvier_plan& self, const char* key, std::uint64_t count,
                  void (*make)(void*, std::uint64_t, float*), void* context) {
  Buffer buffer{.shape = {count}, .is_read_only = true};
  const uint32_t size = buffer_size(buffer.shape);
  if (self.tables) {
    buffer.table = self.tables(fmt::format("{} {} {}", self.seed, size, key), size, [&](float* out) {
      make(context, compiler::stream_of(self.seed, "tables", key), out);
    });
  }
  return add(self.plan, std::move(buffer));
}

int32_t add_module(ranvier_plan& self, const ranvier_module* module) {
  if (!RANVIER_HAS_MEMBER(module, ranvier_module, source) || module->name == nullptr)
    refuse("one of its modules is malformed");
  if (std::ranges::count(self.plan.modules, module) == 0) self.plan.modules.push_back(module);
  return 0;
}

void require_buffer(const Plan& plan, int32_t handle, bool holds_ints) {
  if (handle < 0 || handle >= std::ssize(plan.buffers) || plan.buffers[handle].holds_ints != holds_ints)
    refuse("it uses buffer {}, which is not one of its buffers of {}", handle,
           holds_ints ? "ints" : "floats");
}

int32_t add_launch(ranvier_plan& self, const ranvier_launch* given) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression): the member is a pointer, and its own size is meant
  if (!RANVIER_HAS_MEMBER(given, ranvier_launch, arguments) || given->module == nullptr ||
      given->entry == nullptr || given->signature == nullptr)
    refuse("one of its launches is malformed");
  if (std::strlen(given->signature) > RANVIER_MOST_ARGUMENTS)
    refuse("it gives {} more than {} arguments", quote(given->entry), int{RANVIER_MOST_ARGUMENTS});
  if (self.plan.launches.size() == most_launches) refuse("it has more than {} launches", most_launches);
  Launch launch{given->geometry,
                given->module,
                given->entry,
                given->signature,
                {given->arguments, given->arguments + std::strlen(given->signature)}};
  if ((launch.geometry.elements < 0) == (launch.geometry.teams < 0))
    refuse("it launches {} with no geometry; give that handle elements to cover, or a grid",
           quote(launch.entry));
  for (std::size_t i = 0; i < launch.arguments.size(); ++i) {
    const char type = launch.signature[i];
    if (type != RANVIER_AN_INT && type != RANVIER_A_FLOAT)
      require_buffer(self.plan, launch.arguments[i].integer, type == RANVIER_WRITE_INTS);
  }
  self.plan.launches.push_back(std::move(launch));
  return 0;
}

int32_t repeat(ranvier_plan& self, uint32_t launches, uint32_t times, int32_t gate) {
  Plan& plan = self.plan;
  require_buffer(plan, gate, true);
  const uint32_t end = compiler::next_index(plan.launches);
  const uint32_t free = end - (plan.repeats.empty() ? 0 : plan.repeats.back().launches.end());
  if (launches == 0 || launches > free || times == 0 || times > INT32_MAX)
    refuse("it repeats {} launches {} times, and has {} that it may repeat", launches, times, free);
  plan.repeats.push_back({{end - launches, launches}, times, gate});
  return 0;
}

int32_t emit(ranvier_plan& self, uint32_t graded) {
  self.plan.emits = graded != 0 ? OperatorNode::Emits::graded : OperatorNode::Emits::binary;
  return 0;
}

constexpr ranvier_factory factory{sizeof factory,
                                  &run_callback<&add_buffer>,
                                  &run_callback<&add_table>,
                                  &run_callback<&add_module>,
                                  &run_callback<&add_launch>,
                                  &run_callback<&repeat>,
                                  &run_callback<&emit>};

Setting as_setting(const ranvier_parameter& parameter, const compiler::Argument& argument) {
  if (parameter.type == RANVIER_TEXT) return argument.text;
  if (parameter.type == RANVIER_FLAG) return argument.integers.values[0] != 0;
  return parameter.type == RANVIER_REAL ? argument.reals : convert_tensor<double>(argument.integers);
}

}  // namespace

Plan make_plan(const ranvier_model& model, const compiler::Keys& keys, const Names& from,
               const std::vector<Extents>& operand_shapes, std::uint64_t seed, const TableSource& tables,
               bool is_for_gpu) {
  ranvier_plan self{{}, seed, tables};
  std::vector<ranvier_operand> operands;
  operands.reserve(operand_shapes.size());
  for (const Extents& shape : operand_shapes) {
    operands.push_back({{shape.data(), element_count(shape), compiler::next_index(shape)},
                        from[operands.size()].c_str(),
                        add(self.plan, {.shape = shape, .is_read_only = true})});
  }
  const ranvier_operation operation{sizeof operation,
                                    compiler::next_index(operands),
                                    operands.data(),
                                    &factory,
                                    &self,
                                    add(self.plan, {.shape = {1}, .is_read_only = true}),
                                    is_for_gpu ? 1U : 0U};
  const auto blame = [&](const std::function<void()>& action) {
    at_place(fmt::format("{}: plugin {}", keys.place(), quote(model.name)), action);
  };
  compiler::Draft draft;
  std::optional<compiler::Instance> instance;
  try {
    instance.emplace(model, keys, draft, std::nullopt, core::Group{},
                     compiler::stream_of(seed, "operators", keys.name()), &operation);
  } catch (const InputError&) {
    if (!self.failure) throw;
  }
  blame([&] {
    if (self.failure) std::rethrow_exception(self.failure);
    if (std::ranges::count(self.plan.buffers, "out", &Buffer::name) == 0) refuse("it has no field 'out'");
    if (!draft.variables.empty() || !instance->programs.empty())
      refuse("it declares variables or programs, which are for the cores");
  });
  for (uint32_t i = 0; i < model.parameter_count; ++i) {
    const compiler::Argument& argument = instance->arguments()[i];
    if (argument.given)
      self.plan.keys[model.parameters[i]->name] = as_setting(*model.parameters[i], argument);
  }
  self.plan.warnings = instance->warnings;
  return std::move(self.plan);
}

}  // namespace ranvier::operators
