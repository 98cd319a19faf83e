#include "image/operators.hpp"

#include <algorithm>

#include "support/numbers.hpp"
#include "support/packed.hpp"

namespace ranvier {
namespace {

using std::uint64_t;

constexpr const char* damage = "its operators are malformed";
enum class Stored : std::uint8_t { flag, text, numbers };

void require(bool holds) {
  if (!holds) refuse("{}", damage);
}

void pack(BytePacker& out, const Setting& setting) {
  if (const auto* flag = std::get_if<bool>(&setting.value)) {
    out.number(static_cast<uint64_t>(Stored::flag));
    out.number(*flag ? 1 : 0);
  } else if (const auto* text = std::get_if<std::string>(&setting.value)) {
    out.number(static_cast<uint64_t>(Stored::text));
    out.array(*text);
  } else {
    out.number(static_cast<uint64_t>(Stored::numbers));
    out.array(std::get<RealTensor>(setting.value).shape);
    out.array(std::get<RealTensor>(setting.value).values);
  }
}

uint64_t number_to(Unpacker& in, uint64_t most) {
  const uint64_t number = in.number();
  require(number <= most);
  return number;
}

Setting unpack_setting(Unpacker& in) {
  const auto stored = static_cast<Stored>(number_to(in, static_cast<uint64_t>(Stored::numbers)));
  if (stored == Stored::flag) return in.number() != 0;
  if (stored == Stored::text) return in.text();
  return RealTensor{in.array<uint64_t>(), in.array<double>()};
}

// A host feeds an emitter's `out` to this group as it would an input's row.
void check_emitter(const core::ImageView& image, const OperatorNode& node, const OperatorField& out) {
  require(std::ranges::any_of(image.groups, [&](const core::Group& group) {
    return image.name(group.name) == node.name && group.is_input() && group.size == out.size() &&
           group.every == 1;
  }));
}

}  // namespace

std::uint32_t buffer_size(const Extents& shape) {
  double size = shape.empty() ? 0 : 1;
  for (const uint64_t extent : shape) size *= static_cast<double>(extent);
  if (size < 1 || size > max_buffer_size || shape.size() > core::max_rank) {
    refuse("it has an array of shape {}, and the limits are 1 to {} elements and {} axes", list_text(shape),
           max_buffer_size, core::max_rank);
  }
  return static_cast<std::uint32_t>(size);
}

void OperatorGraph::add_field(std::string name, Extents shape, std::uint32_t role) {
  const core::Variable variable{.side = RANVIER_TARGETS, .lanes = buffer_size(shape)};
  fields.push_back({std::move(name), std::move(shape), role, variable});
  ++nodes.back().fields.count;
}

const OperatorNode* OperatorGraph::find(std::string_view name) const {
  const auto found = std::ranges::find(nodes, name, &OperatorNode::name);
  return found == nodes.end() ? nullptr : &*found;
}

std::uint32_t OperatorGraph::find_field(const OperatorNode& node, std::string_view name) const {
  for (std::uint32_t i = node.fields.first; i < node.fields.end() && !name.empty(); ++i) {
    if (fields[i].name == name) return i;
  }
  return core::none;
}

bool OperatorGraph::has_state() const { return std::ranges::any_of(fields, &OperatorField::is_state); }

uint64_t OperatorGraph::state_bytes() const {
  uint64_t bytes = 0;
  for (const OperatorField& field : fields) bytes += sizeof(float) * field.size();
  return bytes;
}

std::string OperatorGraph::encode() const {
  if (nodes.empty()) return "";
  BytePacker out;
  out.number(seed);
  out.number(nodes.size());
  for (const OperatorNode& node : nodes) {
    out.array(node.name);
    out.array(node.op);
    out.number(node.every);
    out.number(static_cast<uint64_t>(node.emits));
    out.number(node.from.size());
    for (const std::string& operand : node.from) out.array(operand);
    out.number(node.keys.size());
    for (const auto& [key, setting] : node.keys) {
      out.array(key);
      pack(out, setting);
    }
    out.number(node.fields.count);
    for (const OperatorField& field : core::slice(std::span(fields), node.fields)) {
      out.array(field.name);
      out.array(field.shape);
      out.number(field.role);
    }
  }
  return std::move(out.bytes);
}

OperatorGraph OperatorGraph::decode(const core::ImageView& image) {
  OperatorGraph graph;
  Unpacker in({image.operators.data(), image.operators.size()}, damage);
  if (in.left() != 0) graph.seed = in.number();
  for (uint64_t left = image.operators.empty() ? 0 : number_to(in, max_operators); left != 0; --left) {
    OperatorNode& node = graph.nodes.emplace_back(OperatorNode{in.text(), in.text()});
    check_name(node.name, ".");
    node.every = number_to(in, core::max_period);
    node.emits =
        static_cast<OperatorNode::Emits>(number_to(in, static_cast<uint64_t>(OperatorNode::Emits::graded)));
    for (uint64_t count = in.number(); count != 0; --count) node.from.push_back(in.text());
    for (uint64_t count = in.number(); count != 0; --count) {
      Setting& setting = node.keys[in.text()];
      setting = unpack_setting(in);
    }
    node.fields.first = graph.fields.size();
    for (uint64_t count = in.number(); count != 0; --count) {
      std::string name = in.text();
      Extents shape = in.array<uint64_t>();
      graph.add_field(std::move(name), std::move(shape), number_to(in, RANVIER_KEPT_LEARNT));
    }
    const std::uint32_t out = graph.find_field(node, "out");
    require(node.every != 0 && out != core::none && graph.find(node.name) == &node &&
            (!node.is_input() || node.fields.count == 1));
    if (node.emits != OperatorNode::Emits::nothing) check_emitter(image, node, graph.fields[out]);
  }
  require(in.left() == 0 &&
          (image.operator_state.empty() || image.operator_state.size() == graph.state_bytes()));
  return graph;
}

}  // namespace ranvier
