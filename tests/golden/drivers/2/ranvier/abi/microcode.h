/* Microcode: loop-free programs on 32-bit lanes, defined for every input.
 *
 * Instruction i yields value i. The operands a, b and c name earlier values, and those that an opcode does
 * not use are 0. opcodes.def says what each opcode does. */
#ifndef RANVIER_ABI_MICROCODE_H
#define RANVIER_ABI_MICROCODE_H

#include <stdint.h>

enum ranvier_opcode {
#define RANVIER_OPCODE(name, number, ...) RANVIER_OP_##name = (number),
#include "opcodes.def"
#undef RANVIER_OPCODE
  RANVIER_OPCODE_COUNT
};

typedef struct ranvier_instruction {
  uint16_t op;
  uint16_t a;
  uint16_t b;
  uint16_t c;
  int32_t imm;
} ranvier_instruction;

#endif
