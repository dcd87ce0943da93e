/* An instruction of AArch64 and its operands. General registers, NEON's and SVE's are all read as lanes, so that one
   row of a table serves each form of a mnemonic. */
#pragma once

#include "translate/flags.h"
#include "translate/architecture.h"

/* The machine's registers. A vector has room for SVE's 512 bits, and a predicate has a bit for each of its bytes. */
enum {
  ARM_MAX_BYTES     = 64,
  ARM_LINK          = 30,
  ARM_STACK         = 31,
  ARM_VECTORS       = 32,
  ARM_PREDICATES    = ARM_VECTORS + 32 * ARM_MAX_BYTES / 8,
  ARM_FLAGS         = ARM_PREDICATES + 16,
  NUM_ARM_REGISTERS = ARM_FLAGS + NUM_FLAGS
};
#define ARM_VECTOR(k) (ARM_VECTORS + (k) % 32 * (ARM_MAX_BYTES / 8))

typedef enum {
  ARM_ABSENT,
  ARM_GENERAL,
  ARM_ZERO,
  ARM_SCALAR, /* the first lane of a vector register */
  ARM_NEON,
  ARM_SVE,
  ARM_PREDICATE,
  ARM_IMMEDIATE,
  ARM_CONDITION /* number is twice the flag, and 1 more for its opposite */
} ArmOperandKind;

typedef enum { ARM_LSL, ARM_LSR, ARM_ASR, ARM_ROR, ARM_MSL, ARM_ZERO_EXTEND, ARM_SIGN_EXTEND } ArmShift;

typedef struct {
  ArmOperandKind kind;
  int            number;
  int            count;       /* of registers, in a list */
  int            size, lanes; /* a lane's bytes */
  int            lane;        /* the one in brackets, or -1 */
  ArmShift       shift;
  int            amount, extended; /* the shift's bits, and the bytes that an extension keeps */
  uint64_t       bits;
} ArmOperand;

/* SVE's patterns are immediates: a number of lanes, or one of these. */
enum { ARM_PATTERN_POWER = 1000, ARM_PATTERN_FOURS, ARM_PATTERN_THREES, ARM_PATTERN_ALL };

typedef struct ArmInstruction ArmInstruction;

/* What one lane of a result is made from. Operands that are lacking are NO_VALUE. */
typedef struct {
  const ArmInstruction *instruction;
  GraphOperation        operation;
  unsigned              traits;
  int                   index, size;
  Value                 old, a, b, c, d;
} ArmLane;

enum {
  ARM_SIGNED     = 1 << 0, /* operands are extended to 64 bits by their signs */
  ARM_REAL       = 1 << 1,
  ARM_SWAP       = 1 << 2,  /* the first two operands */
  ARM_NOT_B      = 1 << 3,  /* the second operand is inverted */
  ARM_NOT        = 1 << 4,  /* the result is */
  ARM_NEGATE     = 1 << 5,  /* the result, or the product in it */
  ARM_DEDUCT     = 1 << 6,  /* the addend is negated */
  ARM_ACCUMULATE = 1 << 7,  /* the result is added to the old lane */
  ARM_ABSOLUTE   = 1 << 8,  /* of a difference, or of what is compared */
  ARM_SETS_FLAGS = 1 << 9,  /* from a general register or a predicate */
  ARM_NO_RESULT  = 1 << 10, /* the text leaves out a zero register as the result */
  ARM_FROM_ZERO  = 1 << 11, /* or as the first operand */
  ARM_BITWISE    = 1 << 12, /* the size of lanes does not matter */
  ARM_RESIZES    = 1 << 13, /* lanes differ in size; the mnemonic may end in 2, b or t for a half of them */
  ARM_STORES     = 1 << 14,
  ARM_REPLICATES = 1 << 15
};

typedef struct {
  const char *mnemonic;
  void (*execute)(Machine *m, const ArmInstruction *in);
  Value (*lane)(Machine *m, const ArmLane *l);
  GraphOperation operation;
  unsigned       traits;
  int            parameter; /* see the table */
} ArmOpcode;

struct ArmInstruction {
  const ArmOpcode *opcode; /* NULL if it is in no table */
  char             mnemonic[16];
  uint64_t         next;
  int              vectorBytes; /* SVE's on this processor, else 16 */
  int              numOperands;
  ArmOperand       operands[6];
  ArmOperand       governing; /* SVE's predicate, which is not among the operands */
  ArmOperand       base, offset, increment;
  bool             merges;       /* inactive lanes stay */
  bool             writesBack;   /* the base becomes the address */
  bool             offsetScales; /* it counts vectors */
  bool             upper;        /* of narrow lanes it takes NEON's upper half, or SVE's odd ones */
  int              multiplier;
};

/* With its shift, which is not cut to the lane's size. A predicate's lane is a condition. What has only one lane gives
   it for every index. */
Value ArmRead(Machine *m, const ArmOperand *operand, int index);

/* All of its lanes, and zeros above them; or the one in brackets. */
void ArmWrite(Machine *m, const ArmInstruction *in, const ArmOperand *operand, const Value lanes[]);

Value ArmIsActive(Machine *m, const ArmInstruction *in, int index, int size); /* under the governing predicate */

/* Register k of a list, in lanes of `size`. */
ArmOperand ArmRecast(const ArmOperand *operand, int k, int size);

/* Stops the path, for a form of a mnemonic that is not translated. */
void ArmStop(Machine *m, const ArmInstruction *in);
