#include "ulx3s/engine/command_writer.hpp"

#include "ulx3s/engine/row_tables.hpp"

namespace ranvier::ulx3s {
namespace {

constexpr Command always(uint32_t kind, uint32_t count) {
  return {.kind = kind, .period = zero_word, .gate = one_word, .rounds = 1, .count = count};
}

constexpr void set_synapse_bits(Command& command, uint32_t bits) {
  command.synapse_bits = bits;
  command.per_word = bits == 0 ? 3 : 64 / bits;
  command.pair_pitch = 2 * command.per_word * command.pitch;
}

// The offset in a ring that lies `steps` after `due`.
Value ring_offset(Assembler& code, Value due, Value steps, uint32_t stride, uint32_t ring_words) {
  if (steps == zero) return due;
  const Value offset = code.compute(RANVIER_OP_ADD, due, code.with_constant(RANVIER_OP_MUL, steps, stride));
  return code.compute(RANVIER_OP_SELECT, code.with_constant(RANVIER_OP_LT, offset, ring_words), offset,
                      code.with_constant(RANVIER_OP_SUB, offset, ring_words));
}

}  // namespace

void CommandWriter::put(const Command& command) {
  pack(command, words_ + end);
  end += command_words + command.code_length;
}

Obstacle CommandWriter::put(Command command, Translator& translator) {
  const Assembler::Code code = translator.assemble(words_ + end + command_words);
  command.code_length = code.length;
  command.prologue_length = code.prologue_length;
  if (code.obstacle == Obstacle::none && code.length != 0) put(command);
  return code.obstacle;
}

Obstacle CommandWriter::set_flags(Command& command, uint32_t variable) const {
  command.flags = placement().addresses[variable];
  command.flag_count = image().variables[variable].lanes;
  return placement().is_fast(variable) ? Obstacle::none : Obstacle::state;
}

Obstacle CommandWriter::update(const core::Group& group, const core::Phase& phase) {
  if (!placement().is_fast(group.spikes())) return Obstacle::state;
  Translator translator(context_, RANVIER_UPDATE, group.stream, nullptr);
  Assembler& code = translator.code();
  if (std::optional<Value> payload = translator.translate(phase.code)) {
    if (group.graded == 0 && !code.is_boolean(*payload))
      payload = code.compute(RANVIER_OP_SELECT, *payload, code.constant(1));
    code.effect(RANVIER_OP_STORE, zero, *payload, zero, translator.address_of(group.spikes()));
  }
  return put(always(kind_lanes, group.size), translator);
}

// A population's variables all lie in the same memory.
Obstacle CommandWriter::combine(const core::Collective& collective) {
  if (!placement().is_fast(collective.key)) return Obstacle::state;
  Command command = always(kind_collective, image().variables[collective.key].lanes);
  if (collective.mask != core::none) set_flags(command, collective.mask);
  command.collective = collective.op;
  command.keys = placement().addresses[collective.key];
  command.results = placement().addresses[collective.result];
  command.block = collective.block;
  command.winners = collective.k;
  put(command);
  return Obstacle::none;
}

void CommandWriter::advance_counters() {
  if (context_.counters->all().empty()) return;
  Translator translator(context_, RANVIER_UPDATE, 0, nullptr);
  Assembler& code = translator.code();
  const auto load = [&](uint32_t address) { return code.varying(RANVIER_OP_LOAD, zero, address); };
  const Value value = load(counter_values);
  const Value next = code.compute(RANVIER_OP_ADD, value, load(counter_strides));
  const Value goes_on = code.compute(RANVIER_OP_XOR, next, load(counter_ends));
  code.effect(RANVIER_OP_STORE, zero, code.compute(RANVIER_OP_SELECT, goes_on, next), zero, counter_values);
  put(always(kind_lanes, context_.counters->all().size()), translator);
}

CommandWriter::Sums CommandWriter::ring_of(const core::Connection& connection, uint32_t delay) const {
  const core::Variable& ring = image().variables[connection.accumulator];
  const uint32_t stride = stride_of(ring);
  return {placement().addresses[connection.accumulator],
          stride,
          stride * ring.width,
          {ring.width, (1 + delay) % ring.width, stride}};
}

void CommandWriter::add_to_ring(Translator& translator, const core::Connection& connection, Value element,
                                Value term) const {
  Assembler& code = translator.code();
  const auto add = [&](uint32_t variable, Value added) {
    const uint32_t address = translator.address_of(variable);
    const Value sum = code.varying(RANVIER_OP_LOAD, element, address);
    code.effect(RANVIER_OP_STORE, element, code.compute(RANVIER_OP_ADD, sum, added), zero, address);
    return sum;
  };
  const Value sum = add(connection.accumulator, term);
  const uint32_t carries = image().carries_of(connection.accumulator);
  if (carries == core::none) return;
  const Value wraps = code.compute(OP_CHECK_ADD, sum, term, code.constant(1));
  const Value sign = code.with_constant(RANVIER_OP_OR, code.with_constant(RANVIER_OP_SAR, term, 31), 1);
  add(carries, code.compute(RANVIER_OP_SELECT, wraps, sign));
}

// Walks the rows of the listed sources.
Command CommandWriter::on_rows(const core::Connection& connection) const {
  const Rows& rows = placement().rows_of(connection);
  const core::Packing packing(connection.synapse_bits);
  Command command = always(kind_synapses, image().groups[connection.source].size);
  command.first_word = rows.table;
  command.pitch = 1;
  if (connection.addressing == RANVIER_DENSE_ROWS) {
    command.walk = walk_dense;
    command.first_word = rows.words;
    command.row_length = image().groups[connection.target].size;
    command.x_words = packing.row_words(command.row_length);
  } else if (connection.addressing == RANVIER_INDEXED_ROWS) {
    command.walk = walk_indexed;
    command.index_bits = connection.index_bits;
  } else {
    const core::Kernel& kernel = connection.kernel;
    const TapStep x = tap_step(kernel.x);
    const TapStep y = tap_step(kernel.y);
    command.walk = walk_kernel;
    command.row_length = kernel.columns();
    command.pitch = kernel.target_pitch;
    command.x_words = packing.row_words(command.row_length) * kernel.y.taps * x.taps;
    command.y_words = packing.row_words(command.row_length) * y.taps;
    command.x_targets = x.targets;
    command.y_targets = y.targets;
  }
  set_synapse_bits(command, connection.synapse_bits);
  return command;
}

Obstacle CommandWriter::run_pass(const core::Connection& connection, const core::Pass& pass) {
  const bool is_for_synapses = pass.hook == RANVIER_SYNAPSE_PASS;
  if (pass.hook == RANVIER_KERNEL_PASS || (is_for_synapses && connection.addressing == RANVIER_SHARED_KERNEL))
    return Obstacle::kernel_learning;
  if (is_for_synapses && connection.segments.count == 0) return Obstacle::none;
  if (const Obstacle obstacle = placement().rows_of(connection).obstacle;
      is_for_synapses && obstacle != Obstacle::none)
    return obstacle;

  const uint32_t group = pass.hook == RANVIER_SOURCE_PASS ? connection.source : connection.target;
  Command command = is_for_synapses ? on_rows(connection) : always(kind_lanes, image().groups[group].size);
  command.rounds = pass.repeat;
  command.period = context_.counters->word_of({pass.period});
  if (command.period == core::none) return Obstacle::many_counters;
  if (pass.gate != core::none) command.gate = placement().addresses[pass.gate];
  if (command.gate == core::none || !placement().is_fast(image().groups[group].spikes()))
    return Obstacle::state;
  if (is_for_synapses) return run_synapse_pass(connection, pass, command);

  Translator translator(context_, pass.hook, connection.stream, &connection);
  if (const std::optional<Value> term = translator.translate(pass.code))
    add_to_ring(translator, connection, translator.count(ring_of(connection, 0).due), *term);
  return put(command, translator);
}

// The rows of flagged sources come first, and then the other synapses of flagged targets. No synapse reads
// what another writes, so each of the two commands can take all its rounds at once.
Obstacle CommandWriter::run_synapse_pass(const core::Connection& connection, const core::Pass& pass,
                                         Command command) {
  const auto put_program = [&](uint32_t flag, uint32_t left_out) {
    if (flag != core::none && set_flags(command, flag) != Obstacle::none) return Obstacle::state;
    Translator translator(context_, pass.hook, connection.stream, &connection);
    translator.translate(pass.code);
    translator.finish_synapses(left_out == core::none ? zero : translator.load_at_source(left_out));
    command.has_ordinals = translator.draws() && command.walk == walk_indexed ? 1 : 0;
    command.stores_fields = translator.stores_fields() ? 1 : 0;
    return put(command, translator);
  };
  command.lists_all = pass.source_flag == core::none ? 1 : 0;
  if (pass.source_flag != core::none || pass.target_flag == core::none) {
    const Obstacle obstacle = put_program(pass.source_flag, core::none);
    if (obstacle != Obstacle::none || pass.target_flag == core::none) return obstacle;
  }
  command.lists_all = command.walk == walk_indexed ? 1 : 0;
  if (command.walk == walk_dense) {
    command.walk = walk_columns;
    command.first_word = placement().rows_of(connection).columns;
    std::swap(command.count, command.row_length);
  }
  return put_program(pass.target_flag, pass.source_flag);
}

Obstacle CommandWriter::deliver(const core::Connection& connection) {
  if (const Obstacle obstacle = placement().rows_of(connection).obstacle; obstacle != Obstacle::none)
    return obstacle;
  const core::Field delay = image().delay_field(connection);
  const core::DelayRange delays = image().delays(connection);
  Sums to = ring_of(connection, delay.width == 0 ? delays.min : 0);
  if (connection.finish.count != 0) {
    if (placement().state_end + delays.count() * to.stride > placement().capacity.state)
      return Obstacle::state;
    finish_words = std::max(finish_words, delays.count() * to.stride);
    to = {placement().state_end - (delay.width == 0 ? 0 : delays.min * to.stride), to.stride, 0, {1}};
  }
  Command command = on_rows(connection);
  set_flags(command, image().groups[connection.source].spikes());
  command.delivers = 1;
  command.watches_carries = image().carries_of(connection.accumulator) != core::none ? 1 : 0;

  const std::optional<PlainWeight> weight = plain_weight(image(), connection);
  const bool is_plain = weight && (delay.width == 0 || (delay.width <= 12 && delay.shift == 0));
  const Obstacle obstacle = is_plain ? add_plain_weights(connection, *weight, to, command)
                                     : add_computed_weights(connection, to, command);
  return obstacle == Obstacle::none && connection.finish.count != 0 ? finish(connection) : obstacle;
}

Obstacle CommandWriter::add_plain_weights(const core::Connection& connection, const PlainWeight& weight,
                                          const Sums& to, Command command) {
  const core::Field delay = image().delay_field(connection);
  const Rows& rows = placement().rows_of(connection);
  const bool has_own_bytes = command.walk == walk_dense && connection.synapse_bits == 8 &&
                             weight.field.width == 8 && !weight.threshold;
  command.kind = has_own_bytes || rows.has_bytes() ? kind_bytes : kind_delivery;
  if (rows.has_bytes()) {
    command.first_word = rows.bytes;
    command.x_words = byte_row_words(image(), connection);
    set_synapse_bits(command, 8);
  }
  command.weight_offset = weight.field.offset;
  command.weight_bits = weight.field.width;
  command.weight_is_signed = weight.field.is_signed;
  command.has_threshold = weight.threshold ? 1 : 0;
  command.threshold = weight.threshold.value_or(0);
  command.factor = weight.factor;
  command.graded = connection.graded != 0 ? 1 : 0;
  const uint32_t magnitude = std::min(weight.factor, 0 - weight.factor);
  const uint32_t weight_bits = weight.threshold ? 0 : weight.field.width - weight.field.is_signed;
  command.payload_limit = INT32_MAX / std::max(uint64_t{magnitude} << weight_bits, uint64_t{1});
  command.delay_offset = delay.offset;
  command.delay_bits = delay.width;
  command.sums = to.sums;
  command.due = context_.counters->word_of(to.due);
  command.stride = to.stride;
  command.ring_words = to.ring_words;
  if (command.due == core::none) return Obstacle::many_counters;
  put(command);
  return Obstacle::none;
}

Obstacle CommandWriter::add_computed_weights(const core::Connection& connection, const Sums& to,
                                             const Command& command) {
  Translator translator(context_, RANVIER_WEIGHT, connection.stream, &connection);
  Assembler& code = translator.code();
  Value term = translator.translate(connection.weight).value_or(zero);
  if (connection.graded != 0) {
    const Value payload = translator.load_at_source(image().groups[connection.source].spikes());
    if (command.watches_carries != 0)
      code.effect(OP_CHECK_MUL, term, payload, code.constant(1), 1U << check_reports_carry);
    term = code.compute(RANVIER_OP_MUL, term, payload);
  }
  const core::Field delay = image().delay_field(connection);
  const Value offset =
      ring_offset(code, translator.count(to.due), delay.width == 0 ? zero : translator.load_field(delay),
                  to.stride, to.ring_words);
  code.effect(OP_ADD_AT, code.compute(RANVIER_OP_ADD, offset, translator.target()), term, zero, to.sums);
  return put(command, translator);
}

// Each round takes the sums of one delay.
Obstacle CommandWriter::finish(const core::Connection& connection) {
  const core::DelayRange delays = image().delays(connection);
  const Sums ring = ring_of(connection, delays.min);
  Translator translator(context_, RANVIER_FINISH, connection.stream, &connection);
  Assembler& code = translator.code();
  const Value round = delays.count() == 1 ? zero : code.compute(RANVIER_OP_ITER, zero);
  const Value sum = code.effect(RANVIER_OP_TAKE, code.with_constant(RANVIER_OP_MUL, round, ring.stride), zero,
                                zero, placement().state_end);
  const Value term =
      code.compute(RANVIER_OP_SELECT, sum, translator.translate(connection.finish, sum).value_or(zero));
  add_to_ring(translator, connection,
              ring_offset(code, translator.count(ring.due), round, ring.stride, ring.ring_words), term);
  Command command = always(kind_lanes, image().groups[connection.target].size);
  command.rounds = delays.count();
  return put(command, translator);
}

}  // namespace ranvier::ulx3s
