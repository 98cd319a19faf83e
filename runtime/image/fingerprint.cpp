#include "image/fingerprint.hpp"

#define XXH_INLINE_ALL
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <xxhash.h>

#include <set>

#include "image/live_keys.hpp"
#include "image/logical_order.hpp"
#include "image/notes.hpp"
#include "image/symbols.hpp"
#include "support/text.hpp"

namespace ranvier {
namespace {

using core::slice;
using std::uint32_t;
using std::uint64_t;

class Hash {
 public:
  template <class T>
  Hash& add(std::span<const T> records) {
    value_ = XXH3_64bits_withSeed(records.data(), records.size_bytes(), value_);
    return *this;
  }
  Hash& add(std::initializer_list<std::int64_t> numbers) { return add(std::span(numbers)); }
  [[nodiscard]] uint64_t value() const { return value_; }
  [[nodiscard]] std::string text() const { return text_of(value_); }
  static std::string text_of(uint64_t value) { return fmt::format("#{:016x}", value); }

 private:
  uint64_t value_ = 0;
};

// A sum, since the order in which synapses are visited depends on the profile.
template <class Value>
std::int64_t hash_synapses(const LogicalOrder& order, Value value_of) {
  uint64_t sum = 0;
  order.for_each([&](uint64_t number, uint32_t column, core::Slot slot, const uint64_t* words) {
    const std::array<uint64_t, 2> pair{number, static_cast<uint64_t>(value_of(column, slot, words))};
    sum += XXH3_64bits(pair.data(), sizeof pair);
  });
  return static_cast<std::int64_t>(sum);
}

class Examiner {
 public:
  Examiner(const core::ImageView& image, const RowSource& rows)
      : image_(image), rows_(rows), meanings_(Notes::of(image).meanings) {
    if (meanings_.empty()) meanings_ = hash_programs(image);
  }

  Fingerprint run(const OperatorGraph& operators) {
    for (const OperatorNode& node : operators.nodes) examine(operators, node);
    for (const core::Group& group : image_.groups) examine(group);
    for (const core::Connection& connection : image_.connections) examine(connection);
    return std::move(found_);
  }

 private:
  void note(std::string aspect, std::string value) {
    found_.traits.push_back({object_, std::move(aspect), std::move(value)});
  }
  [[nodiscard]] std::string quoted(core::Range name) const { return quote(image_.name(name)); }
  void note_programs() { note("structural parameters", Hash::text_of(meanings_[objects_seen_++])); }

  void examine_variables(core::Range range) {
    for (uint32_t index = range.first; index < range.end(); ++index) {
      const core::Variable variable = live_keys_.fixed(image_, index);
      if (variable.name.count == 0) continue;  // the compiler added it, or it stands for a constant
      // The length of a ring follows from the connections' delays, which make a clearer message.
      const uint32_t width = variable.role == RANVIER_ACCUMULATOR ? 1 : variable.width;
      Hash hash;
      hash.add({variable.role, variable.side, width, variable.min, variable.max, variable.fill});
      if (variable.initial != core::none)
        hash.add(image_.initial.subspan(variable.initial, variable.words()));
      note(quoted(variable.name), hash.text());
    }
  }

  void examine(const OperatorGraph& graph, const OperatorNode& node) {
    object_ = (node.is_input() ? "input " : "operator ") + quote(node.name);
    note("'op'", quote(node.op));
    note("'from'", fmt::format("[{}]", fmt::join(node.from, ", ")));
    note("'every'", std::to_string(node.every));
    note("seed", std::to_string(graph.seed));
    for (const OperatorField& field : slice(std::span(graph.fields), node.fields))
      note(field.name.empty() ? "state" : quote(field.name), list_text(field.shape));
    for (const auto& [key, setting] : node.keys) {
      Hash value;
      if (const auto* flag = std::get_if<bool>(&setting.value); flag != nullptr)
        value.add(std::span(flag, 1));
      if (const auto* text = std::get_if<std::string>(&setting.value)) value.add(std::span(*text));
      if (const auto* numbers = std::get_if<RealTensor>(&setting.value))
        value.add(std::span(numbers->values));
      note(quote(key), value.text());
    }
  }

  void examine(const core::Group& group) {
    object_ = (group.is_input() ? "input " : "population ") + quoted(group.name);
    note("model", quoted(group.is_input() ? core::Range{} : group.model));  // an input's format may differ
    note("shape", list_text(shape_of(group)));
    note("'every'", std::to_string(group.every));
    note("spikes", group.graded != 0 ? "graded" : "binary");
    note("seed", Hash().add(std::span(&group.stream, 1)).text());
    examine_variables(group.variables);
    note_programs();
  }

  void examine(const core::Connection& connection) {
    object_ = "connection " + quoted(connection.name);
    note("type", quoted(connection.model));
    note("source", connection.source == core::none ? "none" : quoted(image_.groups[connection.source].name));
    note("target", quoted(image_.groups[connection.target].name));
    note("DA", quoted(image_.variables[connection.accumulator].name));
    note("seed", Hash().add(std::span(&connection.stream, 1)).text());
    examine_synapses(connection);
    examine_variables(connection.variables);
    note_programs();
  }

  void examine_synapses(const core::Connection& connection) {
    const LogicalOrder order(image_, rows_, connection);
    note("number of synapses", std::to_string(order.size()));
    Hash wiring;
    wiring.add({connection.addressing}).add(order.starts()).add(std::span(&connection.kernel, 1));
    if (connection.addressing == RANVIER_INDEXED_ROWS) {
      wiring.add({hash_synapses(order, [](uint32_t target, core::Slot, const uint64_t*) { return target; })});
    }
    note("wiring", wiring.text());
    for (const core::Field& field : slice(image_.fields, connection.fields)) {
      Hash hash;
      hash.add({field.width, field.shift, field.min, field.max});
      if (field.is_real != 0 || field.role != RANVIER_LEARNT_FIELD) hash.add({field.is_real, field.role});
      if (field.width != 0) {
        hash.add({hash_synapses(order, [&](uint32_t, core::Slot slot, const uint64_t* words) {
          return core::read_field(field, words, slot);
        })});
      }
      note(quoted(field.name), hash.text());
    }
  }

  const core::ImageView& image_;
  const RowSource& rows_;
  LiveKeys live_keys_ = LiveKeys::of(image_);
  std::vector<uint64_t> meanings_;
  std::size_t objects_seen_ = 0;
  Fingerprint found_;
  std::string object_;
};

// The name of an object that `one` has and `other` lacks, or nothing.
std::string surplus(const Fingerprint& one, const Fingerprint& other) {
  std::set<std::string_view> known;
  for (const Trait& trait : other.traits) known.insert(trait.object);
  const auto found =
      std::ranges::find_if(one.traits, [&](const Trait& trait) { return !known.contains(trait.object); });
  return found == one.traits.end() ? "" : found->object;
}

}  // namespace

std::vector<uint64_t> hash_programs(const core::ImageView& image) {
  const auto code = [&](core::Range range) { return slice(image.code, range); };
  std::vector<uint64_t> hashes;
  for (const core::Group& group : image.groups) {
    Hash hash;
    for (const core::Phase& phase : slice(image.phases, group.phases))
      hash.add(code(phase.code)).add(slice(image.collectives, phase.collectives));
    hashes.push_back(hash.value());
  }
  for (const core::Connection& connection : image.connections) {
    Hash hash;
    hash.add({connection.graded}).add(code(connection.weight)).add(code(connection.finish));
    for (const core::Pass& pass : slice(image.passes, connection.passes)) {
      hash.add(code(pass.code))
          .add({pass.hook, pass.early, pass.period, pass.repeat, pass.gate, pass.source_flag,
                pass.target_flag});
    }
    hashes.push_back(hash.value());
  }
  return hashes;
}

Fingerprint take_fingerprint(const core::ImageView& image, const RowSource& rows,
                             const OperatorGraph& operators) {
  return Examiner(image, rows).run(operators);
}

std::string difference(const Fingerprint& saved, const Fingerprint& present) {
  if (saved.traits == present.traits) return "";
  if (const std::string object = surplus(saved, present); !object.empty()) {
    return fmt::format("it has the {}, and this network does not", object);
  }
  if (const std::string object = surplus(present, saved); !object.empty()) {
    return fmt::format("this network has the {}, and it does not", object);
  }
  const auto [was, is] = std::ranges::mismatch(saved.traits, present.traits);
  if (was == saved.traits.end() || is == present.traits.end() || was->object != is->object ||
      was->aspect != is->aspect) {
    return fmt::format("the {} has other variables, fields or keys",
                       (was == saved.traits.end() ? is : was)->object);
  }
  std::string text = fmt::format("the {} differs in its {}", is->object, is->aspect);
  if (is->value.starts_with('#')) return text;
  return fmt::format("{}: {} in the checkpoint, and {} here", text, was->value, is->value);
}

}  // namespace ranvier
