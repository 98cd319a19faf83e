#include "session/fields.hpp"

#include <map>

#include "core/segment_view.hpp"
#include "support/numbers.hpp"

namespace ranvier {
namespace {

using std::uint32_t;
using std::uint64_t;

// Calls visit(cell of the matrix, segment, slot) for each synapse into the rows.
template <class Visit>
void for_each_cell(const core::ImageView& image, const core::Connection& connection, core::Range rows,
                   Visit visit) {
  const uint32_t sources = image.groups[connection.source].size;
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    const core::SegmentView view(image, connection, segment);
    if (view.neurons().end() <= rows.first || view.neurons().first >= rows.end()) continue;
    for (uint32_t source = 0; source < sources; ++source) {
      view.for_each_from(source, [&](uint32_t target, core::Slot slot) {
        if (rows.contains(target)) visit(uint64_t{target - rows.first} * sources + source, segment, slot);
      });
    }
  }
}

// A verified view has only constants, fields and arithmetic.
class ViewEvaluator {
 public:
  ViewEvaluator(const core::ImageView& image, const Symbol& symbol)
      : code_(core::slice(image.code, symbol.view->code)),
        fields_(core::slice(image.fields, symbol.connection->fields)),
        values_(code_.size()) {}

  int operator()(const uint64_t* words, core::Slot slot) {
    for (std::size_t i = 0; i < code_.size(); ++i) {
      const auto [op, a, b, c, imm] = code_[i];
      if (op == RANVIER_OP_EMIT) return values_[a];
      values_[i] = op == RANVIER_OP_CONST        ? imm
                   : op == RANVIER_OP_LOAD_FIELD ? core::read_field(fields_[imm], words, slot)
                                                 : core::compute(op, values_[a], values_[b], values_[c], imm);
    }
    return 0;
  }

 private:
  std::span<const core::Instruction> code_;
  std::span<const core::Field> fields_;
  std::vector<int> values_;
};

}  // namespace

Tensor read_matrix(const core::ImageView& image, const Symbol& symbol, std::span<const uint64_t> words,
                   core::Range rows) {
  Tensor matrix{{rows.count, symbol.shape[1]}, {}};
  matrix.values.resize(element_count(matrix.shape));
  const auto gather = [&](auto value_at) {
    for_each_cell(image, *symbol.connection, rows, [&](uint64_t cell, const core::Segment&, core::Slot slot) {
      matrix.values[cell] = core::add(matrix.values[cell], value_at(words.data(), slot));
    });
  };
  if (symbol.view != nullptr) {
    gather(ViewEvaluator(image, symbol));
  } else {
    gather([field = *symbol.field](const uint64_t* from, core::Slot slot) {
      return core::read_field(field, from, slot);
    });
  }
  return matrix;
}

void write_matrix(const core::ImageView& image, const Symbol& symbol, const Tensor& values, core::Range rows,
                  std::span<uint64_t> words) {
  const core::Connection& connection = *symbol.connection;
  if (symbol.view != nullptr) refuse("it is computed from other fields, so it cannot be written");
  const core::Field& field = *symbol.field;
  if (static_cast<uint64_t>(&field - &image.fields[connection.fields.first]) == connection.delay_field) {
    refuse("delays never change after the load");
  }

  const bool for_all = values.shape.empty();
  const auto element = [&](uint64_t cell) { return element_text(values.shape, cell); };
  std::vector<bool> has_synapse(values.values.size());
  std::map<std::pair<uint64_t, uint32_t>, uint64_t> kernel_cells;  // by slot within a core's copy
  for_each_cell(image, connection, rows, [&](uint64_t cell, const core::Segment& segment, core::Slot slot) {
    if (for_all) cell = 0;
    const int value = values.values[cell];
    if (!core::holds(field, value)) {
      refuse("{} is {}, but the field holds {}", element(cell), value, range_text(field));
    }
    if (!for_all && has_synapse[cell]) refuse("{} stands for several synapses of one pair", element(cell));
    has_synapse[cell] = true;
    core::write_field(field, words.data(), slot, value);
    if (connection.addressing != RANVIER_SHARED_KERNEL || field.width == 0) return;
    const uint64_t twin =
        kernel_cells.try_emplace({slot.word - segment.first_word, slot.bit}, cell).first->second;
    if (values.values[twin] != value) {
      refuse("{} is {} and {} is {}, but they share one tap of the kernel", element(twin),
             values.values[twin], element(cell), value);
    }
  });
  for (uint64_t cell = 0; !for_all && cell < has_synapse.size(); ++cell) {
    if (!has_synapse[cell] && values.values[cell] != 0) {
      refuse("{} is {}, but there is no synapse there", element(cell), values.values[cell]);
    }
  }
  for (const core::Segment& segment : core::slice(image.segments, connection.segments)) {
    for (const auto& [slot, cell] : kernel_cells) {
      core::write_field(field, words.data(), {segment.first_word + slot.first, slot.second},
                        values.values[cell]);
    }
  }
}

}  // namespace ranvier
