/* Finding the kernels in CUDA text. */
#pragma once

#include "jit/files.h"

/* Appends an EMULATED_KERNEL() line to *source for each __global__ function that the preprocessed text defines.
   `report` is what ptxas -v printed, or empty. Returns 0 or an errno value. */
int DescribeKernels(const char preprocessed[], const char report[], Text *source);
