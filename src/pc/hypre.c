#include "pc/hypre.h"
#include "fe/frame.h"
#include "form/derham.h"
#include "pc/inner.h"
#include "plex/closure.h"
#include <petsc/private/matimpl.h>

/* In a second set-up hypre would keep the auxiliary spaces' matrices of the first, whatever the new values. */
static PetscErrorCode StartAfresh(PC pc, PetscBool ads)
{
  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(PCSetHypreAuxiliary(pc, ads));
  if (pc->setfromoptionscalled) PetscCall(SetTypeFromOptions(pc));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* It does unless the program has given a gradient. */
static PetscErrorCode LacksMatrices(PC pc, PetscBool *lacks, PetscBool *ads)
{
  const char *type = NULL;
  HypreNote  *given;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCHYPRE, lacks));
  if (*lacks) PetscUseMethod(pc, "PCHYPREGetType_C", (PC, const char *[]), (pc, &type));
  PetscCall(SharedQuery((PetscObject)pc, HYPRE_GRADIENT_KEY, &given));
  *ads   = type && !strcmp(type, "ads");
  *lacks = type && (!given || (given->ours && pc->setupcalled)) && (*ads || !strcmp(type, "ams"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* One matrix whose columns have the directions side by side. */
static PetscErrorCode Interleave(int dim, const Mat parts[], Mat *whole)
{
  const PetscLayout rows = parts[0]->rmap, columns = parts[0]->cmap;

  PetscFunctionBegin;
  PetscCall(MatCreate(rows->comm, whole));
  PetscCall(MatSetSizes(*whole, rows->n, dim * columns->n, rows->N, dim * columns->N));
  PetscCall(MatSetType(*whole, MATAIJ));
  for (int d = 0; d < dim; d++)
    for (PetscInt row = rows->rstart; row < rows->rend; row++) {
      const PetscScalar *values;
      const PetscInt    *nodes;
      PetscInt           count;

      PetscCall(MatGetRow(parts[d], row, &count, &nodes, &values));
      for (PetscInt k = 0; k < count; k++)
        PetscCall(MatSetValue(*whole, row, dim * nodes[k] + d, values[k], INSERT_VALUES));
      PetscCall(MatRestoreRow(parts[d], row, &count, &nodes, &values));
    }
  PetscCall(MatAssemblyBegin(*whole, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*whole, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The default cycles take the directions one by one, and others all at once. PETSc asks for coordinates for ADS even
   beside these matrices, and hypre does not read them. */
static PetscErrorCode SetVectors(PC pc, int dim, const FormLevel *nodes, const FormLevel *edges, const FormLevel *faces)
{
  static const char *const cycles[]   = {"-pc_hypre_ams_cycle_type", "-pc_hypre_ads_cycle_type",
                                         "-pc_hypre_ads_ams_cycle_type", NULL};
  Mat                      maps[2][4] = {{NULL}}; /* for the edges and the faces: each direction, and all */
  PetscBool                whole;
  PetscReal               *unread;

  PetscFunctionBegin;
  PetscCall(HasAnyOption((PetscObject)pc, cycles, &whole));
  for (int k = 0; k < (faces ? 2 : 1); k++) {
    PetscCall(FormAssembleVectorMaps(nodes, k ? faces : edges, MATAIJ, maps[k]));
    if (whole) PetscCall(Interleave(dim, maps[k], &maps[k][3]));
  }
  PetscCall(PetscCalloc1(3 * maps[0][0]->cmap->n + 1, &unread));
  if (faces) PetscCall(PCSetCoordinates(pc, 3, maps[0][0]->cmap->n, unread));
  PetscCall(PetscFree(unread));
  PetscUseMethod(pc, "PCHYPRESetInterpolations_C", (PC, PetscInt, Mat, Mat[], Mat, Mat[]),
                 (pc, dim, maps[1][3], maps[1], maps[0][3], maps[0]));
  for (int k = 0; k < 8; k++) PetscCall(MatDestroy(&maps[k / 4][k % 4]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Makes the potentials of a level, and gives the PC their map. hypre uses those in H1 for the vectors too, so they have
 * no constraints. */
static PetscErrorCode SetDerivative(PC pc, const char method[], const FormLevel *field, FormLevel *potentials)
{
  Family family;
  Mat    map;

  PetscFunctionBegin;
  PetscCall(FamilyOfElement(field->fe, &family));
  family = PotentialsOf(family);
  PetscCall(FormLevelCreateOfFamily(field->dm, family, family.kind != FAMILY_H1, FormLevelGetSpace(field)->backend,
                                    potentials));
  PetscCall(FormAssembleDeRhamMap(potentials, field, MATAIJ, &map));
  PetscUseMethod(pc, method, (PC, Mat), (pc, map));
  PetscCall(MatDestroy(&map));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCHYPRESetLevel(PC pc, const FormLevel *field)
{
  MPI_Comm   comm  = PetscObjectComm((PetscObject)pc);
  FormLevel  edges = {0}, nodes;
  HypreNote *note;
  PetscBool  lacks, ads;
  Family     family;

  PetscFunctionBegin;
  PetscCall(LacksMatrices(pc, &lacks, &ads));
  if (!lacks) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FamilyOfElement(field->fe, &family));
  const Family potentials = PotentialsOf(family);

  PetscCheck(ads == (potentials.kind == FAMILY_CURL), comm, PETSC_ERR_ARG_INCOMP,
             "ADS is for face elements in 3D, and AMS for the others; use -%spc_hypre_type %s",
             ((PetscObject)pc)->prefix ?: "", ads ? "ams" : "ads");
  PetscCheck(
      !NeedsFrame(potentials), comm, PETSC_ERR_SUP,
      "ADS would need edge elements of degree %d, which DMPlex cannot orient on tetrahedra; use -pc_type ceedpmg",
      potentials.degree);
  if (pc->setupcalled) PetscCall(StartAfresh(pc, ads));
  if (ads) PetscCall(SetDerivative(pc, "PCHYPRESetDiscreteCurl_C", field, &edges));
  PetscCall(SetDerivative(pc, "PCHYPRESetDiscreteGradient_C", ads ? &edges : field, &nodes));
  PetscCall(SetVectors(pc, family.dim, &nodes, ads ? &edges : field, ads ? field : NULL));
  PetscCall(SharedGetOn(pc, HYPRE_GRADIENT_KEY, NULL, &note));
  note->ours = PETSC_TRUE;
  PetscCall(FormLevelDestroy(&nodes));
  PetscCall(FormLevelDestroy(&edges));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCHYPRESetField(PC pc)
{
  PetscBool lacks, ads;
  FormLevel field;
  Family    family;
  PetscInt  size;
  DM        dm;

  PetscFunctionBegin;
  PetscCall(LacksMatrices(pc, &lacks, &ads));
  if (!lacks) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FindDM(pc, &dm));
  PetscCall(PlexGetFamily(dm, &family));
  if (!HasPotentials(family)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  lacks = size == pc->pmat->rmap->n;
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)pc), &lacks));
  if (!lacks) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FormLevelCreate(dm, 0, NULL, &field));
  const PetscErrorCode status = PCHYPRESetLevel(pc, &field);

  PetscCall(FormLevelDestroy(&field));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PCSetHypreAuxiliary(PC pc, PetscBool ads)
{
  PetscFunctionBegin;
  PetscCall(PCSetType(pc, PCHYPRE));
  PetscUseMethod(pc, "PCHYPRESetType_C", (PC, const char[]), (pc, ads ? "ads" : "ams"));
  pc->ops->applytranspose = pc->ops->apply;
  PetscFunctionReturn(PETSC_SUCCESS);
}
