#include "inspector/messages.hpp"

#include <nlohmann/json.hpp>

#include "core/budget.hpp"
#include "image/slots.hpp"
#include "inspector/summaries.hpp"
#include "inspector/variable_numbers.hpp"
#include "session/address.hpp"
#include "session/fields.hpp"
#include "session/recorder.hpp"
#include "support/numbers.hpp"

namespace ranvier::inspector {
namespace {

using Json = nlohmann::json;
using std::uint32_t;
using std::uint64_t;

std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

Json number_json(bool is_real, double number) {
  return is_real ? Json(number) : Json(static_cast<std::int64_t>(number));
}

Json word_json(bool is_real, std::int32_t word) { return is_real ? Json(core::as_float(word)) : Json(word); }

template <class Object>
Json describe_object(const core::ImageView& image, const VariableNumbers& numbers, const Object& object) {
  Json out{{"name", image.name(object.name)},
           {"model", image.name(object.model)},
           {"fields", Json::array()},
           {"variables", Json::array()},
           {"keys", Json::array()}};
  for (const auto& [name, symbol] : members_of(image, object)) {
    Json member{{"name", name}, {"writable", is_writable(image, symbol)}, {"real", symbol.is_real()}};
    if (const core::Variable* variable = symbol.variable) {
      const char* role = variable->role == RANVIER_PARAMETER ? "parameter"
                         : variable->role == RANVIER_COUNTER ? "counter"
                                                             : "state";
      member.update({{"index", numbers.of(symbol.variable_index)},
                     {"role", role},
                     {"size", variable->words()},
                     {"min", variable->is_real() ? Json(variable->real_min()) : Json(variable->min)},
                     {"max", variable->is_real() ? Json(variable->real_max()) : Json(variable->max)}});
    } else if (const core::Field* field = symbol.field) {
      member.update({{"offset", field->offset},
                     {"width", field->width},
                     {"min", word_json(symbol.is_real(), field->min)},
                     {"max", word_json(symbol.is_real(), field->max)},
                     {"step", uint64_t{1} << field->shift}});
    }
    out[symbol.variable == nullptr              ? "fields"
        : numbers.is_key(symbol.variable_index) ? "keys"
                                                : "variables"]
        .push_back(member);
  }
  return out;
}

// Operators and real inputs follow the groups. An operator that emits spikes is already one of the groups.
void describe_operators(const Image& whole, Json& groups) {
  const core::ImageView& image = whole.view();
  const OperatorGraph& graph = whole.operators();
  std::map<std::string, std::size_t> places;
  for (const core::Group& group : image.groups) places.emplace(image.name(group.name), places.size());
  for (const OperatorNode& node : graph.nodes) {
    const OperatorField& out = graph.fields[graph.find_field(node, "out")];
    if (places.emplace(node.name, groups.size()).second) {
      groups.push_back({{"name", node.name},
                        {"shape", out.shape},
                        {"size", out.size()},
                        {"real", true},
                        {"fields", Json::array()},
                        {"variables", Json::array()}});
    }
    Json& added = groups[places[node.name]];
    added.update({{"model", node.op}, {"input", node.is_input()}, {"operands", Json::array()}});
    for (const std::string& operand : node.from) {
      if (const auto found = places.find(operand.substr(0, operand.find('.'))); found != places.end())
        added["operands"].push_back(found->second);
    }
    for (const auto& [name, symbol] : members_of(graph, node)) {
      added["variables"].push_back({{"name", name},
                                    {"writable", symbol.operator_field->is_state()},
                                    {"role", "state"},
                                    {"index", image.variables.size() + symbol.variable_index},
                                    {"size", symbol.operator_field->size()}});
    }
  }
}

Json to_json(const Grid& grid) {
  Json::array_t cells(grid.counts.size());
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (grid.counts[i] != 0) cells[i] = number_json(grid.is_real, grid.cell(i));
  }
  return {{"post", grid.targets.first}, {"posts", grid.targets.count}, {"pre", grid.sources.first},
          {"pres", grid.sources.count}, {"rows", grid.rows},           {"columns", grid.columns},
          {"cells", std::move(cells)}};
}

Json to_json(const CurvePart& part) {
  return {{"kept_from", part.kept_from}, {"first_step", part.first_step}, {"values", part.values}};
}

Json to_json(const Rates& rates) {
  Json out{{"steps", rates.steps}, {"groups", Json::array()}, {"connections", Json::array()}};
  for (const auto& [spikes, silent] : rates.groups)
    out["groups"].push_back({{"spikes", spikes}, {"silent", silent}});
  for (const auto& [events, synapses] : rates.connections)
    out["connections"].push_back({{"events", events}, {"synapses", synapses}});
  return out;
}

Json render_heat(const Frame& frame) {
  const Grid grid =
      gather_grid(frame, *frame.heat, frame.view.sources, std::min(frame.sampled_sources, most_cells));
  const Histogram histogram = make_histogram(grid.values, grid.is_real);
  Json out = to_json(grid);
  out.update({{"real", grid.is_real},
              {"sampled", frame.sampled_sources},
              {"synapses", grid.values.size() - grid.removed},
              {"since", frame.mark ? frame.mark->gather.step : 0},
              {"min", number_json(grid.is_real, histogram.min)},
              {"max", number_json(grid.is_real, histogram.max)},
              {"mean", histogram.mean},
              {"bin", number_json(grid.is_real, histogram.width)},
              {"histogram", histogram.counts}});
  return out;
}

// Describes the chosen synapse, or the first if its pair has several.
Json render_synapse(const Frame& frame) {
  const core::ImageView& image = frame.image.view();
  const core::Connection& connection = *frame.view.field->connection;
  const uint64_t* words = frame.gather.words.data() + frame.synapse->at;
  Json out{{"post", frame.view.synapse->first}, {"pre", frame.view.synapse->second}};
  int count = 0;
  std::int64_t nearest = INT64_MAX;
  frame.synapse->excerpt.for_each(words, [&](const Synapse& synapse) {
    const std::int64_t distance = std::abs(std::int64_t{synapse.target} - frame.view.synapse->first);
    if (distance < nearest) out["nearest"] = synapse.target;
    nearest = std::min(nearest, distance);
    if (distance != 0 || count++ != 0) return;
    const core::Core& core = image.cores[synapse.segment.core];
    out.update({{"value", word_json(frame.view.field->is_real(),
                                    FieldReader(image, *frame.view.field)(words, synapse.copied))},
                {"core", synapse.segment.core},
                {"place", synapse.target - core.neurons.first}});
    for (const core::Field& field : core::slice(image.fields, connection.fields)) {
      if (is_visible(image, connection, field))
        out["fields"].push_back(
            word_json(field.is_real != 0, core::read_field(field, words, synapse.copied)));
    }
    if (connection.synapse_bits == 0) return;
    out.update({{"address", address_in_core(image, connection, synapse)},
                {"bit", synapse.slot.bit},
                {"word", words_text(connection, words, synapse)}});
  });
  out["count"] = count;
  return out;
}

template <class T>
Json render_variable(const View& view, const VariableNumbers& numbers, const std::vector<T>& values) {
  return {{"index", numbers.of(*view.variable)},
          {"element", view.element},
          {"value", values[view.element]},
          {"spans", make_spans(values)}};
}

void add_variables(const Frame& frame, Json& out) {
  const VariableNumbers numbers(frame.image.view());
  if (!frame.reals.empty()) out["variable"] = render_variable(frame.view, numbers, frame.reals);
  if (!frame.absence.empty()) out["absence"] = frame.absence;
  out["totals"] = Json::object();
  for (const auto& [index, at] : frame.variables) {
    const core::Variable& variable = frame.image.view().variables[index];
    const std::span held(frame.gather.values(at), variable.words());
    const Tensor values = tensor_of({.variable = &variable}, {},
                                    elements(variable, held.data(), {0, static_cast<uint32_t>(held.size())}));
    out["totals"][std::to_string(numbers.of(index))] =
        variable.is_real() ? Json(std::accumulate(values.reals.begin(), values.reals.end(), 0.0))
                           : Json(std::accumulate(held.begin(), held.end(), std::int64_t{0}));
    if (frame.view.variable != index) continue;
    out["variable"] = variable.is_real() ? render_variable(frame.view, numbers, values.reals)
                                         : render_variable(frame.view, numbers, values.values);
  }
}

std::int64_t integer_in(const Json& value, const char* key, std::int64_t min, std::int64_t max) {
  const double number = value.is_number() ? value.get<double>() : NAN;
  if (number >= static_cast<double>(min) && number <= static_cast<double>(max) &&
      number == std::trunc(number))
    return static_cast<std::int64_t>(number);
  refuse("'{}' must be an integer in {}..{}", key, min, max);
}

}  // namespace

std::string describe_network(const Subject& subject, const Caption& caption, uint64_t generation) {
  const Image& whole = subject.image();
  const core::ImageView& image = whole.view();
  const CoreMap map = whole.map();
  const VariableNumbers numbers(image);
  Json out{{"format", 1},
           {"generation", generation},
           {"title", caption.title},
           {"dt", caption.dt ? Json(*caption.dt) : Json()},
           {"members", subject.members()},
           {"device", subject.device().name},
           {"profile", map.board.name},
           {"limits", map.board.core},
           {"groups", Json::array()},
           {"connections", Json::array()},
           {"cores", Json::array()}};
  for (const core::Group& group : image.groups) {
    Json& added = out["groups"].emplace_back(describe_object(image, numbers, group));
    added.update({{"shape", shape_of(group)}, {"size", group.size}, {"input", group.is_input()}});
  }
  describe_operators(whole, out["groups"]);
  for (const core::Connection& connection : image.connections) {
    Json& added = out["connections"].emplace_back(describe_object(image, numbers, connection));
    added.update({{"from", connection.source == core::none ? Json() : Json(connection.source)},
                  {"to", connection.target},
                  {"accumulator", image.name(image.variables[connection.accumulator].name)},
                  {"synapses", loaded_synapses(image, whole.rows(), connection)},
                  {"bits", connection.synapse_bits},
                  {"index_bits", connection.index_bits},
                  {"rewires", connection.has_slots()},
                  {"learns", image.learns(connection)}});
  }
  for (std::size_t i = 0; i < map.cores.size(); ++i) {
    const CoreMap::Core& core = map.cores[i];
    out["cores"].push_back({{"chip", core.chip},
                            {"slot", core.slot},
                            {"group", image.cores[i].group},
                            {"first", core.first_neuron},
                            {"use", core.use}});
  }
  return text_of(out);
}

std::string render_frame(const Status& status, const Frame* frame) {
  Json out{{"generation", status.generation},
           {"state", status.state},
           {"period_us", status.period.count()},
           {"trouble", status.trouble},
           {"member", status.member},
           {"can_loop", status.inputs.can_loop},
           {"loops", status.loops}};
  if (frame == nullptr) return text_of(out);
  out["step"] = frame->gather.step;
  out["activity"] = measure_activity(*frame);
  if (frame->heat) out["heat"] = render_heat(*frame);
  if (frame->pictures) {
    const auto sources = static_cast<uint32_t>(frame->view.field->shape[1]);
    out["pictures"] = to_json(gather_grid(*frame, *frame->pictures, {0, sources}, sources));
  }
  if (frame->synapse) out["synapse"] = render_synapse(*frame);
  if (frame->view.group) {
    const Raster raster = make_raster(*frame, *frame->view.group);
    out["raster"] = {{"steps", raster.steps}, {"rows", raster.rows}, {"dots", raster.dots}};
  }
  add_variables(*frame, out);
  if (frame->fan_outs) out["rates"] = to_json(measure_rates(*frame));
  if (frame->variable_curve) out["variable_curve"] = to_json(*frame->variable_curve);
  if (frame->synapse_curve) out["synapse_curve"] = to_json(*frame->synapse_curve);
  out["ended_inputs"] = Json::object();
  for (const auto& [name, last_step] : status.inputs.last_steps) {
    if (last_step <= frame->gather.step) out["ended_inputs"][name] = last_step;
  }
  return text_of(out);
}

Command Command::parse(const std::string& text) {
  const std::vector<std::string> verbs{"pause", "run", "step", "pace", "learn", "set", "loop", "member"};
  Json json = Json::parse(text, nullptr, false);
  if (!json.is_object()) refuse("a command is a JSON object");
  const auto take = [&](const char* key) {
    Json value = std::move(json[key]);
    json.erase(key);
    return value;
  };
  const Json verb = take("do");
  const auto found = std::ranges::find(verbs, verb.is_string() ? verb.get<std::string>() : "");
  if (found == verbs.end()) refuse("'do' is not known{}", choices(verbs));
  Command command{static_cast<Verb>(found - verbs.begin())};
  if (command.verb == Verb::step) command.value = integer_in(take("steps"), "steps", 1, INT32_MAX);
  if (command.verb == Verb::pace) command.value = integer_in(take("period_us"), "period_us", 0, INT32_MAX);
  if (command.verb == Verb::learn || command.verb == Verb::loop)
    command.value = integer_in(take("value"), "value", 0, 1);
  if (command.verb == Verb::member) command.value = integer_in(take("value"), "value", 0, INT32_MAX);
  if (command.verb == Verb::set) {
    const Json number = take("value");
    command.written = number.is_number() ? number.get<double>() : NAN;
    const Json name = take("name");
    if (!name.is_string()) refuse("'name' must be text, such as \"hidden.vth\"");
    command.name = name.get<std::string>();
    for (const Json& index : take("at")) command.place.push_back(integer_in(index, "at", 0, INT32_MAX));
  }
  if (!json.empty()) refuse("the key {} is not known", quote(json.begin().key()));
  return command;
}

void Command::edit(const Subject& subject) const {
  if (verb == Verb::set) return subject.edit(name, [&](Session& session) { write(session); });
  const core::ImageView& image = subject.image().view();
  bool has_any = false;
  for (const core::Connection& connection : image.connections) {
    for (const core::Variable& variable : core::slice(image.variables, connection.variables)) {
      if (variable.role != RANVIER_PARAMETER || image.name(variable.name) != "learning") continue;
      const std::string key = fmt::format("{}.learning", image.name(connection.name));
      subject.edit(key,
                   [&](Session& session) { session.set(key, {{}, {static_cast<std::int32_t>(value)}}); });
      has_any = true;
    }
  }
  if (!has_any) refuse("no connection of this network learns");
}

void Command::write(Session& session) const {
  const Member member = ranvier::describe(session.metadata(), name);
  if (member.is_real && std::isnan(written)) refuse("'value' must be a number");
  const Tensor number =
      member.is_real
          ? Tensor{{}, {}, {convert_number<float>(written, [] { return "'value'"; })}}
          : Tensor{{}, {static_cast<std::int32_t>(integer_in(written, "value", INT32_MIN, INT32_MAX))}};
  if (place.empty()) return session.set(name, number);
  if (place.size() != (member.is_field ? 2 : 1))
    refuse("{}: 'at' is [post, pre] in a field, and [element] in a variable", name);
  if (member.is_field) {
    const RowRange source = place[1] < member.shape[1] ? RowRange{place[1], 1} : RowRange{};
    Tensor pair = session.read({{name, RowRange{place[0], 1}, true, source}}).values[0];
    if (pair.values.empty()) refuse("{}: there is no synapse from {} to {}", name, place[1], place[0]);
    if (member.is_real) {
      pair.reals[0] = number.reals[0];
    } else {
      pair.values[2] = number.values[0];
    }
    return session.set_synapses(name, pair);
  }
  const uint64_t size = element_count(member.shape);
  if (place[0] >= size) refuse("{}: it has {} elements, so there is no element {}", name, size, place[0]);
  if (member.shape.empty()) return session.set(name, number);
  const uint64_t each = size / member.shape[0];
  const RowRange rows{place[0] / each, 1};
  Tensor row = session.get(name, rows);
  if (member.is_real) {
    row.reals[place[0] % each] = number.reals[0];
  } else {
    row.values[place[0] % each] = number.values[0];
  }
  session.set(name, row, rows);
}

}  // namespace ranvier::inspector
