#include "session/repeats.hpp"

#include "support/text.hpp"

namespace ranvier {
namespace {

constexpr const char* list_advice =
    "read it as a list: --list, get_synapses, or a probe of format \"synapses\"";

// Whether a weight hook gives a real field times constants. For a real DA the compiler follows that with
// rounding, which adds half with the number's sign, and with a clamp that never acts.
bool delivers_real_field(std::span<const core::Instruction> code, std::uint32_t field) {
  const auto either_is = [&](const core::Instruction& each, int op) {
    return code[each.a].op == op || code[each.b].op == op;
  };
  const auto belongs = [&](const core::Instruction& each) {
    switch (each.op) {
      case RANVIER_OP_LOAD_FIELD: return static_cast<std::uint32_t>(each.imm) == field;
      case RANVIER_OP_FADD: return either_is(each, RANVIER_OP_OR);
      case RANVIER_OP_FTOI: return code[each.a].op == RANVIER_OP_FADD;
      case RANVIER_OP_FMUL:
      case RANVIER_OP_AND:
      case RANVIER_OP_OR:
      case RANVIER_OP_MIN:
      case RANVIER_OP_MAX: return either_is(each, RANVIER_OP_CONST);
      default: return each.op == RANVIER_OP_CONST || each.op == RANVIER_OP_EMIT;
    }
  };
  return std::ranges::count(code, RANVIER_OP_LOAD_FIELD, &core::Instruction::op) == 1 &&
         std::ranges::count(code, RANVIER_OP_FTOI, &core::Instruction::op) == 1 &&
         std::ranges::all_of(code, belongs);
}

}  // namespace

bool is_additive(const core::ImageView& image, const Symbol& symbol) {
  if (symbol.view != nullptr) return image.name(symbol.view->name) == "weights";
  const auto index =
      static_cast<std::uint32_t>(symbol.field - &image.fields[symbol.connection->fields.first]);
  if (is_delay(image, symbol)) return false;
  const auto delivery = core::slice(image.code, symbol.connection->weight);
  if (image.name(symbol.field->name) == "weights") return true;
  if (symbol.is_real()) return delivers_real_field(delivery, index);
  return delivery.size() == 2 && delivery[0].op == RANVIER_OP_LOAD_FIELD &&
         static_cast<std::uint32_t>(delivery[0].imm) == index;
}

std::int32_t RepeatJoiner::operator()(std::int32_t so_far, std::int32_t next, std::uint32_t post,
                                      std::uint32_t pre) const {
  if (!adds_) {
    if (so_far == next) return so_far;
    refuse("the pair post {}, pre {} has synapses with {} and {}, and a matrix holds one value; {}", post,
           pre, value_text(is_real_, so_far), value_text(is_real_, next), list_advice);
  }
  std::int32_t sum = 0;
  if (is_real_) sum = core::float_bits(core::as_float(so_far) + core::as_float(next));
  if (is_real_ ? !core::is_finite(sum) : __builtin_add_overflow(so_far, next, &sum))
    refuse("the sum over the pair post {}, pre {} does not fit 32 bits; {}", post, pre, list_advice);
  return sum;
}

void require_recordable_matrix(const Image& whole, const Symbol& symbol, core::Range rows) {
  const core::ImageView& image = whole.view();
  const bool is_constant = symbol.field != nullptr && symbol.field->width == 0;
  if (is_constant || is_additive(image, symbol)) return;
  if (symbol.connection->has_slots())
    refuse("rewiring may give a pair several synapses, and a matrix holds one value; {}", list_advice);
  if (symbol.connection->addressing != RANVIER_INDEXED_ROWS) return;
  const bool is_fixed_delay = symbol.field != nullptr && !is_writable(image, symbol);
  const RepeatJoiner join(image, symbol);
  const Excerpt excerpt(whole, *symbol.connection, rows);
  const auto delay_at = [&](core::Slot slot) {
    return core::read_field(*symbol.field, excerpt.loaded_words(), slot);
  };
  RepeatFinder repeats;
  core::Slot last{};
  excerpt.for_each(nullptr, [&](const Synapse& synapse) {
    if (repeats.is_repeat(synapse)) {
      if (!is_fixed_delay) {
        refuse("the pair post {}, pre {} has several synapses, and a matrix holds one value; {}",
               synapse.target, synapse.source, list_advice);
      }
      join(delay_at(last), delay_at(synapse.slot), synapse.target, synapse.source);
    }
    last = synapse.slot;
  });
}

}  // namespace ranvier
