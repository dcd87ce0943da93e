/* The ways in which an instruction of AArch64 applies an operation to the lanes of its operands. */
#pragma once

#include "translate/armoperands.h"

/* Its `lane` function on each, under the predicate, and the flags if it sets them. */
void ArmExecuteLanes(Machine *m, const ArmInstruction *in);

/* Sets the flags from the first, any and the last of the active lanes of a predicate. */
void ArmTestLanes(Machine *m, int count, const Value active[], const Value lanes[]);

/* Its `lane` function on neighbouring lanes; and on all of a vector's, in a tree. The opcode's parameter is what an
   inactive lane counts as. */
enum { ARM_ALL_ONES = -1, ARM_LOWEST = 1, ARM_HIGHEST };
void ArmExecutePairs(Machine *m, const ArmInstruction *in);
void ArmExecuteReduction(Machine *m, const ArmInstruction *in);
