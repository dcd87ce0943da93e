/* The callbacks of a term as a graph. */
#pragma once

#include "ds/term.h"

/* Translates them or brings their graphs up to date. The lists that have graphs are no longer marked for the host. */
PetscErrorCode DSTermTranslate(DSTerm *t, Translations translations);

/* Must follow. Holds the graphs against the callbacks at some real points, and marks the lists that fail again. */
PetscErrorCode DSTermCheck(DSTerm *t, Form *form);

/* Those lists' results in `graph`, whose inputs are the term's. After them comes the failure of a PointFunction. */
PetscErrorCode DSTermCreateGraph(const DSTerm *t, Graph *graph, GraphNode results[]);

/* Two steps of that: the parameter that is the shift, and the turning of a Jacobian's results to the DM's basis. */
GraphNode DSTermGetShift(const DSTerm *t, Graph *graph);
void      DSTermRotate(const DSTerm *t, Graph *graph, GraphNode results[]);

/* The function that such a failure stands for. */
Translated *DSTermGetFailed(const DSTerm *t, double failure);
