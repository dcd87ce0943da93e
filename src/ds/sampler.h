/* The arguments of the PetscDS callbacks at the points of a patch. A kernel interpolates the state for a chunk of
   batches at a time, and the host reads it point by point. */
#pragma once

#include "ds/patch.h"
#include "operator/launch.h"

typedef struct {
  PetscInt     dim, Nf, NfAux, *uOff, *uOff_x, *aOff, *aOff_x, numConstants;
  PetscReal    t, shift, *x, *n; /* n is NULL in a region */
  PetscScalar *u, *u_t, *u_x, *a, *a_x;
  PetscScalar *constants; /* the user's; then the test field, the trial field and the cell's size */
} Point;

/* The state and the latest auxiliary Vec, lent once for all patches: a access can be a copy to the device. */
typedef struct {
  const State *state;
  VecAccess    accesses[3]; /* u, u_t, a; start from zero */
} Source;

PetscErrorCode SourceEnd(Source *source);

typedef struct {
  const Patch *patch;
  Point        point;
  PetscInt64   chunk, firstBatch, numBatches; /* the most batches at a time, and the present ones */

  int      width;
  double  *record; /* what the point's arrays point into: x, det, n, u, u_x, u_t, a, a_x */
  double  *values; /* on the host: [batch][width][point][lane] */
  Buffer   output;
  Integral integral;
} Sampler;

/* The caller needs this many more values for each point of a chunk. Starts before the first chunk. */
PetscErrorCode SamplerBegin(DM dm, const Patch *patch, Source *source, int moreValues, Sampler *sampler);
PetscErrorCode SamplerSelect(Sampler *sampler, PetscInt64 firstBatch);
PetscErrorCode SamplerEnd(Sampler *sampler);

/* The lanes that hold a cell, in a batch of the chunk. */
static inline int SamplerLanes(const Sampler *s, PetscInt64 batch)
{
  Domain domain = s->patch->domain;

  return (int)PetscMin(domain->lanes, domain->numCells - (s->firstBatch + batch) * domain->lanes);
}

/* Sets s->point. */
static inline void SamplerLoad(Sampler *s, PetscInt64 batch, int point, int lane)
{
  Domain        domain = s->patch->domain;
  const size_t  stride = (size_t)domain->rule->numPoints * domain->lanes;
  const double *values = s->values + batch * s->width * stride + point * domain->lanes + lane;
  const int     embed  = (int)s->point.dim;

  for (int k = 0; k < s->width; k++) s->record[k] = values[k * stride];
  if (s->point.n) {
    const double *surface =
        s->patch->surface +
        (((s->firstBatch + batch) * domain->lanes + lane) * domain->rule->numPoints + point) * (2 * embed + 1);

    for (int e = 0; e < embed; e++) s->point.x[e] = surface[e], s->point.n[e] = surface[embed + e];
    s->record[embed] = surface[2 * embed];
  }
  s->point.constants[s->point.numConstants + 2] = s->record[embed] * (1 << domain->rule->dim);
}
