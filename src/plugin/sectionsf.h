#pragma once

#include "form/dofmap.h"

/* Logically collective. From now on DMGlobalToLocal() and DMLocalToGlobal() on this DMPlex do without its section SF,
   as long as nothing else has made that. */
PetscErrorCode SpareSectionSF(DM dm);

/* Collective. The numbering by which those move between these two Vecs; NULL if they take the section SF. Borrowed. */
PetscErrorCode GetNumberingInUse(DM dm, Vec global, Vec local, Numbering *numbering);
