/* The instructions of AArch64, but for jumps. The last row of each table has no mnemonic. */
#pragma once

#include "translate/armoperands.h"

extern const ArmOpcode armIntegerOpcodes[], armRealOpcodes[], armVectorOpcodes[], armMemoryOpcodes[];
