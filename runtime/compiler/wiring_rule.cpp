#include "compiler/wiring_rule.hpp"

#include <numeric>

#include "compiler/listed_neurons.hpp"
#include "compiler/samplers.hpp"
#include "core/format.hpp"

namespace ranvier::compiler {
namespace {

// Draws `count` different numbers below `candidates`, by Floyd's algorithm.
void draw_distinct(RandomDraws& draws, std::uint32_t count, std::uint32_t candidates,
                   std::vector<std::uint32_t>& out) {
  thread_local std::vector<std::uint64_t>
      marks;  // all 0 between calls, so that a row does not cost the candidates
  marks.resize(std::max<std::size_t>(marks.size(), candidates / 64 + 1));
  out.resize(count);
  std::uint64_t* const taken = marks.data();
  std::uint32_t last = candidates - count;
  for (std::uint32_t& pick : out) {
    pick = draws.below(last + 1);
    if ((taken[pick / 64] >> pick % 64 & 1) != 0) pick = last;
    taken[pick / 64] |= std::uint64_t{1} << pick % 64;
    ++last;
  }
  for (const std::uint32_t pick : out) taken[pick / 64] = 0;
}

// The name in a key's "column(NAME)", if it has that form.
std::optional<std::string> column_named_by(const Keys& keys, const char* key) {
  const std::optional<Formula> formula = keys.formula(key);
  if (!formula || formula->name != "column") return std::nullopt;
  return at_place(keys.place(key), [&] { return *formula->texts({"name"}, 1)[0]; });
}

}  // namespace

WiringRule::WiringRule(const Keys& keys, Parameters parameters, const ConnectionEnd& from,
                       const ConnectionEnd& to, DrawKey draws)
    : keys_(keys), parameters_(parameters), from_(from), to_(to), draws_(draws) {
  if (from.keys == nullptr) keys.fail_missing("from");
  for (const ranvier_parameter* parameter : parameters) {
    const bool is_required =
        (parameter->flags & RANVIER_REQUIRED) != 0 && (parameter->flags & RANVIER_HOST_READS) != 0;
    if (is_required && !keys.has(parameter->name) && !has("table")) keys.fail_missing(parameter->name);
  }
  avoids_self_ = has("self_connections") && !keys.flag("self_connections") && from.keys == to.keys;
  with_replacement_ = has("with_replacement") && keys.flag("with_replacement");
  const std::string key = chosen_key();
  if (key == "table") {
    read_table();
  } else if (key == "pre" || key == "post") {
    read_lists();
  } else if (key == "one_to_one") {
    read_one_to_one();
  } else if (key == "indegree") {
    read_degrees("indegree", to_, from_);
    store_indegree();
  } else if (key == "outdegree") {
    kind_ = Kind::outdegree;
    read_degrees("outdegree", from_, to_);
  } else if (key == "radius" || key == "falloff") {
    read_distance();
  } else {
    read_probability();
  }
}

bool WiringRule::has(const char* key) const {
  return keys_.has(key) && std::ranges::any_of(parameters_, [&](const ranvier_parameter* parameter) {
           return (parameter->flags & RANVIER_HOST_READS) != 0 && std::string_view(parameter->name) == key;
         });
}

// The key that decides the rule, or nothing for all to all. Refuses the keys of any other rule.
std::string WiringRule::chosen_key() const {
  const std::vector<std::pair<const char*, Names>> rules{{"table", {"pre", "post", "columns"}},
                                                         {"pre", {"post"}},
                                                         {"post", {}},
                                                         {"one_to_one", {}},
                                                         {"indegree", {"with_replacement"}},
                                                         {"outdegree", {"with_replacement"}},
                                                         {"radius", {"falloff", "probability"}},
                                                         {"falloff", {"probability"}},
                                                         {"probability", {}}};
  const auto is_on = [&](const char* key) {
    return has(key) && (key != std::string_view("one_to_one") || keys_.flag(key));
  };
  const auto chosen = std::ranges::find_if(rules, [&](const auto& rule) { return is_on(rule.first); });
  const auto is_stray = [&](const char* key) {
    return is_on(key) && (chosen == rules.end() || (std::string_view(key) != chosen->first &&
                                                    std::ranges::count(chosen->second, key) == 0));
  };
  for (const auto& [key, others] : rules) {
    if (is_stray(key)) keys_.fail(key, "it cannot go with '{}', which is another wiring rule", chosen->first);
  }
  if (is_stray("with_replacement")) keys_.fail("with_replacement", "it needs 'indegree' or 'outdegree'");
  if (is_stray("columns")) keys_.fail("columns", "it needs 'table'");
  return chosen != rules.end() ? chosen->first : "";
}

void WiringRule::read_probability() {
  if (has("probability")) probability_ = keys_.real("probability", 0, 1, 1);
  const double expected =
      probability_ * static_cast<double>(std::uint64_t{from_.slice.size()} * to_.slice.size());
  if (expected > core::max_stored_synapses) {
    keys_.fail(has("probability") ? "probability" : "",
               "it gives about {} synapses, and a connection holds at most {}",
               static_cast<std::uint64_t>(expected), core::max_stored_synapses);
  }
}

void WiringRule::read_one_to_one() {
  kind_ = Kind::one_to_one;
  list_length_ = from_.slice.size();
  if (from_.slice.size() != to_.slice.size()) {
    keys_.fail("one_to_one",
               "'from' has {} neurons and 'to' has {}; make them equal with a slice, such as \"NAME[0:{}]\"",
               from_.slice.size(), to_.slice.size(), std::min(from_.slice.size(), to_.slice.size()));
  }
}

void WiringRule::read_distance() {
  kind_ = Kind::distance;
  const double peak = has("probability") ? keys_.real("probability", 0, 1, 1) : 1;
  const double radius = has("radius") ? keys_.real("radius", 0, HUGE_VAL, 0) : HUGE_VAL;
  const std::string text = has("falloff") ? keys_.text("falloff") : "";
  const Geometry& places = geometry();
  distance_ = at_place(keys_.place("falloff"), [&] {
    if (has("falloff") && !Formula::is_meant(text))
      refuse(R"x(it must be "gaussian(std)" or "exponential(beta)")x");
    return std::make_unique<DistanceRule>(places, peak, radius,
                                          text.empty() ? std::nullopt : std::optional(Formula(text)));
  });
}

const Geometry& WiringRule::geometry() {
  if (!geometry_)
    geometry_ = std::make_unique<Geometry>(keys_, from_, to_,
                                           has("period") ? keys_.reals("period", 0, HUGE_VAL) : RealTensor());
  return *geometry_;
}

double WiringRule::longest_synapse() {
  return std::min(geometry().diameter(), distance_ ? distance_->reach() : HUGE_VAL);
}

void WiringRule::read_degrees(const char* key, const ConnectionEnd& own, const ConnectionEnd& other) {
  const ranvier_parameter parameter{
      .type = RANVIER_INTEGER, .flags = RANVIER_ARRAY, .name = key, .min = 0, .max = INT32_MAX};
  Tensor given = keys_.read(parameter, own.slice.shape()).integers;
  if (!given.shape.empty() && given.shape != own.slice.shape() && given.shape != Extents{own.slice.size()})
    keys_.fail(key, "its shape is {}, but it must be one number or have the shape {}", list_text(given.shape),
               list_text(own.slice.shape()));
  degrees_ = std::move(given.values);
  std::uint64_t total = 0;
  for (std::uint32_t i = 0; i < own.slice.size(); ++i) {
    const std::uint32_t degree = degrees_[degrees_.size() == 1 ? 0 : i];
    const std::uint32_t candidates = other.slice.size() - (barred(i, own, other) ? 1 : 0);
    if (degree > candidates && (!with_replacement_ || candidates == 0)) {
      keys_.fail(key, "it is {}, but neuron {} has only {} to choose from{}", degree, i, candidates,
                 candidates == 0 ? "" : "; with_replacement = true lets pairs repeat");
    }
    total += degree;
  }
  if (total > core::max_stored_synapses)
    keys_.fail(key, "it gives {} synapses, and a connection holds at most {}", total,
               core::max_stored_synapses);
}

std::optional<std::uint32_t> WiringRule::barred(std::uint32_t index, const ConnectionEnd& own,
                                                const ConnectionEnd& other) const {
  return avoids_self_ ? other.slice.index_of(own.slice.neuron(index)) : std::nullopt;
}

void WiringRule::draw_partners(std::uint32_t index, const ConnectionEnd& own, const ConnectionEnd& other,
                               std::vector<std::uint32_t>& out) const {
  const std::optional<std::uint32_t> self = barred(index, own, other);
  const std::uint32_t candidates = other.slice.size() - (self ? 1 : 0);
  const std::uint32_t degree = degrees_[degrees_.size() == 1 ? 0 : index];
  RandomDraws draws(draws_.stream, index, draws_.purpose);
  if (with_replacement_) {
    out.resize(degree);
    for (std::uint32_t& partner : out) partner = draws.below(candidates);
  } else {
    draw_distinct(draws, degree, candidates, out);
  }
  if (!self) return;
  for (std::uint32_t& partner : out) partner += partner >= *self ? 1 : 0;
}

// Targets choose their sources, and rows are asked for by source, so the synapses are stored. Drawing them
// twice, to count and then to place, saves a second copy.
void WiringRule::store_indegree() {
  kind_ = Kind::stored;
  starts_.resize(std::size_t{from_.slice.size()} + 2);
  std::vector<std::uint32_t> chosen;
  for (std::uint32_t target = 0; target < to_.slice.size(); ++target) {
    draw_partners(target, to_, from_, chosen);
    for (const std::uint32_t source : chosen) ++starts_[source + 2];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  stored_targets_.resize(starts_.back());
  for (std::uint32_t target = 0; target < to_.slice.size(); ++target) {
    draw_partners(target, to_, from_, chosen);
    for (const std::uint32_t source : chosen) stored_targets_[starts_[source + 1]++] = target;
  }
}

void WiringRule::read_lists() {
  if (!has("pre") || !has("post")) keys_.fail("", "the list form needs both 'pre' and 'post'");
  for (const char* key : {"pre", "post"}) {
    if (column_named_by(keys_, key)) keys_.fail(key, "it names a column, which needs the key 'table'");
  }
  const Tensor pre = keys_.integers("pre", 0, static_cast<int>(from_.slice.size() - 1));
  const Tensor post = keys_.integers("post", 0, static_cast<int>(to_.slice.size() - 1));
  const std::uint64_t length = (pre.shape.empty() ? post : pre).values.size();
  const auto listed = [&](const char* key, const Tensor& list) {
    if (list.shape.empty()) return std::vector<std::uint32_t>(length, list.values[0]);
    if (list.shape != Extents{length})
      keys_.fail(key, "its shape is {}, but the lists have length {}", list_text(list.shape), length);
    return std::vector<std::uint32_t>(list.values.begin(), list.values.end());
  };
  const std::vector<std::uint32_t> listed_sources = listed("pre", pre);
  store_list(listed_sources, listed("post", post));
}

void WiringRule::read_table() {
  Names wanted;
  for (const ranvier_parameter* parameter : parameters_) {
    if (!has(parameter->name) || (parameter->flags & RANVIER_ARRAY) == 0) continue;
    if (const auto name = column_named_by(keys_, parameter->name)) wanted.push_back(*name);
  }
  table_ = std::make_unique<SynapseTable>(keys_, wanted);
  const auto column_of = [&](const char* key, bool is_source) {
    if (!has(key)) return at_place(keys_.place("table"), [&] { return table_->end_column(is_source); });
    const std::optional<std::string> name = column_named_by(keys_, key);
    if (!name || keys_.formula(key)->has_arithmetic)
      keys_.fail(key, "beside 'table', it must be \"column(NAME)\"");
    return at_place(keys_.place(key), [&] { return table_->column(*name); });
  };
  const ListedEnd pre{from_, column_of("pre", true)};
  const ListedEnd post{to_, column_of("post", false)};
  if (pre.column == post.column) {
    keys_.fail("table", "the column {} would be both ends; write pre = \"column(NAME)\", and likewise post",
               quote(table_->heading()[pre.column]));
  }
  at_place(keys_.place("table"), [&] {
    const std::vector<std::uint32_t> listed_sources = listed_neurons(*table_, pre, post);
    store_list(listed_sources, listed_neurons(*table_, post, pre));
  });
}

// A counting sort, so the synapses of a repeated pair keep their order.
void WiringRule::store_list(std::span<const std::uint32_t> pre, std::span<const std::uint32_t> post) {
  kind_ = Kind::stored;
  list_length_ = pre.size();
  const auto is_kept = [&](std::uint32_t i) { return barred(pre[i], from_, to_) != post[i]; };
  starts_.resize(std::size_t{from_.slice.size()} + 2);
  for (std::uint32_t i = 0; i < pre.size(); ++i) starts_[pre[i] + 2] += is_kept(i) ? 1 : 0;
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  stored_targets_.resize(starts_.back());
  places_.resize(starts_.back());
  for (std::uint32_t i = 0; i < pre.size(); ++i) {
    if (!is_kept(i)) continue;
    const std::uint32_t at = starts_[pre[i] + 1]++;
    stored_targets_[at] = post[i];
    places_[at] = i;
  }
}

std::optional<std::uint32_t> WiringRule::place_in_list(std::uint32_t source, std::uint64_t synapse) const {
  if (kind_ == Kind::one_to_one) return source;
  const std::uint64_t at = starts_[source] + synapse;
  return at < starts_[source + 1] ? std::optional(places_[at]) : std::nullopt;
}

std::span<const std::uint32_t> WiringRule::targets(std::uint32_t source,
                                                   std::vector<std::uint32_t>& room) const {
  switch (kind_) {
    case Kind::stored:
      return std::span(stored_targets_).subspan(starts_[source], starts_[source + 1] - starts_[source]);
    case Kind::outdegree: draw_partners(source, from_, to_, room); return room;
    case Kind::one_to_one: room.assign(1, source); break;
    case Kind::distance: {
      RandomDraws draws(draws_.stream, source, draws_.purpose);
      distance_->draw(source, draws, room);
      break;
    }
    case Kind::pairwise:
      draw_subset(draws_.stream, source, draws_.purpose, probability_, to_.slice.size(), room);
      break;
  }
  if (const std::optional<std::uint32_t> self = barred(source, from_, to_)) std::erase(room, *self);
  return room;
}

void WiringRule::finish() {
  if (has("period") && !geometry_)
    keys_.fail("period", "it needs 'radius', 'falloff' or a key that uses \"distance\"");
  const bool has_delays = std::ranges::any_of(parameters_, [](const ranvier_parameter* parameter) {
    return std::string_view(parameter->name).starts_with("delay");
  });
  if (table_ && !has_delays && at_place(keys_.place("table"), [&] { return table_->column_for("delays"); }))
    keys_.fail("table",
               "it has delays, and this type has none. Choose another type, or leave out that column");
  table_.reset();
}

}  // namespace ranvier::compiler
