#include "ds/meshsum.h"
#include "ds/cost.h"
#include "mat/choice.h"
#include "plex/topology.h"
#include <petsc/private/dmpleximpl.h>

PetscErrorCode MeshSumAllocate(PetscInt count, MeshSum *sum)
{
  sum->count = count;
  return PetscCalloc3(count, &sum->choices, count, &sum->spaces, count, &sum->regions);
}

PetscErrorCode MeshSumDestroy(MeshSum *sum)
{
  return PetscFree3(sum->choices, sum->spaces, sum->regions);
}

/* A label may have other points too, so this can be some times too many. */
static PetscErrorCode CountPoints(DM dm, const MeshSum *sum, PetscInt64 *count)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < sum->count; k++) {
    const Selection *s          = &sum->choices[k];
    PetscQuadrature  quadrature = NULL;
    PetscDS          ds         = sum->spaces[k];
    PetscInt         start = 0, end, numPoints = 1;

    if (s->label) PetscCall(DMLabelGetStratumSize(s->label, s->value, &end));
    else PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
    if (ds->Nf && ds->disc[0] && ds->disc[0]->classid == PETSCFE_CLASSID)
      PetscCall((s->onFaces ? PetscFEGetFaceQuadrature : PetscFEGetQuadrature)((PetscFE)ds->disc[0], &quadrature));
    if (quadrature) PetscCall(PetscQuadratureGetData(quadrature, NULL, NULL, &numPoints, NULL, NULL));
    *count += (PetscInt64)(end - start) * numPoints;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetRegions(DM dm, const Backend *backend, MeshSum *sum)
{
  PetscInt height;

  PetscFunctionBegin;
  PetscCall(DMPlexGetVTKCellHeight(dm, &height));
  if (height) sum->unsupported = UNSUPPORTED_ELEMENT;
  if (dm->transform) sum->unsupported = UNSUPPORTED_ROTATED_SUM;
  if (!sum->unsupported) PetscCall(CheckForm(dm, &sum->unsupported));
  for (PetscInt k = 0; k < sum->count && !sum->unsupported; k++) {
    if (!sum->spaces[k]->Nf) continue;
    PetscCall(WorkRegionGetSummed(dm, sum->spaces[k], backend, &sum->choices[k], &sum->regions[k]));
    PetscCall(WorkRegionUpdate(sum->regions[k], sum->auxiliary ? &(PetscFormKey){0} : NULL, &sum->unsupported));
    if (!sum->regions[k]->selection.count) sum->regions[k] = NULL;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshSumChoose(DM dm, MeshSum *sum, PetscBool *chosen)
{
  MPI_Comm       comm        = PetscObjectComm((PetscObject)dm);
  PetscInt64     count       = 0;
  Signature      coordinates = 0;
  const Backend *backend;
  const char    *missing = NULL;
  CeedGenBackend choice;
  char           why[900];

  PetscFunctionBegin;
  PetscCall(CountPoints(dm, sum, &count));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &count, 1, MPIU_INT64, MPI_MAX, comm));
  PetscCall(IsWorthKernel(dm, WORK_ON_FIELDS, sum->function, count, chosen));
  *chosen = (*chosen || sum->forced || PETScMisreads(dm)) && !((DM_Plex *)dm->data)->printL2;
  if (!*chosen) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TopologyFollowTurns(dm));
  PetscCall(RecallBackendChoice(dm, &choice));
  PetscCall(ChooseBackendFor(dm, choice, &backend, why, sizeof why));
  PetscCall(SignCoordinates(dm, &coordinates)); /* which may make them, on all ranks */
  if (backend) PetscCall(FailOnAllRanks(comm, GetRegions(dm, backend, sum)));
  if (backend) PetscCall(AgreeOnSupport(dm, sum->unsupported, &missing));
  *chosen = backend && !missing;
  if (!*chosen)
    PetscCall(WarnOfRoutine(dm, sum->work, missing ? "there is no kernel for " : why, missing ? missing : ""));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode MeshSumFinish(DM dm, PetscErrorCode status, PetscInt count, double totals[])
{
  MPI_Comm     comm = PetscObjectComm((PetscObject)dm);
  Translations translations;

  PetscFunctionBegin;
  PetscCall(FailOnAllRanks(comm, status));
  PetscCall(TranslationsGet((PetscObject)dm, &translations));
  PetscCall(TranslationsAgree(comm, translations));
  if (count) PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, totals, count, MPI_DOUBLE, MPI_SUM, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}
