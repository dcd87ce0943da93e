/* x86-64 under the System V convention. Instructions are read from Capstone's text, since its structured operands lack
   the masks and broadcasts of some AVX-512 forms. */
#include "translate/access.h"
#include "translate/values.h"
#include "translate/x86operands.h"
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define FIND(word, length, list) FindWord(word, length, list, sizeof list / sizeof *list)

static bool Skip(const char **text, const char *start)
{
  const char *rest = *text;

  for (; *start; start++)
    if (*rest++ != *start) return false;
  *text = rest;
  return true;
}

static int FindWord(const char *word, size_t length, const char *const list[], int count)
{
  for (int k = 0; k < count; k++) {
    const char *rest = word;

    if (Skip(&rest, list[k]) && rest == word + length) return k;
  }
  return -1;
}

static bool ParseRegister(const char **text, X86Operand *operand)
{
  static const char *const names[] = {"rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi", "eax",
                                      "ecx", "edx", "ebx", "esp", "ebp", "esi", "edi", "ax",  "cx",
                                      "dx",  "bx",  "sp",  "bp",  "si",  "di",  "al",  "cl",  "dl",
                                      "bl",  "spl", "bpl", "sil", "dil", "ah",  "ch",  "dh",  "bh"};
  const char              *word    = *text;
  size_t                   length  = 0;

  while (isalnum((unsigned char)word[length])) length++;
  const int general = length <= 3 ? FIND(word, length, names) : -1;
  int       number  = 0;

  for (size_t k = 0; k < length && k < 5; k++)
    if (isdigit((unsigned char)word[k])) number = 10 * number + word[k] - '0';

  if (general >= 0)
    *operand = (X86Operand){OPERAND_GENERAL, general < 32 ? 8 >> general / 8 : 1, general >= 32, .number = general % 8};
  else if (word[0] == 'r' && isdigit((unsigned char)word[1]))
    *operand = (X86Operand){OPERAND_GENERAL,
                            word[length - 1] == 'd'   ? 4
                            : word[length - 1] == 'w' ? 2
                            : word[length - 1] == 'b' ? 1
                                                      : 8,
                            .number = number};
  else if (word[0] >= 'x' && word[1] == 'm' && word[2] == 'm' && isdigit((unsigned char)word[3]))
    *operand = (X86Operand){OPERAND_VECTOR, 16 << (word[0] - 'x'), .number = X86_VECTORS + 8 * number};
  else if (word[0] == 'k' && length == 2) *operand = (X86Operand){OPERAND_MASK, 8, .number = X86_MASKS + number};
  else if (!strncmp(word, "st(", 3))
    *operand = (X86Operand){OPERAND_X87, 10, .number = X86_STACK + word[3] - '0'}, length = 5;
  else return false;
  *text += length;
  return true;
}

/* The rest of [base + index*scale - displacement]. */
static bool ParseAddress(const char **text, uint64_t next, X86Operand *operand)
{
  for (bool negative = false;;) {
    X86Operand term;
    char      *end;

    if (Skip(text, "rip")) operand->value += (int64_t)next;
    else if (Skip(text, "riz")) *text += **text == '*' ? 2 : 0;
    else if (ParseRegister(text, &term)) {
      if (term.kind == OPERAND_GENERAL) operand->addressSize = term.size;
      else operand->offset = term.size;
      if (**text != '*' && term.kind == OPERAND_GENERAL && operand->number == NO_REGISTER)
        operand->number = term.number;
      else operand->index = term.number;
      if (Skip(text, "*")) operand->scale = *(*text)++ - '0';
    } else {
      const uint64_t number = strtoull(*text, &end, 0);

      if (end == *text) return false;
      operand->value = (int64_t)(operand->value + (negative ? -number : number)), *text = end;
    }
    if (Skip(text, "]")) return true;
    if (!(negative = Skip(text, " - ")) && !Skip(text, " + ")) return false;
  }
}

static bool ParseOperand(const char **text, uint64_t next, X86Operand *operand)
{
  static const char *const words[] = {"byte",  "word",    "dword",   "qword",  "tbyte",
                                      "xword", "xmmword", "ymmword", "zmmword"};
  static const int         sizes[] = {1, 2, 4, 8, 10, 10, 16, 32, 64};
  const size_t             length  = strcspn(*text, " ");
  const int                word    = FIND(*text, length, words);
  char                    *end;

  if (word < 0 && ParseRegister(text, operand)) return true;
  if (isdigit((unsigned char)**text) || **text == '-') {
    *operand = (X86Operand){OPERAND_IMMEDIATE, 8, .value = (int64_t)strtoull(*text, &end, 0)};
    *text    = end;
    return true;
  }
  *operand = (X86Operand){OPERAND_MEMORY,   word < 0 ? 8 : sizes[word], .scale = 1,
                          .addressSize = 8, .number = NO_REGISTER,      .index = NO_REGISTER};
  if (word >= 0) *text += length + 1;
  Skip(text, "ptr ");
  operand->inThread = Skip(text, "fs:");
  (void)(Skip(text, "es:") || Skip(text, "cs:") || Skip(text, "ds:") || Skip(text, "ss:"));
  return Skip(text, "[") && ParseAddress(text, next, operand);
}

/* False for what has no meaning here, as another direction of rounding. */
static bool ParseOperands(const char *text, X86Instruction *i)
{
  while (*text) {
    if (Skip(&text, " ") || Skip(&text, ",") || Skip(&text, "{sae}") || Skip(&text, "{rn-sae}")) continue;
    if (Skip(&text, "{z}")) i->zeroes = true;
    else if (Skip(&text, "{k")) i->mask = text[0] - '0', text += 2;
    else if (i->count && Skip(&text, "{1to"))
      i->operands[i->count - 1].broadcasts = strtol(text, NULL, 10), text += strcspn(text, "}") + 1;
    else if (i->count == 4 || !ParseOperand(&text, i->next, &i->operands[i->count++])) return false;
  }
  return true;
}

static bool ParseRealSuffix(const char *suffix, X86Instruction *i)
{
  static const char *const names[] = {"ps", "pd", "ss", "sd"};
  const int                k       = FIND(suffix, strlen(suffix), names);

  if (k >= 0) i->size = k % 2 ? 8 : 4, i->isScalar = k >= 2;
  return k >= 0;
}

static bool ParseIntegerSuffix(const char *suffix, X86Instruction *i)
{
  const char *const letters = "bwdq", *letter = suffix[0] && !suffix[1] ? strchr(letters, suffix[0]) : NULL;

  if (letter) i->size = 1 << (letter - letters);
  return letter;
}

/* Those that differ only in which NaNs they signal are 16 apart. */
static bool ParsePredicate(const char *suffix, X86Instruction *i)
{
  static const char *const names[] = {"eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
                                      "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
                                      "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
                                      "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us"};
  const size_t             length  = strlen(suffix);

  if (length < 2 || !ParseRealSuffix(suffix + length - 2, i)) return false;
  return length == 2 || (i->immediate = FIND(suffix, length - 2, names)) >= 0;
}

/* 8 is added for an unsigned one. */
static bool ParseComparison(const char *suffix, X86Instruction *i)
{
  static const char *const names[] = {"eq", "lt", "le", "false", "neq", "nlt", "nle", "true"};
  size_t                   length  = strlen(suffix);

  if (!length || !ParseIntegerSuffix(suffix + --length, i)) return false;
  const bool isUnsigned = length && suffix[length - 1] == 'u';

  length -= isUnsigned;
  if (length) i->immediate = !strncmp(suffix, "gt", 2) ? 6 : FIND(suffix, length, names);
  if (i->immediate < 0) return false;
  i->immediate = i->immediate % 8 + 8 * isUnsigned;
  return true;
}

static bool ParseSuffix(const char *suffix, X86Suffix kind, X86Instruction *i)
{
  static const char *const conditions[] = {"o", "no", "b", "ae", "e", "ne", "be", "a",
                                           "s", "ns", "p", "np", "l", "ge", "le", "g"};
  char                    *rest;

  switch (kind) {
  case SUFFIX_REAL:
    return ParseRealSuffix(suffix, i);
  case SUFFIX_INTEGER:
    return ParseIntegerSuffix(suffix, i);
  case SUFFIX_CONDITION:
    return (i->immediate = FIND(suffix, strlen(suffix), conditions)) >= 0;
  case SUFFIX_PREDICATE:
    return ParsePredicate(suffix, i);
  case SUFFIX_COMPARE:
    return ParseComparison(suffix, i);
  case SUFFIX_ORDER:
    return (i->immediate = (int)strtol(suffix, &rest, 10)) && ParseRealSuffix(rest, i);
  case SUFFIX_PART:
    if ((suffix[0] != 'f' && suffix[0] != 'i') || !isdigit((unsigned char)suffix[1])) return false;
    i->size = suffix[1] == '3' && (i->mask || suffix[4] == '2') ? 4 : 8;
    return true;
  default:
    return !*suffix;
  }
}

static bool FindOperation(const X86Operation *table, const char *name, X86Instruction *i)
{
  const int immediate = i->immediate;

  for (; table->stem; table++) {
    const char *suffix = name;

    if (!Skip(&suffix, table->stem)) continue;
    i->size = table->size, i->immediate = immediate;
    if (ParseSuffix(suffix, table->suffix, i)) return i->operation = table, true;
  }
  return false;
}

static void Identify(const char *name, X86Instruction *i)
{
  bool hasVector = false;

  for (int k = 0; k < i->count; k++)
    hasVector |= i->operands[k].kind == OPERAND_VECTOR || i->operands[k].kind == OPERAND_MASK;
  if (!hasVector && (FindOperation(x86IntegerOperations, name, i) || FindOperation(x87Operations, name, i))) {
    for (int k = 1; k < i->count; k++)
      if (i->operands[k].kind == OPERAND_IMMEDIATE) i->operands[k].size = i->operands[0].size;
    return;
  }
  i->isExtended = name[0] == 'v';
  name += i->isExtended;
  if (i->count && X86Source(i, 0)->kind == OPERAND_IMMEDIATE) i->immediate = i->operands[--i->count].value & 255;
  else i->immediate = -1;
  if (!FindOperation(x86MoveOperations, name, i) && !FindOperation(x86ArithmeticOperations, name, i))
    FindOperation(x86MaskOperations, name, i);
}

static void Decode(Machine *m, const cs_insn *decoded, Instruction *instruction)
{
  X86Instruction   *i = instruction->detail = MachineAllocate(m, sizeof *i);
  const X86Operand *first                   = &i->operands[0];
  const char       *name                    = decoded->mnemonic;

  (void)(Skip(&name, "bnd ") || Skip(&name, "notrack "));
  i->repeats = Skip(&name, "rep ") || Skip(&name, "repz ");
  i->next    = instruction->next;
  memcpy(i->name, name, strnlen(name, sizeof i->name - 1));
  if (ParseOperands(decoded->op_str, i)) Identify(name, i);
  instruction->isMovable =
      i->operation && name[0] != 'j' && strcmp(name, "call") != 0 && !strstr(decoded->op_str, "ip");
  if (!i->operation) instruction->flow = FLOW_STOP;
  else if (!strcmp(name, "ret")) instruction->flow = FLOW_RETURN;
  else if (name[0] == 'j' || !strcmp(name, "call")) {
    instruction->flow = name[0] == 'c' ? FLOW_CALL : name[1] == 'm' ? FLOW_JUMP : FLOW_BRANCH;
    if (first->kind == OPERAND_IMMEDIATE) instruction->target = first->value;
    if (first->kind == OPERAND_MEMORY && first->number == NO_REGISTER && first->index == NO_REGISTER &&
        !first->inThread)
      instruction->slot = first->value;
    if (first->kind == OPERAND_IMMEDIATE && !first->value) instruction->flow = FLOW_STOP;
  }
}

static void Execute(Machine *m, const Instruction *instruction)
{
  const X86Instruction *i = instruction->detail;

  if (i->operation) i->operation->execute(m, i);
  else X86Unsupported(m, i);
}

/* An optional endbr64, an optional bnd, and jmp [rip + offset]. */
static uint64_t FindSlot(const uint8_t code[], uint64_t address)
{
  int     start = memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4;
  int32_t offset;

  start += code[start] == 0xf2;
  if (code[start] != 0xff || code[start + 1] != 0x25) return 0;
  memcpy(&offset, code + start + 2, sizeof offset);
  return address + start + 6 + offset;
}

static void Enter(Machine *m, Value returnAddress)
{
  REGISTER(m, RSP) = ValueWith(m, GRAPH_INTEGER_SUBTRACT, REGISTER(m, RSP), 8);
  AccessStore(m, REGISTER(m, RSP), 8, returnAddress);
}

static Value Leave(Machine *m)
{
  const Value address = AccessLoad(m, REGISTER(m, RSP), 8);

  REGISTER(m, RSP) = ValueWith(m, GRAPH_INTEGER_ADD, REGISTER(m, RSP), 8);
  return address;
}

#define XMM(k) (X86_VECTORS + 8 * (k))

const Architecture architectureX86 = {
    .decoder      = CS_ARCH_X86,
    .mode         = CS_MODE_64,
    .numRegisters = NUM_X86_REGISTERS,
    .convention   = {.stackPointer        = RSP,
                     .redZone             = 128,
                     .numIntegerArguments = 6,
                     .integerArguments    = {RDI, RSI, RDX, RCX, R8, R9},
                     .realArguments       = {XMM(0), XMM(1), XMM(2), XMM(3), XMM(4), XMM(5), XMM(6), XMM(7)},
                     .integerResult       = RAX},
    .decode       = Decode,
    .execute      = Execute,
    .findSlot     = FindSlot,
    .enter        = Enter,
    .leave        = Leave,
};
