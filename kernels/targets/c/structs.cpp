#include "targets/c/structs.hpp"

#include "support/text.hpp"
#include "targets/c/synapse_lists.hpp"

namespace ranvier::kernels::c {
namespace {

// A population, an input or a connection, with its arrays.
struct Object {
  string name;
  std::vector<uint32_t> arrays = {};
  std::vector<string> members = {};
  std::vector<string> remarks = {};

  void add(uint32_t array, string member, string remark) {
    arrays.push_back(array);
    members.push_back(std::move(member));
    remarks.push_back(std::move(remark));
  }
};

constexpr const char* float_remark = "the bits of floats";

Object with_variables(const core::ImageView& image, core::Range name, core::Range variables) {
  Object object{string(image.name(name))};
  for (uint32_t i = variables.first; i < variables.end(); ++i) {
    const core::Variable& variable = image.variables[i];
    const char* nameless = variable.holds_carries() ? "carries" : "scratch";
    const bool is_ring = variable.role == RANVIER_ACCUMULATOR && variable.width > 1;
    object.add(i, variable.name.count != 0 ? string(image.name(variable.name)) : nameless,
               variable.holds_carries() ? "how often each sum of a DA has wrapped"
               : is_ring                ? fmt::format("step t takes row t % {}", variable.width)
               : variable.is_real()     ? float_remark
                                        : "");
  }
  return object;
}

std::vector<Object> objects_of(const Network& network) {
  const core::ImageView& image = network.image;
  std::vector<Object> objects;
  objects.reserve(image.groups.size() + image.connections.size());
  for (const core::Group& group : image.groups)
    objects.push_back(with_variables(image, group.name, group.variables));
  for (uint32_t i = 0; i < image.connections.size(); ++i) {
    const core::Connection& connection = image.connections[i];
    Object& object = objects.emplace_back(with_variables(image, connection.name, connection.variables));
    const char* order = connection.has_slots() ? "by slot and then by target"
                        : connection.addressing == RANVIER_SHARED_KERNEL
                            ? "by source channel, tap and target channel"
                            : "by source and then by target";
    uint32_t array = network.connections[i].first_field;
    for (const core::Field& field : core::slice(image.fields, connection.fields)) {
      object.add(array++, string(image.name(field.name)),
                 field.is_real != 0 ? fmt::format("{}; {}", order, float_remark)
                 : field.shift != 0 ? fmt::format("{}; in units of 2^{}", order, field.shift)
                                    : order);
    }
  }
  return objects;
}

// The end of a declaration.
string ending(const string& extents, const string& remark) {
  return remark.empty() ? extents + ';' : fmt::format("{}; /* {} */", extents, remark);
}

// The arrays that change, the widest first so that no padding lies between them.
Struct struct_of(const Network& network, const Object& object, Scope scope, std::vector<Place>& places) {
  const std::vector<Member> members = scope.claim_members(object.members);
  Struct own;
  for (const uint32_t bytes : {4, 2, 1}) {
    for (std::size_t i = 0; i < members.size(); ++i) {
      const Array& array = network.arrays[object.arrays[i]];
      if (type_of(array).bytes != bytes) continue;
      Place& place = places[object.arrays[i]];
      place = {object.name, object.members[i]};
      if (!array.changes || array.input != none) continue;
      place.member = members[i].name;
      const string rows = array.width > 1 ? fmt::format("[{}]", array.width) : "";
      own.add(members[i].declaration(fmt::format("{}_t", type_of(array).name),
                                     ending(fmt::format("{}[{}]", rows, array.lanes), object.remarks[i])),
              uint64_t{bytes} * array.width * array.lanes, bytes);
    }
  }
  return own;
}

Struct state_of(const Network& network, const SourceFile& file, std::vector<Place>& places) {
  Struct state;
  Scope scope = file.new_scope();
  const auto add = [&](const char* type, const char* member, uint32_t bytes, uint64_t count,
                       const char* remark) {
    scope.reserve(member);
    const string extent = count == 0 ? "" : fmt::format("[{}]", count);
    state.add(Member{member}.declaration(type, ending(extent, remark)), bytes * std::max<uint64_t>(count, 1),
              bytes);
  };
  add("uint64_t", "steps_done", 8, 0, "");
  add("uint32_t", "has_overflowed", 4, 0, "");
  add("uint32_t", "overflow_check", 4, 0,
      "after an overflow, the check that failed; see the source's comments");
  add("uint32_t", "overflow_neuron", 4, 0, "and the neuron for which it did");

  uint64_t sums = 0, carries = 0;
  for (uint32_t i = 0; i < network.connections.size(); ++i) {
    const core::Connection& connection = network.image.connections[i];
    if (connection.finish.count == 0) continue;
    const uint64_t count = uint64_t{network.delays(i).count()} * network.image.groups[connection.target].size;
    sums = std::max(sums, count);
    if (carries_before_finish(network, i)) carries = std::max(carries, count);
  }
  if (sums != 0) add("int32_t", "unfinished_sums", 4, sums, "of one connection at a time; 0 between steps");
  if (carries != 0) add("int32_t", "unfinished_carries", 4, carries, "");

  const std::vector<Object> objects = objects_of(network);
  std::vector<string> names;
  names.reserve(objects.size());
  for (const Object& object : objects) names.push_back(object.name);
  const std::vector<Member> members = scope.claim_members(names);
  for (std::size_t i = 0; i < objects.size(); ++i) {
    const Struct own = struct_of(network, objects[i], file.new_scope(), places);
    if (own.members.empty()) continue;
    const string remark = members[i].name == names[i] ? "" : comment_text(quote(names[i]));
    state.add("struct {\n" + own.members + members[i].declaration("}", ending("", remark)), own.bytes(),
              own.alignment);
    for (const uint32_t array : objects[i].arrays) {
      if (!places[array].member.empty()) places[array].member.insert(0, members[i].name + '.');
    }
  }
  return state;
}

void add_port(Struct& ports, Port& port, const Member& member, const string& remark) {
  const uint64_t words = std::max<uint64_t>(port.words(), 1);
  port.member = member.name;
  ports.add(
      fmt::format("/* {}{} */\n{}", remark, port.is_packed ? "; spike i is bit i % 32 of word i / 32" : "",
                  member.declaration(port.is_packed ? "uint32_t" : "int32_t", fmt::format("[{}];", words))),
      4 * words, 4);
}

string input_remark(const Network& network, uint32_t index) {
  const core::Group& group = network.image.groups[index];
  const Interval range = network.spikes(index).range;
  return fmt::format(
      "The input {} {}: {}{}", comment_text(quote(network.image.name(group.name))),
      list_text(std::vector<uint64_t>(group.shape.begin(), group.shape.begin() + group.rank)),
      group.graded == 0        ? "0 or 1"
      : range.max == INT32_MAX ? "any payloads"
                               : fmt::format("payloads from {} to {}", range.min, range.max),
      group.every == 1 ? "" : fmt::format("; read only in the steps 1, {}, ...", group.every + 1));
}

string output_remark(const Network& network, const Output& output) {
  string remark =
      fmt::format("The probe {} of {}", comment_text(quote(output.name)), comment_text(output.target));
  if (!output.is_list) {
    remark += ' ' + list_text(output.shape);
  } else {
    remark += ": post, pre and value for each synapse";
    if (network.image.connections[output.connection].has_slots()) remark += ", and then -1";
  }
  if (output.is_real) remark += fmt::format("; {}", float_remark);
  if (output.every != 1) remark += fmt::format("; written only in steps that {} divides", output.every);
  if (output.start != 1) remark += fmt::format("; from step {}", output.start);
  if (output.stop != UINT64_MAX) remark += fmt::format("; up to step {}", output.stop);
  return remark;
}

uint64_t value_count(const Network& network, const Output& output) {
  if (output.variable != none) return output.rows.count;
  if (output.is_list) return 3 * list_length(network, output);
  return uint64_t{output.rows.count} *
         network.image.groups[network.image.connections[output.connection].source].size;
}

}  // namespace

void Struct::add(const string& declaration, uint64_t member_bytes, uint32_t member_alignment) {
  members += declaration;
  end = round_up(end, member_alignment) + member_bytes;
  alignment = std::max(alignment, member_alignment);
}

Type type_of(const Array& array) { return type_for(array.is_sum ? Interval{} : array.range); }

bool carries_before_finish(const Network& network, uint32_t connection) {
  return network.image.carries_of(network.image.connections[connection].accumulator) != none &&
         !network.connections[connection].sums.fits();
}

Structs::Structs(const Network& network, const Request& request, const SourceFile& file)
    : places(network.arrays.size()) {
  state = state_of(network, file, places);
  require_addressable("the state", state.bytes());

  std::vector<string> names;
  for (uint32_t i = 0; i < network.image.groups.size(); ++i) {
    const core::Group& group = network.image.groups[i];
    if (!group.is_input()) continue;
    input_ports[i] = {"", group.size, request.packs_spikes && group.graded == 0};
    names.push_back(network.program.group_name(i));
  }
  std::vector<Member> members = file.new_scope().claim_members(names);
  for (auto member = members.begin(); auto& [group, port] : input_ports)
    add_port(inputs, port, *member++, input_remark(network, group));
  require_addressable("the inputs", inputs.bytes());

  names.clear();
  for (const Output& output : request.outputs) names.push_back(output.name);
  members = file.new_scope().claim_members(names);
  for (auto member = members.begin(); const Output& output : request.outputs) {
    output_ports.push_back({"", value_count(network, output), request.packs_spikes && output.is_binary});
    add_port(outputs, output_ports.back(), *member++, output_remark(network, output));
    require_addressable("the outputs up to the probe " + quote(output.name), outputs.bytes());
  }
  for (Struct* ports : {&inputs, &outputs}) {
    if (ports->members.empty()) ports->add("char unused; /* C has no empty struct */\n", 1, 1);
  }
}

}  // namespace ranvier::kernels::c
