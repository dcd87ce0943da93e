/* Compiled kernels on disk, shared by any number of processes without locks. A key is a digest in hexadecimal. */
#pragma once

#include "jit/files.h"

/* Leaves *binary empty on a miss. */
PetscErrorCode CacheRead(const char key[], Text *binary);

/* Does nothing where the entry cannot be written. */
PetscErrorCode CacheWrite(const char key[], Text binary);
