/* What -mat_type says, for the other hooks. */
#pragma once

#include <petscmat.h>

/* Whether the options without a prefix ask for ceedgen, or leave it to `otherwise` and that is ceedgen. */
PetscErrorCode OptionsChooseCeedGen(MatType otherwise, PetscBool *chosen);
