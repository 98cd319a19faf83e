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
  if (index == symbol.connection->delay_field) return false;
  const auto delivery = core::slice(image.code, symbol.connection->weight);
  return image.name(symbol.field->name) == "weights" ||
         (delivery.size() == 2 && delivery[0].op == RANVIER_OP_LOAD_FIELD &&
          static_cast<std::uint32_t>(delivery[0].imm) == index);
}

std::int32_t join_repeat(bool adds, std::int32_t so_far, std::int32_t next, std::uint32_t post,
                         std::uint32_t pre) {
  if (!adds && so_far != next) {
    refuse("the pair post {}, pre {} has synapses with {} and {}, and a matrix holds one value; {}", post,
           pre, so_far, next, list_advice);
  }
  if (adds && __builtin_add_overflow(so_far, next, &so_far))
    refuse("the sum over the pair post {}, pre {} does not fit 32 bits; {}", post, pre, list_advice);
  return so_far;
}

void require_recordable_matrix(const Image& whole, const Symbol& symbol, core::Range rows) {
  const core::ImageView& image = whole.view();
  const bool is_constant = symbol.field != nullptr && symbol.field->width == 0;
  if (symbol.connection->addressing != RANVIER_INDEXED_ROWS || is_constant || is_additive(image, symbol))
    return;
  const bool is_delay = symbol.field != nullptr && !is_writable(image, symbol);
  const Excerpt excerpt(whole, *symbol.connection, rows);
  const auto delay_at = [&](core::Slot slot) {
    return core::read_field(*symbol.field, excerpt.loaded_words(), slot);
  };
  RepeatFinder repeats;
  core::Slot last{};
  excerpt.for_each([&](const Synapse& synapse) {
    if (repeats.is_repeat(synapse)) {
      if (!is_delay) {
        refuse("the pair post {}, pre {} has several synapses, and a matrix holds one value; {}",
               synapse.target, synapse.source, list_advice);
      }
      join_repeat(false, delay_at(last), delay_at(synapse.slot), synapse.target, synapse.source);
    }
    last = synapse.slot;
  });
}

}  // namespace ranvier
