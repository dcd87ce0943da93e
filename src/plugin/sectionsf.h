#pragma once

#include <petscdm.h>

/* Logically collective. From now on DMGlobalToLocal() and DMLocalToGlobal() on this DMPlex do without its section SF,
   as long as nothing else has made that. */
PetscErrorCode SpareSectionSF(DM dm);
