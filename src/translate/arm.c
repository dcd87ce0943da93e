/* AArch64 with NEON and SVE: finding an instruction's row, the flow of control, and the conventions of calls. */
#include "translate/armparse.h"
#include "translate/armtables.h"
#include "translate/values.h"
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/prctl.h>

#ifndef PR_SVE_GET_VL /* the headers of Linux before 4.15 */
#define PR_SVE_GET_VL      51
#define PR_SVE_VL_LEN_MASK 0xffff
#endif

_Static_assert((int)NUM_ARM_REGISTERS <= (int)MAX_REGISTERS, "the machine has too few registers");

static void DoNothing(Machine *m, const ArmInstruction *in)
{
  (void)m, (void)in;
}

static void Enter(Machine *m, Value returnAddress)
{
  REGISTER(m, ARM_LINK) = returnAddress;
}

static Value Leave(Machine *m)
{
  return REGISTER(m, ARM_LINK);
}

static void Jump(Machine *m, const ArmInstruction *in)
{
  m->target = in->numOperands ? ArmRead(m, &in->operands[0], 0) : Leave(m);
  if (in->opcode->parameter == FLOW_CALL) Enter(m, ValueOfBits(m, in->next));
}

/* On a condition, on a register's being 0, or on one of its bits' being 0. */
static void Branch(Machine *m, const ArmInstruction *in)
{
  const Value tested = ArmRead(m, &in->operands[0], 0);

  if (in->operands[0].kind == ARM_CONDITION) m->taken = tested;
  else if (in->numOperands == 2) m->taken = ValueWith(m, GRAPH_INTEGER_EQUAL, tested, 0);
  else m->taken = ValueNot(m, ValueBitIsSet(m, tested, (int)in->operands[1].bits));
  if (in->opcode->traits & ARM_NOT) m->taken = ValueNot(m, m->taken);
}

/* The parameter is the FlowKind. A return address is never signed here, so it needs no authentication. */
/* clang-format off */
static const ArmOpcode controlOpcodes[] = {
  {"b",     Jump,   .parameter = FLOW_JUMP},
  {"br",    Jump,   .parameter = FLOW_JUMP},
  {"bl",    Jump,   .parameter = FLOW_CALL},
  {"blr",   Jump,   .parameter = FLOW_CALL},
  {"ret",   Jump,   .parameter = FLOW_RETURN},
  {"retaa", Jump,   .parameter = FLOW_RETURN},
  {"retab", Jump,   .parameter = FLOW_RETURN},
  {"b.",    Branch, .parameter = FLOW_BRANCH},
  {"cbz",   Branch, .parameter = FLOW_BRANCH},
  {"tbz",   Branch, .parameter = FLOW_BRANCH},
  {"cbnz",  Branch, .parameter = FLOW_BRANCH, .traits = ARM_NOT},
  {"tbnz",  Branch, .parameter = FLOW_BRANCH, .traits = ARM_NOT},
  {"nop",     DoNothing}, {"bti",     DoNothing}, {"prfm",    DoNothing}, {"prfum",   DoNothing},
  {"paciasp", DoNothing}, {"pacibsp", DoNothing}, {"autiasp", DoNothing}, {"autibsp", DoNothing},
  {"pacia",   DoNothing}, {"pacib",   DoNothing}, {"xpaclri", DoNothing},
  {NULL}};
/* clang-format on */

static const ArmOpcode *FindOpcode(const char *mnemonic, size_t length)
{
  static const ArmOpcode *const tables[] = {armMemoryOpcodes, armIntegerOpcodes, armRealOpcodes, controlOpcodes,
                                            armVectorOpcodes};

  for (size_t k = 0; k < sizeof(tables) / sizeof(*tables); k++)
    for (const ArmOpcode *opcode = tables[k]; opcode->mnemonic; opcode++)
      if (!strncmp(opcode->mnemonic, mnemonic, length) && !opcode->mnemonic[length]) return opcode;
  return NULL;
}

/* Its row and its operands, or NULL. */
static const ArmOpcode *Identify(const cs_insn *decoded, ArmInstruction *in)
{
  const char      *mnemonic = decoded->mnemonic, *text = decoded->op_str;
  const size_t     length      = strlen(mnemonic);
  const bool       conditional = !strncmp(mnemonic, "b.", 2);
  const ArmOpcode *opcode      = FindOpcode(mnemonic, conditional ? 2 : length);
  char             destination[8];

  if (!opcode) {
    opcode = strchr("2bt", mnemonic[length - 1]) ? FindOpcode(mnemonic, length - 1) : NULL;
    if (!opcode || !(opcode->traits & ARM_RESIZES)) return NULL;
    in->upper = mnemonic[length - 1] != 'b';
  }
  if (opcode->execute == DoNothing) return opcode;
  if (conditional && !ArmParseOperands(mnemonic + 2, in)) return NULL;
  if (!strcmp(mnemonic, "mrs")) {
    const int comma = (int)strcspn(text, ",");

    if (strcasecmp(text + comma, ", tpidr_el0") != 0) return NULL;
    (void)snprintf(destination, sizeof(destination), "%.*s", comma, text);
    text = destination;
  }
  return ArmParseOperands(text, in) ? opcode : NULL;
}

static void InsertZero(ArmInstruction *in, int k)
{
  const ArmOperand zero = {ARM_ZERO, .size = in->operands[0].size, .lanes = 1, .lane = -1};

  memmove(&in->operands[k + 1], &in->operands[k], (in->numOperands++ - k) * sizeof(zero));
  in->operands[k] = zero;
}

/* Brings the operands into the form that the tables' functions take. False for lanes of a size that they do not. */
static bool Normalize(ArmInstruction *in, const ArmOpcode *opcode)
{
  bool bytewise = opcode->lane && opcode->traits & ARM_BITWISE && !in->governing.kind;

  for (int k = 0; k < in->numOperands; k++) {
    ArmOperand *operand = &in->operands[k];

    if (operand->kind == ARM_IMMEDIATE && opcode->lane) operand->size = in->operands[0].size;
    if (opcode->traits & ARM_REAL && operand->size < 4) return false;
    if (opcode->lane && operand->size > 8) return false;
    bytewise &= operand->kind == ARM_NEON && operand->lane < 0;
  }
  for (int k = 0; bytewise && k < in->numOperands; k++) in->operands[k] = ArmRecast(&in->operands[k], 0, 8);
  if (opcode->traits & ARM_FROM_ZERO) InsertZero(in, 1);
  if (opcode->traits & ARM_NO_RESULT) InsertZero(in, 0);
  return true;
}

static int VectorBytes(void)
{
  static _Thread_local int bytes;

  if (!bytes) {
    const int setting = prctl(PR_SVE_GET_VL, 0, 0, 0, 0);

    bytes = setting < 0 ? 16 : setting & PR_SVE_VL_LEN_MASK;
  }
  return bytes;
}

static void Decode(Machine *m, const cs_insn *decoded, Instruction *instruction)
{
  ArmInstruction  *in = instruction->detail = MachineAllocate(m, sizeof(*in));
  const ArmOpcode *opcode;

  (void)snprintf(in->mnemonic, sizeof(in->mnemonic), "%.15s", decoded->mnemonic);
  in->next          = instruction->next;
  in->vectorBytes   = VectorBytes();
  instruction->flow = FLOW_STOP;
  if (in->vectorBytes > ARM_MAX_BYTES || !(opcode = Identify(decoded, in)) || !Normalize(in, opcode)) return;
  in->opcode        = opcode;
  instruction->flow = opcode->execute == Jump || opcode->execute == Branch ? (FlowKind)opcode->parameter : FLOW_NEXT;
  if (instruction->flow != FLOW_NEXT && in->numOperands) instruction->target = in->operands[in->numOperands - 1].bits;
}

static void Execute(Machine *m, const Instruction *instruction)
{
  const ArmInstruction *in = instruction->detail;

  if (in->opcode) in->opcode->execute(m, in);
  else ArmStop(m, in);
}

/* A stub is: [bti c;] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716;] br x17. */
static uint64_t FindSlot(const uint8_t code[], uint64_t address)
{
  uint32_t words[8], *w = words;
  uint64_t pages;

  memcpy(words, code, sizeof(words));
  if (*w == 0xd503245f) w++, address += 4;
  if ((w[0] & 0x9f00001f) != 0x90000010 || (w[1] & 0xffc003ff) != 0xf9400211 || (w[2] & 0xffc003ff) != 0x91000210)
    return 0;
  if (w[w[3] == 0xd503219f ? 4 : 3] != 0xd61f0220) return 0;
  pages = (((w[0] >> 5 & 0x7ffff) << 2 | (w[0] >> 29 & 3)) ^ 0x100000) - (uint64_t)0x100000;
  return (address & ~(uint64_t)0xfff) + (pages << 12) + 8 * (uint64_t)(w[1] >> 10 & 0xfff);
}

const Architecture architectureArm = {
    .decoder      = CS_ARCH_ARM64,
    .mode         = CS_MODE_LITTLE_ENDIAN,
    .numRegisters = NUM_ARM_REGISTERS,
    .convention   = {.stackPointer        = ARM_STACK,
                     .numIntegerArguments = 8,
                     .integerArguments    = {0, 1, 2, 3, 4, 5, 6, 7},
                     .realArguments       = {ARM_VECTOR(0), ARM_VECTOR(1), ARM_VECTOR(2), ARM_VECTOR(3), ARM_VECTOR(4),
                                             ARM_VECTOR(5), ARM_VECTOR(6), ARM_VECTOR(7)}},
    .decode       = Decode,
    .execute      = Execute,
    .findSlot     = FindSlot,
    .enter        = Enter,
    .leave        = Leave,
};
