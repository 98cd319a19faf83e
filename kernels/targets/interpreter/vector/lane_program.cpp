#include "targets/interpreter/vector/lane_program.hpp"

#include <algorithm>

#include "core/budget.hpp"

namespace ranvier::kernels {
namespace {

using std::uint32_t;

constexpr std::size_t most_kept_draws = 8;
constexpr std::size_t spare_rows = 3;  // of scratch: one for every plan, and two for a mask of arrivals

const SimdLoops& widest_loops() {
#ifdef RANVIER_HAS_AVX_LOOPS
  if (__builtin_cpu_supports("avx512bw")) return avx512_loops;
  if (__builtin_cpu_supports("avx2")) return avx2_loops;
#endif
  return baseline_loops;
}

Spread spread_of(const LaneAxis& axis) {
  return axis.is_same() ? Spread::same : axis.is_run() ? Spread::run : Spread::other;
}

}  // namespace

LaneContext::LaneContext(const core::ImageView& own_image, Shard own_shard, int* own_state)
    : image(own_image),
      shard(own_shard),
      state(own_state),
      simd(widest_loops()),
      scratch((core::longest_program(image) + spare_rows) * most_chunk_lanes) {}

LaneProgram::LaneProgram(LaneContext& context, Code code, const LaneSite& site)
    : context_(context),
      program_{context.image, code, site.hook, site.fields},
      all_lanes_(site.all_lanes),
      uniforms_(program_.element_word(code.size())),
      frame_{.bases = {uniforms_.data(), context.scratch.data()},
             .state = context.state,
             .variables = context.image.variables.data(),
             .planes = site.planes,
             .hook = site.hook,
             .stream = site.stream,
             .first_target = site.hook == RANVIER_SOURCE_PASS
                                 ? 0
                                 : static_cast<int>(context.shard.first_neuron(site.group)),
             .overflow = &context.overflow} {
  // A field without bits is a constant.
  std::vector<core::Instruction> known(program_.code.begin(), program_.code.end());
  for (core::Instruction& each : known) {
    if (each.op == RANVIER_OP_LOAD_FIELD && site.fields[each.imm].width == 0)
      each = {RANVIER_OP_CONST, 0, 0, 0, site.fields[each.imm].min};
  }
  program_.is_uniform = find_uniform(context.image, known);
  for (uint32_t i = 0; i < known.size(); ++i) {
    const int op = known[i].op;
    const uint32_t element = element_operand(known[i]);
    if (op == RANVIER_OP_CONST) {
      uniforms_[i + 1] = known[i].imm;
    } else if (program_.is_uniform[i] || (op == RANVIER_OP_TAKE && site.hook == RANVIER_UPDATE) ||
               (element != core::none && program_.is_uniform[element])) {
      changing_uniforms_.push_back(i);
    }
    if (op == RANVIER_OP_RANDOM && all_lanes_ != 0 && program_.kept_draws.size() < most_kept_draws)
      program_.kept_draws.push_back(i);
    has_tap_variables_ |=
        core::names_variable(op, site.hook) && frame_.variables[known[i].imm].side == RANVIER_TAPS;
    emits_ |= op == RANVIER_OP_EMIT;
  }
  program_.draw_pitch = (all_lanes_ + strip_lanes - 1) / strip_lanes * strip_lanes;
  draws_.resize(4 * program_.kept_draws.size() * program_.draw_pitch);
}

void LaneProgram::evaluate(uint32_t i) {
  const auto [op, a, b, c, imm] = program_.code[i];
  int* const values = uniforms_.data() + 1;
  if (core::is_arithmetic(op)) {
    values[i] = core::compute(op, values[a], values[b], values[c], imm);
  } else if (core::loads_variable(op)) {
    const core::Variable& variable = frame_.variables[imm];
    const int element =
        op == RANVIER_OP_LOADX ? core::clamp_element(values[a], static_cast<int>(variable.width)) : 0;
    values[i] = frame_.state[variable.offset + element * variable.lanes +
                             frame_.axis(base_of(variable, frame_.hook)).first];
  } else if (op == RANVIER_OP_SOURCE || op == RANVIER_OP_TARGET) {
    values[i] = static_cast<int>(op == RANVIER_OP_SOURCE ? frame_.block.source.first
                                                         : frame_.first_target + frame_.block.target.first);
  } else {
    values[i] = op == RANVIER_OP_ITER
                    ? frame_.iter
                    : static_cast<int>(op == RANVIER_OP_CLOCK ? frame_.step % imm : frame_.step);
  }
}

void LaneProgram::begin(int iter, bool checks) {
  frame_.step = context_.step;
  frame_.iter = iter;
  checks_ = checks;
  for (const uint32_t i : changing_uniforms_) {
    if (program_.is_uniform[i]) {
      evaluate(i);
      continue;
    }
    const core::Instruction& access = program_.code[i];
    const core::Variable& variable = frame_.variables[access.imm];
    const int element =
        access.op == RANVIER_OP_TAKE
            ? static_cast<int>(variable.width == 1 ? 0 : frame_.step % variable.width)
            : core::clamp_element(uniforms_[element_operand(access) + 1], static_cast<int>(variable.width));
    uniforms_[program_.element_word(i)] = static_cast<int>(element * variable.lanes);
  }
  if (!draws_.empty()) renew_draws();
}

void LaneProgram::renew_draws() {
  const std::pair wanted{frame_.step / 4, frame_.iter};
  if (std::exchange(drawn_for_, wanted) == wanted) return;
  frame_.block = {static_cast<int>(all_lanes_)};
  (frame_.hook == RANVIER_SOURCE_PASS ? frame_.block.source : frame_.block.target) = {0, 1};
  for (std::size_t k = 0; k < program_.kept_draws.size(); ++k) {
    context_.simd.draw_four(frame_, program_.code[program_.kept_draws[k]].imm,
                            &draws_[k * program_.draw_pitch], draws_.size() / 4);
  }
}

uint32_t* LaneProgram::run(const LaneBlock& block) {
  const BlockShape shape{spread_of(block.source), spread_of(block.target), spread_of(block.synapse), checks_,
                         context_.has_carried};
  auto plan = std::ranges::find(plans_, shape, &LanePlan::shape);
  if (plan == plans_.end()) plan = plans_.insert(plan, plan_lanes(program_, shape));
  frame_.block = block;
  for (const uint32_t i : plan->block_uniforms) evaluate(i);
  const auto start = [&](const LaneAxis& axis) {
    return axis.is_run() ? frame_.state + axis.first : nullptr;
  };
  frame_.bases[static_cast<int>(Base::sources)] = start(block.source);
  frame_.bases[static_cast<int>(Base::targets)] = start(block.target);
  frame_.bases[static_cast<int>(Base::synapses)] = has_tap_variables_ ? start(block.synapse) : nullptr;
  frame_.bases[static_cast<int>(Base::draws)] =
      draws_.empty()
          ? nullptr
          : &draws_[frame_.step % 4 * (draws_.size() / 4) + block.source.first + block.target.first];
  context_.simd.run(plan->operations.data(), frame_);
  return frame_.block.spikes;
}

}  // namespace ranvier::kernels
