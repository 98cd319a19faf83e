/* What each opcode does, as the manual's page "Microcode" defines it. */
#include "machine.h"

static int32_t scaled_product(int32_t a, int32_t b, int32_t shift, int toward_zero) {
  int64_t product = (int64_t)a * b;
  if (toward_zero && product < 0) product += (INT64_C(1) << shift) - 1;
  product >>= shift;
  return product > INT32_MAX ? INT32_MAX : product < INT32_MIN ? INT32_MIN : (int32_t)product;
}

/* Before wrapping. A shift by 32 or more counts as one by 32, which keeps no bit either. */
static int64_t exact_result(int op, int64_t a, int32_t b) {
  switch (op) {
    case RANVIER_OP_ADD: return a + b;
    case RANVIER_OP_SUB: return a - b;
    case RANVIER_OP_MUL: return a * b;
    default: return a * (INT64_C(1) << ((uint32_t)b < 32 ? b : 32));
  }
}

static int32_t arithmetic(int op, int32_t a, int32_t b, int32_t c, int32_t imm) {
  switch (op) {
    case RANVIER_OP_DIV: return b == 0 ? 0 : wrap((int64_t)a / b);
    case RANVIER_OP_MULSHIFT_DOWN: return scaled_product(a, b, imm, 0);
    case RANVIER_OP_MULSHIFT_ZERO: return scaled_product(a, b, imm, 1);
    case RANVIER_OP_MIN: return a < b ? a : b;
    case RANVIER_OP_MAX: return a < b ? b : a;
    case RANVIER_OP_AND: return a & b;
    case RANVIER_OP_OR: return a | b;
    case RANVIER_OP_XOR: return a ^ b;
    case RANVIER_OP_EQ: return a == b;
    case RANVIER_OP_LT: return a < b;
    case RANVIER_OP_SHR: return (uint32_t)b < 32 ? (int32_t)((uint32_t)a >> b) : 0;
    case RANVIER_OP_SAR: return a >> ((uint32_t)b < 32 ? b : 31);
    case RANVIER_OP_SELECT: return a != 0 ? b : c;
    default: return wrap(exact_result(op, a, b)); /* ADD, SUB, MUL and SHL */
  }
}

/* This lane's word of a variable. The element is clamped to the width. */
static int32_t* element_of(const machine* m, int32_t variable, int64_t element, const lane* at) {
  const ranvier_image_variable* record = &m->image.variables[variable];
  const int by_source = record->side == RANVIER_SOURCES || at->hook == RANVIER_SOURCE_PASS;
  const uint32_t index = record->side == RANVIER_UNIFORM ? 0 : by_source ? at->source : at->target;
  const int64_t clamped = element < 0 ? 0 : element < record->width ? element : record->width - 1;
  return m->state + record->offset + clamped * record->lanes + index;
}

static int32_t take(machine* m, int32_t accumulator, const lane* at) {
  if (at->hook == RANVIER_FINISH) return at->sum;
  int32_t* due = element_of(m, accumulator, (int64_t)(m->step % m->image.variables[accumulator].width), at);
  const int32_t sum = *due;
  *due = 0;
  return sum;
}

static const ranvier_image_field* field_of(const machine* m, int32_t field, const lane* at) {
  return &m->image.fields[at->connection->fields.first + (uint32_t)field];
}

/* Of a step's failures, the one with the lowest number is kept, at its lowest neuron. */
static void fail_check(machine* m, int32_t check, const lane* at) {
  const ranvier_overflow found = {m->step, (uint32_t)check,
                                  at->hook == RANVIER_SOURCE_PASS ? at->source : at->target};
  const ranvier_overflow* first = &m->overflow;
  if (first->step == 0 || found.check < first->check ||
      (found.check == first->check && found.neuron < first->neuron))
    m->overflow = found;
}

static int has_wrapped(const ranvier_instruction* origin, const int32_t* values, int32_t result) {
  return exact_result(origin->op, values[origin->a], values[origin->b]) != result;
}

int32_t run_program(machine* m, ranvier_range code, const lane* at) {
  const ranvier_instruction* program = m->image.code + code.first;
  int32_t* values = m->values;
  int32_t emitted = 0;
  for (uint32_t i = 0; i < code.count; ++i) {
    const int32_t a = values[program[i].a];
    const int32_t b = values[program[i].b];
    const int32_t c = values[program[i].c];
    const int32_t imm = program[i].imm;
    int32_t* out = &values[i];
    switch (program[i].op) {
      case RANVIER_OP_CONST: *out = imm; break;
      case RANVIER_OP_LOAD: *out = *element_of(m, imm, 0, at); break;
      case RANVIER_OP_STORE: *element_of(m, imm, 0, at) = a; break;
      case RANVIER_OP_LOADX: *out = *element_of(m, imm, a, at); break;
      case RANVIER_OP_STOREX: *element_of(m, imm, b, at) = a; break;
      case RANVIER_OP_LOAD_FIELD:
        *out = ranvier_read_field(field_of(m, imm, at), words_of(m, at->connection), at->synapse);
        break;
      case RANVIER_OP_STORE_FIELD:
        ranvier_write_field(field_of(m, imm, at), words_of(m, at->connection), at->synapse, a);
        break;
      case RANVIER_OP_TAKE: *out = take(m, imm, at); break;
      case RANVIER_OP_EMIT: emitted = a; break;
      case RANVIER_OP_SOURCE: *out = (int32_t)at->source; break;
      case RANVIER_OP_TARGET: *out = (int32_t)at->target; break;
      case RANVIER_OP_ITER: *out = (int32_t)at->iter; break;
      case RANVIER_OP_STEP: *out = (int32_t)(uint32_t)m->step; break;
      case RANVIER_OP_CLOCK: *out = (int32_t)(m->step % (uint32_t)imm); break;
      case RANVIER_OP_RANDOM:
        *out = ranvier_random_bits(at->stream, m->step, at->source, at->target, at->ordinal, at->iter,
                                   (uint32_t)imm);
        break;
      case RANVIER_OP_CHECK_RANGE:
        if (a < b || a > c) fail_check(m, imm, at);
        break;
      case RANVIER_OP_CHECK_EXACT:
        if (b != 0 && has_wrapped(&program[program[i].a], values, a)) fail_check(m, imm, at);
        break;
      case RANVIER_OP_ASSUME_RANGE: break;
      default: *out = arithmetic(program[i].op, a, b, c, imm);
    }
  }
  return emitted;
}
