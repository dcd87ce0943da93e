/* PETSc finds boundary values by projecting the function on every cell at the boundary, geometry and all, in each call.
   Here it does so once, with a probe that notes where it is called and returns a serial number. The numbers that arrive
   in the local Vec show which call sets which entry. */
#include "ds/boundarynodes.h"
#include <petscdmplex.h>

typedef struct {
  PetscInt  cell;
  PetscReal x[3];
} BoundaryNode;

/* The fraction is erratic, so that no combination of several values passes for one. */
static double Serial(PetscInt source)
{
  return (double)source + 1 + (double)((uint64_t)source * 0x9e3779b97f4a7c15 >> 45) / (1 << 20);
}

typedef struct {
  DM             dm;
  PetscSegBuffer nodes;
  PetscInt       count, width;
} Recorder;

static PetscErrorCode Probe(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt width,
                            PetscScalar u[], void *context)
{
  Recorder     *recorder = context;
  BoundaryNode *node;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(recorder->nodes, 1, &node));
  PetscCall(DMPlexGetActivePoint(recorder->dm, &node->cell));
  for (PetscInt d = 0; d < 3; d++) node->x[d] = d < dim ? x[d] : 0;
  for (PetscInt c = 0; c < width; c++) u[c] = Serial(recorder->count * width + c);
  recorder->count++;
  recorder->width = width;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The entries of the condition's field on its points, in order. No others can be set. */
static PetscErrorCode ListEntries(DM dm, DSBoundary b, DMLabel label, PetscInt *count, PetscInt *offsets[])
{
  PetscSection   section;
  PetscSegBuffer list;
  PetscInt       start, end;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(PetscSegBufferCreate(sizeof(PetscInt), 64, &list));
  *count = 0;
  for (PetscInt v = 0; v < b->Nv; v++) {
    const PetscInt *points;
    PetscInt        numPoints, size, offset, *slots;
    IS              stratum;

    PetscCall(DMLabelGetStratumIS(label, b->values[v], &stratum));
    if (!stratum) continue;
    PetscCall(ISGetLocalSize(stratum, &numPoints));
    PetscCall(ISGetIndices(stratum, &points));
    for (PetscInt k = 0; k < numPoints; k++) {
      if (points[k] < start || points[k] >= end) continue;
      PetscCall(PetscSectionGetFieldDof(section, points[k], b->field, &size));
      PetscCall(PetscSectionGetFieldOffset(section, points[k], b->field, &offset));
      PetscCall(PetscSegBufferGetInts(list, size, &slots));
      for (PetscInt j = 0; j < size; j++) slots[j] = offset + j;
      *count += size;
    }
    PetscCall(ISRestoreIndices(stratum, &points));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(PetscSegBufferExtractAlloc(list, offsets));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(PetscSortRemoveDupsInt(count, *offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The call and the component that have set an entry, as one number; -1 if the value is not a serial number. */
static PetscInt FindSource(const Recorder *recorder, double value)
{
  const PetscInt source =
      value >= 1 && value < (double)recorder->count * recorder->width + 1 ? (PetscInt)value - 1 : -1;

  return source >= 0 && value == Serial(source) ? source : -1;
}

/* Counts the nodes that set an entry, and with a list, fills it. A node's entries come in the order of its components,
   so one that sets several with one component is listed again. The count is -1 if an entry is no single value. */
static PetscInt ListNodes(const Recorder *recorder, const BoundaryNode all[], PetscInt count, const PetscInt offsets[],
                          const double values[], NodeList list)
{
  const PetscInt width    = recorder->width;
  PetscInt       numNodes = 0, last = -1;

  for (PetscInt j = 0; j < count; j++) {
    const PetscInt source = FindSource(recorder, values[offsets[j]]);

    if (values[offsets[j]] == 0) continue;
    if (source < 0 || (int)offsets[j] != offsets[j]) return -1;
    if (last < 0 || source / width != last / width || source <= last) numNodes++;
    last = source;
    if (!list) continue;
    memcpy(list->coordinates + 3 * (size_t)(numNodes - 1), all[source / width].x, sizeof all->x);
    list->cells[numNodes - 1]                                      = all[source / width].cell;
    list->offsets[(size_t)(numNodes - 1) * width + source % width] = (int)offsets[j];
  }
  return numNodes;
}

static PetscErrorCode CreateList(const Recorder *recorder, PetscInt count, const PetscInt offsets[], Vec local,
                                 NodeList *list)
{
  BoundaryNode *all;
  double       *values;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferExtractInPlace(recorder->nodes, &all));
  PetscCall(VecGetArray(local, &values));
  const PetscInt numNodes = ListNodes(recorder, all, count, offsets, values, NULL);

  *list = NULL;
  if (numNodes >= 0) PetscCall(NodeListCreate(numNodes, recorder->width, list));
  if (numNodes >= 0) ListNodes(recorder, all, count, offsets, values, *list);
  for (PetscInt j = 0; j < count; j++) values[offsets[j]] = 0;
  PetscCall(VecRestoreArray(local, &values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The condition's points and a cell beside each. PETSc would add those to all the values of the program's label. */
static PetscErrorCode CreateLabel(DM dm, DSBoundary b, DMLabel *label)
{
  PetscFunctionBegin;
  PetscCall(DMLabelCreate(PETSC_COMM_SELF, "condition", label));
  for (PetscInt v = 0; v < b->Nv; v++) {
    IS stratum;

    PetscCall(DMLabelGetStratumIS(b->label, b->values[v], &stratum));
    if (stratum) PetscCall(DMLabelInsertIS(*label, stratum, b->values[v]));
    PetscCall(ISDestroy(&stratum));
  }
  PetscCall(DMPlexLabelAddCells(dm, *label));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode BoundaryNodesCreate(DM dm, DSBoundary b, Vec local, NodeList *list)
{
  Recorder recorder = {dm, NULL, 0, 1};
  PetscInt count, *offsets;
  DMLabel  label;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferCreate(sizeof(BoundaryNode), 64, &recorder.nodes));
  PetscCall(CreateLabel(dm, b, &label));
  PetscCall(DMPlexInsertBoundaryValuesEssential(dm, 0, b->field, b->Nc, b->comps, label, b->Nv, b->values, Probe,
                                                &recorder, local));
  PetscCall(ListEntries(dm, b, label, &count, &offsets));
  PetscCall(CreateList(&recorder, count, offsets, local, list));
  PetscCall(PetscFree(offsets));
  PetscCall(DMLabelDestroy(&label));
  PetscCall(PetscSegBufferDestroy(&recorder.nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}
