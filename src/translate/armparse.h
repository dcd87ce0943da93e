/* The operands of an instruction of AArch64, from Capstone's text: its structures are incomplete for SVE. */
#pragma once

#include "translate/armoperands.h"

/* Adds to the operands, once in->vectorBytes is set. False for one that ArmInstruction has no place for. */
bool ArmParseOperands(const char *text, ArmInstruction *in);
