#include "inspector/view.hpp"

#include <charconv>
#include <map>

#include "inspector/variable_numbers.hpp"
#include "support/text.hpp"

namespace ranvier::inspector {
namespace {

using std::uint32_t;

// The keys of a view, whose values are all numbers.
class Query {
 public:
  explicit Query(const HttpQuery& pairs) {
    for (const auto& [key, text] : pairs) {
      const char* end = text.data() + text.size();
      const auto parsed = std::from_chars(text.data(), end, numbers_[key]);
      if (parsed.ec != std::errc{} || parsed.ptr != end)
        refuse("{} is not KEY=NUMBER", quote(fmt::format("{}={}", key, text)));
    }
  }

  std::optional<uint32_t> take(std::string_view key, std::uint64_t end) {
    const auto found = numbers_.extract(key);
    if (!found) return std::nullopt;
    if (found.mapped() >= end) refuse("{} is {}, and must be below {}", key, found.mapped(), end);
    return found.mapped();
  }

  core::Range take_range(std::string_view first_key, std::string_view count_key, uint32_t size) {
    const uint32_t first = take(first_key, size).value_or(0);
    const uint32_t count = take(count_key, size - first + 1).value_or(size - first);
    if (count == 0) refuse("{} is 0", count_key);
    return {first, count};
  }

  void require_all_taken() const {
    if (!numbers_.empty())
      refuse("the key {} is not known, or needs another", quote(numbers_.begin()->first));
  }

 private:
  std::map<std::string_view, uint32_t> numbers_;
};

void parse_field(Query& query, const core::ImageView& image, const core::Connection& connection, View& view) {
  Members fields = members_of(image, connection);
  std::erase_if(fields, [](const auto& member) { return member.second.variable != nullptr; });
  if (fields.empty()) refuse("the connection {} has no fields", quote(image.name(connection.name)));
  const auto& [name, field] = fields[query.take("field", fields.size()).value_or(0)];
  view.field = field;
  const uint32_t targets = image.groups[connection.target].size;
  const uint32_t sources = image.groups[connection.source].size;
  view.targets = query.take_range("post", "posts", targets);
  view.sources = query.take_range("pre", "pres", sources);
  view.shows_change = query.take("change", 2) == 1U;
  view.mark = query.take("mark", core::none).value_or(0);
  view.shows_pictures = query.take("pictures", 2) == 1U;
  const auto post = query.take("synapse_post", targets);
  if (!post) return;
  const uint32_t pre = query.take("synapse_pre", sources).value_or(0);
  view.synapse = {*post, pre};
  if (query.take("synapse_curve", 2) == 1U && image.learns(connection))
    view.synapse_curve = {fmt::format("{}.{}", image.name(connection.name), name), *post, pre};
}

// A population and a connection of one name may both have a member of another, which then has no curve.
std::optional<CurveTarget> if_unambiguous(const Image& whole, CurveTarget target) try {
  std::ignore = resolve(whole, target.name);
  return target;
} catch (const InputError&) {
  return std::nullopt;
}

// "OBJECT.VARIABLE", or nothing if users cannot name the variable or steps cannot change it.
std::optional<std::string> changing_variable(const Image& whole, uint32_t index) {
  const core::ImageView& image = whole.view();
  if (index >= image.variables.size()) return operator_field_name(whole, index);
  const core::Variable& variable = image.variables[index];
  if (!is_visible(variable) || variable.role == RANVIER_PARAMETER || variable.role == RANVIER_TABLE)
    return std::nullopt;
  const auto named = [&](const auto& owner) {
    return fmt::format("{}.{}", image.name(owner.name), image.name(variable.name));
  };
  for (const core::Group& group : image.groups) {
    if (group.variables.contains(index)) return named(group);
  }
  for (const core::Connection& connection : image.connections) {
    if (connection.variables.contains(index)) return named(connection);
  }
  return std::nullopt;
}

}  // namespace

std::string operator_field_name(const Image& whole, uint32_t variable) {
  const OperatorGraph& graph = whole.operators();
  const uint32_t field = variable - whole.view().variables.size();
  const auto node = std::ranges::find_if(
      graph.nodes, [&](const OperatorNode& each) { return each.fields.contains(field); });
  return node->name + "." + graph.fields[field].name;
}

View View::parse(const HttpQuery& pairs, const Image& whole) {
  const core::ImageView& image = whole.view();
  const std::vector<OperatorField>& fields = whole.operators().fields;
  Query query(pairs);
  View view;
  if (const auto connection = query.take("connection", image.connections.size())) {
    parse_field(query, image, image.connections[*connection], view);
    if (view.synapse_curve) view.synapse_curve = if_unambiguous(whole, *view.synapse_curve);
  }
  view.group = query.take("group", image.groups.size());
  view.variable = query.take("variable", image.variables.size() + fields.size());
  if (view.variable) view.variable = VariableNumbers(image).index_of(*view.variable);
  if (const auto index = view.variable) {
    const std::size_t own = image.variables.size();
    view.element =
        query.take("element", *index < own ? image.variables[*index].words() : fields[*index - own].size())
            .value_or(0);
    if (query.take("variable_curve", 2) == 1U) {
      if (const auto name = changing_variable(whole, *index))
        view.variable_curve = if_unambiguous(whole, {*name, view.element});
    }
  }
  view.shows_rates = query.take("rates", 2) == 1U;
  query.require_all_taken();
  return view;
}

}  // namespace ranvier::inspector
