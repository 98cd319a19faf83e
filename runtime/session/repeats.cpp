#include "session/repeats.hpp"

#include "support/text.hpp"

namespace ranvier {
namespace {

constexpr const char* list_advice =
    "read it as a list: --list, get_synapses, or a probe of format \"synapses\"";

}  // namespace

bool is_additive(const core::ImageView& image, const Symbol& symbol) {
  if (symbol.view != nullptr) return image.name(symbol.view->name) == "weights";
  const auto index =
      static_cast<std::uint32_t>(symbol.field - &image.fields[symbol.connection->fields.first]);
  if (is_delay(image, symbol)) return false;
  const auto delivery = core::slice(image.code, symbol.connection->weight);
  return image.name(symbol.field->name) == "weights" ||
         (delivery.size() == 2 && delivery[0].op == RANVIER_OP_LOAD_FIELD &&
          static_cast<std::uint32_t>(delivery[0].imm) == index);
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
