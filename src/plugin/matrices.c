/* DMCreateMatrix() on a DMPlex that has a Jacobian, or only a residual, gives a ceedgen Mat as an empty shell, and
   builds no graph. A mass matrix is matrix-free, and a lumped one is computed by a kernel. */
#include "plugin/matrices.h"
#include "ds/functions.h"
#include "ds/mass.h"
#include "mat/shell.h"
#include "plex/blocks.h"
#include "plex/closure.h"
#include "plugin/option.h"
#include "plugin/plexmethods.h"
#include "plugin/sectionsf.h"

/* AIJ on any device, with any of its storage variants; not BAIJ or SBAIJ. */
static PetscBool CanStandInFor(MatType type)
{
  return !strcmp(type, MATCEEDGEN) || (strstr(type, MATAIJ) && !strstr(type, MATBAIJ));
}

/* Solvers and programs rely on such a type, as PCBDDC does on MATIS. */
static PetscErrorCode CreateOtherType(DM dm, Mat *mat)
{
  PetscBool strict = PETSC_FALSE;
  char      why[256];

  PetscFunctionBegin;
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-mat_ceedgen_strict", &strict, NULL));
  PetscCall(
      PetscSNPrintf(why, sizeof why, "its DM makes matrices of type %s, and ceedgen replaces only aij", dm->mattype));
  if (strcmp(dm->mattype, MATSHELL)) PetscCall(WarnOfAssembly(PetscObjectComm((PetscObject)dm), strict, why));
  PetscCall(plexMethods.creatematrix(dm, mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* PETSc's routine, without the graph. It still fills several arrays over the rows. */
static PetscErrorCode CreateEmptyWithPETSc(DM dm, Mat *mat)
{
  const PetscBool skip = dm->prealloc_skip;
  const MatType   type = dm->mattype;
  PetscErrorCode  status;

  PetscFunctionBegin;
  dm->prealloc_skip = PETSC_TRUE;
  dm->mattype       = MATCEEDGEN;
  status            = plexMethods.creatematrix(dm, mat);
  dm->prealloc_skip = skip;
  dm->mattype       = type;
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateEmpty(DM dm, Mat *mat)
{
  PetscBool usual;
  PetscInt  size;

  PetscFunctionBegin;
  PetscCall(PlexHasPointBlocks(dm, &usual));
  PetscCall(OnAllRanks(PetscObjectComm((PetscObject)dm), &usual));
  if (!usual) PetscFunctionReturn(CreateEmptyWithPETSc(dm, mat));
  PetscCall(PlexGetVecSize(dm, PETSC_TRUE, &size));
  PetscCall(MatCreate(PetscObjectComm((PetscObject)dm), mat));
  PetscCall(MatSetSizes(*mat, size, size, PETSC_DETERMINE, PETSC_DETERMINE));
  PetscCall(MatSetType(*mat, MATCEEDGEN));
  PetscCall(MatSetFromOptions(*mat));
  PetscCall(PlexSetMatBlocks(dm, *mat));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreateMatrix_Hooked(DM dm, Mat *mat)
{
  PetscBool    chosen;
  int          kinds = 0;
  MatSettings *settings;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(dm->mattype, &chosen));
  if (chosen) PetscCall(FindFormFunctions(dm, &kinds));
  if (!(kinds & HAS_CELL_JACOBIAN) && (kinds != HAS_RESIDUAL || !CanStandInFor(dm->mattype)))
    PetscFunctionReturn(plexMethods.creatematrix(dm, mat));
  if (!CanStandInFor(dm->mattype)) PetscFunctionReturn(CreateOtherType(dm, mat));
  PetscCall(CreateEmpty(dm, mat));
  PetscCall(MatCeedGenFollowDM(*mat, dm));
  PetscCall(MatCeedGenClear(*mat));
  PetscCall(MatSettingsGet(*mat, &settings));
  settings->provisional = kinds == HAS_RESIDUAL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* As PETSc's, the Mat has a copy of the DM, so that the DM itself may hold the Mat. */
static PetscErrorCode CreateEmptyMass(DM dm, Mat *mass)
{
  PetscSection section;
  DM           copy;

  PetscFunctionBegin;
  PetscCall(DMClone(dm, &copy));
  PetscCall(DMCopyDisc(dm, copy));
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(DMSetLocalSection(copy, section));
  PetscCall(DMGetGlobalSection(dm, &section));
  PetscCall(DMSetGlobalSection(copy, section));
  PetscCall(CreateEmpty(dm, mass));
  PetscCall(MatSetDM(*mass, copy));
  PetscCall(MatCeedGenFollowDM(*mass, copy));
  PetscCall(DMDestroy(&copy));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreateMassMatrix_Hooked(DM dm, DM other, Mat *mass)
{
  const Backend *backend = NULL;
  PetscErrorCode status;
  PetscBool      chosen;
  Operator       op;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(dm->mattype, &chosen));
  if (chosen && dm == other && CanStandInFor(dm->mattype)) PetscCall(MassFindBackend(dm, &backend));
  if (!backend) PetscFunctionReturn(plexMethods.createmassmatrix(dm, other, mass));
  PetscCall(MassCreateOperator(dm, backend, &op));
  status = CreateEmptyMass(dm, mass);
  if (!status) status = MatCeedGenSetOperator(*mass, op);
  PetscCall(Release(&op));
  PetscCall(status);
  PetscCall(MatViewFromOptions(*mass, NULL, "-mass_mat_view"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ZeroConstrained(DM dm, Vec local)
{
  const PetscInt *fixed;
  PetscSection    section;
  PetscScalar    *array;
  PetscInt        start, end, count, offset;

  PetscFunctionBegin;
  PetscCall(DMGetLocalSection(dm, &section));
  PetscCall(PetscSectionGetChart(section, &start, &end));
  PetscCall(VecGetArray(local, &array));
  for (PetscInt point = start; point < end; point++) {
    PetscCall(PetscSectionGetConstraintDof(section, point, &count));
    if (!count) continue;
    PetscCall(PetscSectionGetConstraintIndices(section, point, &fixed));
    PetscCall(PetscSectionGetOffset(section, point, &offset));
    for (PetscInt k = 0; k < count; k++) array[offset + fixed[k]] = 0;
  }
  PetscCall(VecRestoreArray(local, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode DMCreateMassMatrixLumped_Hooked(DM dm, Vec *local, Vec *global)
{
  const Backend *backend = NULL;
  PetscBool      chosen;
  Vec            ones, sums;

  PetscFunctionBegin;
  PetscCall(OptionsChooseCeedGen(dm->mattype, &chosen));
  if (chosen) PetscCall(MassFindBackend(dm, &backend));
  if (!backend) PetscFunctionReturn(plexMethods.createmassmatrixlumped(dm, local, global));
  NoteUse();
  PetscCall(SpareSectionSF(dm));
  PetscCall(DMCreateLocalVector(dm, &sums));
  PetscCall(DMGetLocalVector(dm, &ones));
  PetscCall(VecSet(ones, 1));
  PetscCall(MassMultAddLocal(dm, backend, ones, sums));
  PetscCall(DMRestoreLocalVector(dm, &ones));
  if (global) PetscCall(DMCreateGlobalVector(dm, global));
  if (global) PetscCall(DMLocalToGlobal(dm, sums, ADD_VALUES, *global));
  if (local) PetscCall(ZeroConstrained(dm, sums));
  if (local) *local = sums;
  else PetscCall(VecDestroy(&sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The matrices below a device AIJ of ours are on the GPU alone, and PETSc's first Galerkin product of such a one is
   wrong if the interpolation is current on the host too (see mat/device.c). An exact scaling ends that. */
static PetscErrorCode DMCreateInterpolation_Hooked(DM coarse, DM fine, Mat *interpolation, Vec *scaling)
{
  MatType type;

  PetscFunctionBegin;
  PetscCall(plexMethods.createinterpolation(coarse, fine, interpolation, scaling));
  PetscCall(MatGetType(*interpolation, &type));
  if (!IsDeviceMatType(type) || !MatCeedGenHasUsedDeviceVecs()) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MatScale(*interpolation, 2));
  PetscCall(MatScale(*interpolation, 0.5));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void WrapMatrices(DM dm)
{
  WrapPlexMethod(dm, creatematrix, DMCreateMatrix_Hooked);
  WrapPlexMethod(dm, createmassmatrix, DMCreateMassMatrix_Hooked);
  WrapPlexMethod(dm, createmassmatrixlumped, DMCreateMassMatrixLumped_Hooked);
  WrapPlexMethod(dm, createinterpolation, DMCreateInterpolation_Hooked);
}
