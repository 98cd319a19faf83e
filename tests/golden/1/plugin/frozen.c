/* A neuron, a connection and an operator in plain C, against the headers beside this file. */
#include <ranvier/abi/operator.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static void release(void* instance) { free(instance); }

/* tally: adds its input to v, and spikes while v is above `limit`. */
static const ranvier_parameter limit = {.size = sizeof limit,
                                        .type = RANVIER_INTEGER,
                                        .flags = RANVIER_HAS_DEFAULT,
                                        .name = "limit",
                                        .doc = "Fires while v exceeds it",
                                        .max = 1000,
                                        .fallback = 10};
static const ranvier_parameter* const tally_keys[] = {&limit};

static int32_t add_variable(const ranvier_request* request, uint32_t role, const char* name) {
  const ranvier_variable variable = {.size = sizeof variable,
                                     .role = role,
                                     .side = RANVIER_TARGETS,
                                     .width = 1,
                                     .name = name,
                                     .min = INT32_MIN,
                                     .max = INT32_MAX};
  return request->host->add_variable(request->builder, &variable);
}

static void add_program(const ranvier_request* request, uint32_t hook, const ranvier_instruction* code,
                        uint32_t length) {
  const ranvier_program program = {.size = sizeof program, .hook = hook, .code = code, .length = length};
  request->host->add_program(request->builder, &program);
}

static void* build_tally(const ranvier_request* request) {
  const int32_t input = add_variable(request, RANVIER_ACCUMULATOR, "input");
  const int32_t v = add_variable(request, RANVIER_STATE, "v");
  const ranvier_instruction code[] = {{.op = RANVIER_OP_TAKE, .imm = input},
                                      {.op = RANVIER_OP_LOAD, .imm = v},
                                      {.op = RANVIER_OP_ADD, .a = 0, .b = 1},
                                      {.op = RANVIER_OP_STORE, .a = 2, .imm = v},
                                      {.op = RANVIER_OP_CONST, .imm = request->arguments[0]->integers[0]},
                                      {.op = RANVIER_OP_LT, .a = 4, .b = 2},
                                      {.op = RANVIER_OP_EMIT, .a = 5}};
  add_program(request, RANVIER_UPDATE, code, COUNT(code));
  return malloc(1);
}

/* shift: joins source i to the next target round a ring, with the weight i + 1. */
struct shift {
  const ranvier_host* host;
  uint32_t targets;
};

static void* build_shift(const ranvier_request* request) {
  const ranvier_field weights = {.size = sizeof weights, .name = "weights", .max = 255};
  const ranvier_instruction code[] = {{.op = RANVIER_OP_LOAD_FIELD}, {.op = RANVIER_OP_EMIT}};
  request->host->set_addressing(request->builder, RANVIER_INDEXED_ROWS, NULL);
  request->host->add_field(request->builder, &weights);
  add_program(request, RANVIER_WEIGHT, code, COUNT(code));
  struct shift* shift = malloc(sizeof *shift);
  *shift = (struct shift){request->host, (uint32_t)request->target.count};
  return shift;
}

static void shift_rows(const void* instance, uint32_t first, uint32_t count, ranvier_sink* sink) {
  const struct shift* shift = instance;
  for (uint32_t source = first; source < first + count; ++source) {
    const uint32_t target = (source + 1) % shift->targets;
    const int32_t weight = (int32_t)source + 1;
    if (!shift->host->put_row(sink, 1, &target, &weight)) return;
  }
}

/* halve: half of each element. */
static void halve(ranvier_geometry geometry, const ranvier_value* arguments) {
  const float* x = arguments[0].buffer;
  float* out = arguments[1].buffer;
  for (int32_t i = 0; i < geometry.elements; ++i) out[i] = x[i] / 2;
}

static const ranvier_entry entries[] = {{"halve", "fF", &halve}};
static const ranvier_module module = {sizeof module, COUNT(entries), "frozen", entries,
                                      "#include <ranvier/kernel.hpp>\n"
                                      "inline void halve(ranvier::Team t, const float* x, float* out) {\n"
                                      "  for (const int i : t.elements()) out[i] = x[i] / 2;\n"
                                      "}\n"};

static void* build_halve(const ranvier_request* request) {
  const ranvier_operation* operation = request->operation;
  const ranvier_operand* x = &operation->operands[0];
  const ranvier_buffer out = {.size = sizeof out, .role = RANVIER_RESULT, .name = "out", .shape = x->shape};
  const ranvier_value arguments[] = {{.integer = x->buffer},
                                     {.integer = operation->factory->add_buffer(operation->plan, &out)}};
  const ranvier_launch launch = {sizeof launch, {(int32_t)x->shape.count, -1}, "frozen", "halve", "FF",
                                 arguments};
  operation->factory->add_module(operation->plan, &module);
  operation->factory->add_launch(operation->plan, &launch);
  return malloc(1);
}

static const ranvier_model models[] = {
    {sizeof(ranvier_model), RANVIER_NEURON, "tally", "Sums its input", "DAs: input; variables: v", tally_keys,
     COUNT(tally_keys), &build_tally, NULL, &release},
    {sizeof(ranvier_model), RANVIER_CONNECTION, "shift", "To the next neuron", "fields: weights", NULL, 0,
     &build_shift, &shift_rows, &release},
    {sizeof(ranvier_model), RANVIER_OPERATOR, "halve", "(x): its half", "", NULL, 0, &build_halve, NULL,
     &release}};

static const ranvier_model* const* list(uint32_t* count, const char** error) {
  static const ranvier_model* const listed[] = {&models[0], &models[1], &models[2]};
  *count = COUNT(listed);
  *error = "";
  return listed;
}

const ranvier_plugin ranvier_plugin_entry = {RANVIER_PLUGIN_ABI, sizeof(ranvier_plugin), &list};
