/* Between a DM's global and local Vecs, by its numbering. */
#pragma once

#include "form/dofmap.h"

/* Collective. Borrowed from the DM, which keeps one for each back end as long as it keeps its sections. */
PetscErrorCode NumberingGet(DM dm, const Backend *backend, Numbering *numbering);
/* Not collective. That one, or NULL if it must first be made. */
PetscErrorCode NumberingFind(DM dm, const Backend *backend, Numbering *numbering);

/* Collective. With such a numbering, these do what DMGlobalToLocal() and DMLocalToGlobal() do. The last two need one
 * that is `distinct`. */
PetscErrorCode NumberingGlobalToLocal(Numbering numbering, Vec global, Vec local);
PetscErrorCode NumberingAddLocalToGlobal(Numbering numbering, Vec local, Vec global);
PetscErrorCode NumberingInsertLocalInGlobal(Numbering numbering, Vec local, Vec global);

/* Collective. NumberingGlobalToLocal(), which also zeroes the constrained entries. */
PetscErrorCode NumberingSetLocal(Numbering numbering, Vec global, Vec local);

/* Collective; needs a `distinct` one too. What adding to zeros gives, times factors that have the global layout. */
PetscErrorCode NumberingSumAndScale(Numbering numbering, Vec local, Vec factors, Vec global);
