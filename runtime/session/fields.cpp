#include "session/fields.hpp"

#include <numeric>

#include "session/repeats.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// Checks and writes values, each of which comes from a numbered place that `describe` names.
class FieldWriter {
 public:
  FieldWriter(const Symbol& symbol, std::span<uint64_t> words, std::function<std::string(uint64_t)> describe)
      : bits_(symbol.connection->synapse_bits),
        per_word_(core::Packing(bits_).per_word()),
        field_(*symbol.field),
        words_(words),
        describe_(std::move(describe)) {
    if (symbol.connection->addressing == RANVIER_SHARED_KERNEL && field_.width != 0)
      tap_writers_.resize(words.size() * per_word_, unwritten);
  }

  void write(const Synapse& synapse, int value, uint64_t place) {
    if (!core::holds(field_, value)) {
      refuse("{} is {}, but the field holds {}{}", describe_(place), value_text(field_, value),
             range_text(field_),
             field_.is_real != 0
                 ? ". The model sets these bounds, a built-in one from its keys w_min and w_max"
                 : "");
    }
    if (!tap_writers_.empty()) {
      uint64_t& writer = tap_writers_[synapse.copied.word * per_word_ + synapse.copied.bit / bits_];
      if (writer == unwritten) {
        writer = place;
      } else if (const int written = core::read_field(field_, words_.data(), synapse.copied);
                 written != value) {
        refuse("{} is {} and {} is {}, but they share one tap of the kernel", describe_(writer),
               value_text(field_, written), describe_(place), value_text(field_, value));
      }
    }
    core::write_field(field_, words_.data(), synapse.copied, value);
  }

 private:
  static constexpr uint64_t unwritten = UINT64_MAX;

  uint32_t bits_;
  uint32_t per_word_;
  const core::Field& field_;
  std::span<uint64_t> words_;
  std::function<std::string(uint64_t)> describe_;
  std::vector<uint64_t> tap_writers_;  // of a shared kernel: the place that first wrote each stored synapse
};

constexpr uint64_t pair_key(uint32_t source, uint32_t target) { return uint64_t{source} << 32 | target; }

}  // namespace

FieldReader::FieldReader(const core::ImageView& image, const Symbol& symbol)
    : fields_(core::slice(image.fields, symbol.connection->fields)) {
  if (symbol.field != nullptr) field_ = *symbol.field;
  if (symbol.view != nullptr) code_ = core::slice(image.code, symbol.view->code);
  values_.resize(code_.size());
  if (std::ranges::any_of(code_, core::is_float_operation, &core::Instruction::op)) float_mode_.emplace();
}

// A verified view has only constants, fields and arithmetic.
int FieldReader::evaluate(const uint64_t* words, core::Slot slot) {
  for (std::size_t i = 0; i < code_.size(); ++i) {
    const auto [op, a, b, c, imm] = code_[i];
    if (op == RANVIER_OP_EMIT) return values_[a];
    values_[i] = op == RANVIER_OP_CONST        ? imm
                 : op == RANVIER_OP_LOAD_FIELD ? core::read_field(fields_[imm], words, slot)
                                               : core::compute(op, values_[a], values_[b], values_[c], imm);
  }
  return 0;
}

Tensor read_matrix(const core::ImageView& image, const Symbol& symbol, const Excerpt& excerpt,
                   const uint64_t* words) {
  const core::Range rows = excerpt.targets();
  const core::Range columns = excerpt.sources();
  Tensor matrix{{rows.count, columns.count}, {}};
  matrix.values.resize(element_count(matrix.shape));
  FieldReader value_at(image, symbol);
  const RepeatJoiner join(image, symbol);
  RepeatFinder repeats;
  excerpt.for_each(words, [&](const Synapse& synapse) {
    std::int32_t& cell =
        matrix.values[uint64_t{synapse.target - rows.first} * columns.count + synapse.source - columns.first];
    const int value = value_at(words, synapse.copied);
    cell = repeats.is_repeat(synapse) ? join(cell, value, synapse.target, synapse.source) : value;
  });
  return matrix;
}

Tensor read_list(const core::ImageView& image, const Symbol& symbol, const Excerpt& excerpt,
                 const uint64_t* words) {
  const core::Range rows = excerpt.targets();
  std::vector<uint64_t> next(rows.count + 1);
  excerpt.for_each(words, [&](const Synapse& synapse) { ++next[synapse.target - rows.first + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  Tensor list{{next.back(), 3}, {}};
  list.values.resize(element_count(list.shape));
  FieldReader value_at(image, symbol);
  excerpt.for_each(words, [&](const Synapse& synapse) {
    std::int32_t* entry = &list.values[3 * next[synapse.target - rows.first]++];
    entry[0] = static_cast<std::int32_t>(synapse.target);
    entry[1] = static_cast<std::int32_t>(synapse.source);
    entry[2] = value_at(words, synapse.copied);
  });
  return list;
}

void require_writable(const core::ImageView& image, const Symbol& symbol) {
  if (symbol.view != nullptr) refuse("it is computed from other fields, so it cannot be written");
  if (!is_writable(image, symbol))
    refuse("{}", symbol.field != nullptr
                     ? "these delays never change after the load, since no rule learns them"
                     : "it can only be read");
}

void write_matrix(const Symbol& symbol, const Excerpt& excerpt, const Tensor& values,
                  std::span<uint64_t> words) {
  const core::Range rows = excerpt.targets();
  const bool for_all = values.shape.empty();
  const auto element = [&](uint64_t cell) { return element_text(values.shape, cell); };
  FieldWriter writer(symbol, words, element);
  std::vector<bool> has_synapse(values.values.size());
  excerpt.for_each(words.data(), [&](const Synapse& synapse) {
    const uint64_t cell = for_all ? 0 : (synapse.target - rows.first) * symbol.shape[1] + synapse.source;
    if (!for_all && has_synapse[cell])
      refuse("{} stands for several synapses of one pair; write them as a list", element(cell));
    has_synapse[cell] = true;
    writer.write(synapse, values.values[cell], cell);
  });
  for (uint64_t cell = 0; !for_all && cell < has_synapse.size(); ++cell) {
    const bool is_zero = (values.values[cell] & (symbol.is_real() ? core::magnitude_bits : -1)) == 0;
    if (!has_synapse[cell] && !is_zero) {
      refuse("{} is {}, but there is no synapse there", element(cell),
             value_text(*symbol.field, values.values[cell]));
    }
  }
}

SynapseList::SynapseList(const Symbol& symbol, const Tensor& list) : symbol_(symbol), list_(list) {
  entries_.reserve(list.shape[0]);
  for (uint64_t place = 0; place < list.shape[0]; ++place) {
    const auto target = static_cast<uint32_t>(list.values[3 * place]);
    const auto source = static_cast<uint32_t>(list.values[3 * place + 1]);
    if (target >= symbol.shape[0] || source >= symbol.shape[1])
      refuse("{} lies outside the shape {}", describe(place), list_text(symbol.shape));
    entries_.push_back({pair_key(source, target), place});
  }
  std::ranges::sort(entries_);
}

std::string SynapseList::describe(uint64_t place) const {
  return fmt::format("entry {} (post {}, pre {})", place, list_.values[3 * place],
                     list_.values[3 * place + 1]);
}

std::vector<core::Submatrix> SynapseList::submatrices(const core::ImageView& image) const {
  // In indexed rows each submatrix costs a search, so targets that lie about a word apart share one.
  const core::Connection& connection = *symbol_.connection;
  const uint64_t target_gap = connection.addressing != RANVIER_INDEXED_ROWS
                                  ? 0
                                  : symbol_.shape[0] * symbol_.shape[1] /
                                        (image.stored_synapses(connection) + 1) *
                                        core::Packing(connection.synapse_bits).per_word();
  std::vector<core::Submatrix> parts;
  for (const Entry& entry : entries_) {
    const auto source = static_cast<uint32_t>(entry.pair >> 32);
    const auto target = static_cast<uint32_t>(entry.pair);
    if (parts.empty() || parts.back().sources.first != source ||
        target > parts.back().targets.end() + target_gap)
      parts.push_back({{source, 1}, {target, 0}});
    parts.back().targets.count = target + 1 - parts.back().targets.first;
  }
  return parts;
}

void SynapseList::write(const Excerpt& excerpt, std::span<uint64_t> words) const {
  FieldWriter writer(symbol_, words, [this](uint64_t place) { return describe(place); });
  std::vector<bool> is_used(entries_.size());
  // A pair's synapses are visited one after another, and take its entries in the order of the list.
  RepeatFinder repeats;
  std::span<const Entry> of_pair;
  std::size_t ordinal = 0;
  excerpt.for_each(words.data(), [&](const Synapse& synapse) {
    if (!repeats.is_repeat(synapse)) {
      of_pair =
          std::ranges::equal_range(entries_, pair_key(synapse.source, synapse.target), {}, &Entry::pair);
      ordinal = 0;
    }
    if (of_pair.empty()) return;
    if (ordinal == of_pair.size())
      refuse("{} names a pair with more synapses than the list has for it", describe(of_pair.back().place));
    const uint64_t place = of_pair[ordinal++].place;
    is_used[place] = true;
    writer.write(synapse, list_.values[3 * place + 2], place);
  });
  for (uint64_t place = 0; place < is_used.size(); ++place) {
    if (!is_used[place]) refuse("{} has no synapse, or is one too many for its pair", describe(place));
  }
}

}  // namespace ranvier
