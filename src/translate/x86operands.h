/* The instructions of x86-64 once they are decoded, and their operands. */
#pragma once

#include "translate/architecture.h"
#include "translate/flags.h"

enum { RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9 };
enum {
  X86_VECTORS = 16, /* 32 runs of 8 */
  X86_MASKS   = X86_VECTORS + 32 * 8,
  X86_STACK   = X86_MASKS + 8, /* the x87's, from its top, as doubles */
  X86_CONTROL = X86_STACK + 8, /* the x87's control word, once it has been set */
  X86_FLAGS,
  X86_PARITY = X86_FLAGS + NUM_FLAGS, /* only a comparison of reals sets it */
  X86_UNKNOWN,                        /* it keeps its unknown value */
  NUM_X86_REGISTERS,
  NO_REGISTER = -1,
  MAX_LANES   = 64
};

typedef enum {
  OPERAND_GENERAL,
  OPERAND_VECTOR,
  OPERAND_MASK,
  OPERAND_X87,
  OPERAND_MEMORY,
  OPERAND_IMMEDIATE
} X86OperandKind;

typedef struct {
  uint8_t kind, size; /* the size of one entry, if that is broadcast */
  uint8_t offset;     /* 1 for ah; the bytes of an index that is a vector */
  uint8_t scale, addressSize;
  uint8_t broadcasts; /* to so many lanes, or 0 */
  bool    inThread;
  int16_t number, index; /* of a register, or of the base and the index */
  int64_t value;         /* an immediate or a displacement */
} X86Operand;

typedef struct X86Instruction {
  const struct X86Operation *operation; /* NULL if there is none */
  X86Operand                 operands[4];
  int                        count; /* of the operands, without a vector operation's immediate */
  int      immediate; /* that one, or what a suffix says: a condition, or the order of operands; else -1 */
  uint8_t  size;      /* of a lane */
  uint8_t  mask;      /* the number of a mask register, or 0 */
  bool     isScalar, isExtended /* VEX or EVEX */, zeroes, repeats;
  uint64_t next;
  char     name[24];
} X86Instruction;

/* What follows the stem of a name. */
typedef enum {
  SUFFIX_NONE,
  SUFFIX_REAL,      /* ps, pd, ss or sd */
  SUFFIX_INTEGER,   /* b, w, d or q */
  SUFFIX_CONDITION, /* of the flags */
  SUFFIX_PREDICATE, /* as in cmpltsd */
  SUFFIX_COMPARE,   /* as in vpcmpltud */
  SUFFIX_ORDER,     /* as in vfmadd231pd */
  SUFFIX_PART,      /* as in vinsertf128 and vextracti32x4 */
} X86Suffix;

typedef struct X86Operation {
  const char *stem;
  void (*execute)(Machine *m, const X86Instruction *i);
  int       variant;
  X86Suffix suffix;
  int       size; /* of a lane, if no suffix gives it */
} X86Operation;

/* Each ends with an empty row. The last three leave out the v of the extended forms. */
extern const X86Operation x86IntegerOperations[], x87Operations[], x86ArithmeticOperations[], x86MaskOperations[],
    x86MoveOperations[];

Value X86Address(Machine *m, const X86Operand *operand);

/* Up to 8 bytes, from the low end of a vector. */
Value X86Read(Machine *m, const X86Operand *operand);
void  X86Write(Machine *m, const X86Operand *operand, Value value); /* not to a vector */

Value X86ReadLane(Machine *m, const X86Operand *operand, int size, int lane);
void  X86ReadLanes(Machine *m, const X86Operand *operand, int size, int count, Value lanes[]);

/* Whether the instruction's mask has this lane. */
Value X86IsActive(Machine *m, const X86Instruction *i, int lane);

/* To the first operand, under the mask. A mask register takes conditions. The rest of a vector's 16 bytes is that of
   `rest`, or 0 if that is NULL. */
void X86WriteLanes(Machine *m, const X86Instruction *i, int size, int count, const Value lanes[],
                   const X86Operand *rest);

/* The operands of a vector operation, counted from the last: 0 is the second source, and 1 the first. */
static inline const X86Operand *X86Source(const X86Instruction *i, int k)
{
  return &i->operands[i->count - 1 - k];
}

static inline void X86Unsupported(Machine *m, const X86Instruction *i)
{
  MachineStop(m, "it has the instruction %s", i->name);
}

/* Conditions have the numbers of their encoding. */
Value X86Condition(Machine *m, int condition);
void  X86CompareReals(Machine *m, Value a, Value b);

/* To a signed integer of `size` bytes, towards 0. */
Value X86ToInteger(Machine *m, Value number, int size);
