/* A basis or a restriction applied by itself: an operator whose function copies. The object keeps the last one of each
   direction. */
#include "api/basis.h"
#include "api/check.h"
#include "api/restriction.h"

static const char copy[] = "#include <ceedgenpointwise.h>\n"
                           "CEEDGEN_FUNCTION(Copy)(void *context, int Q, const double *const *in, double *const *out)\n"
                           "{\n  for (int k = 0; k < SIZE * Q; k++) out[0][k] = in[0][k];\n  return 0;\n}\n";

static const char *const directions[] = {"CeedGenApply", "CeedGenApplyTranspose"};

/* One end of the copy. */
typedef struct {
  const char        *name;
  int                mode;
  CeedGenRestriction restriction;
  CeedGenBasis       basis;
} CopyField;

static PetscErrorCode SetFields(CeedGenOperator op, const CopyField *from, const CopyField *to)
{
  PetscFunctionBegin;
  if (from->mode != EVAL_WEIGHT)
    PetscCall(CeedGenOperatorSetField(op, from->name, from->restriction, from->basis, CEEDGEN_ACTIVE));
  PetscCall(CeedGenOperatorSetField(op, to->name, to->restriction, to->basis, CEEDGEN_ACTIVE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* From ends[0] to ends[1], or back. *op is borrowed from the owner. */
static PetscErrorCode CreateCopy(void *owner, CeedGenDomain domain, int size, const CopyField ends[2],
                                 PetscBool transpose, CeedGenOperator *op)
{
  const CopyField *from = &ends[transpose], *to = &ends[!transpose];
  CeedGenFunction  function;
  PetscErrorCode   status;
  char             number[16];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(number, sizeof number, "%d", size));
  PetscCall(CeedGenFunctionCreateFromString(copy, "Copy", &function));
  PetscCall(CeedGenFunctionAddDefine(function, "SIZE", number));
  PetscCall(CeedGenFunctionAddInput(function, from->name, size, (CeedGenEvalMode)from->mode));
  PetscCall(CeedGenFunctionAddOutput(function, to->name, size, (CeedGenEvalMode)to->mode));
  PetscCall(CeedGenOperatorCreate(domain, function, op));
  PetscCall(CeedGenFunctionDestroy(&function));
  status = SetFields(*op, from, to);
  if (!status) PetscCall(PetscObjectCompose(owner, directions[transpose], (PetscObject)*op));
  PetscCall(PetscObjectDereference((PetscObject)*op));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a Vec [cell][node][component]. */
static PetscErrorCode CreatePlain(CeedGenDomain domain, PetscInt numNodes, PetscInt components,
                                  CeedGenRestriction *plain)
{
  const PetscInt strides[3] = {components, 1, numNodes * components};

  return CeedGenRestrictionCreateStrided(CommOf(domain), domain->region.numCells, numNodes, components, strides, plain);
}

static PetscErrorCode Run(CeedGenOperator op, Vec from, InsertMode mode, Vec to)
{
  PetscFunctionBegin;
  PetscCheck(mode == INSERT_VALUES || mode == ADD_VALUES, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The mode must be INSERT_VALUES or ADD_VALUES");
  PetscCall((mode == ADD_VALUES ? CeedGenOperatorApplyAdd : CeedGenOperatorApply)(op, from, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetBasisOperator(CeedGenBasis basis, CeedGenDomain domain, int mode, PetscInt components,
                                       PetscBool transpose, CeedGenOperator *op)
{
  CopyField      ends[2] = {{"nodes", mode, NULL, basis}, {"points", EVAL_NONE}};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(CheckObject(basis, CLASS_BASIS));
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCall(CheckRange("The evaluation mode", mode, EVAL_VALUE, transpose ? EVAL_CURL : EVAL_WEIGHT));
  PetscCall(CheckRange("The number of components", components, 1, 1 << 12));
  const int size = mode == EVAL_WEIGHT ? 1 : SizeOfField(mode, basis->shapes, (int)components, domain->region.dim);

  PetscCheck(size, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "This basis with %" PetscInt_FMT " components has no CEEDGEN_EVAL_%s", components, modeNames[mode]);
  PetscCall(PetscObjectQuery((PetscObject)basis, directions[transpose], (PetscObject *)op));
  const Argument *last = *op && (*op)->domain == domain ? (*op)->function->arguments[transpose] : NULL;
  PetscBool       fits = last && last->mode == mode && last->size == size;

  PetscCall(OnAllRanks(CommOf(domain), &fits));
  if (fits) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CreatePlain(domain, basis->shapes->numNodes, components, &ends[0].restriction));
  if (!domain->region.atPoints) PetscCall(CreatePlain(domain, domain->region.pointsInCell, size, &ends[1].restriction));
  status = CreateCopy(basis, domain, size, ends, transpose, op);
  for (int k = 0; k < 2; k++) PetscCall(CeedGenRestrictionDestroy(&ends[k].restriction));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisApply - Evaluates a basis at the points of all cells of a domain, on the reference cell

  Collective

  Input Parameters:
+ basis      - the basis
. domain     - the cells and their points
. mode       - `CEEDGEN_EVAL_VALUE`, `GRADIENT`, `DIVERGENCE`, `CURL` or `WEIGHT`
. components - the number of copies of the basis
- nodes      - [cell][node][component]; not used for the weights

  Output Parameter:
. points - [point][size], where `CeedGenEvalMode` gives the size. Quadrature points come cell by cell, and material
           points in the order in which they were given.

.seealso: `CeedGenBasisApplyTranspose()`, `CeedGenRestrictionApply()`
@*/
PetscErrorCode CeedGenBasisApply(CeedGenBasis basis, CeedGenDomain domain, CeedGenEvalMode mode, PetscInt components,
                                 Vec nodes, Vec points)
{
  CeedGenOperator op;

  PetscFunctionBegin;
  PetscCall(GetBasisOperator(basis, domain, (int)mode, components, PETSC_FALSE, &op));
  PetscCall(Run(op, mode == CEEDGEN_EVAL_WEIGHT ? NULL : nodes, INSERT_VALUES, points));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenBasisApplyTranspose - Applies the transpose of `CeedGenBasisApply()`

  Collective

  Input Parameters:
+ basis      - the basis
. domain     - the cells and their points
. mode       - `CEEDGEN_EVAL_VALUE`, `GRADIENT`, `DIVERGENCE` or `CURL`
. components - the number of copies of the basis
. points     - [point][size]
- insert     - `INSERT_VALUES` or `ADD_VALUES`

  Output Parameter:
. nodes - [cell][node][component]

.seealso: `CeedGenBasisApply()`, `CeedGenRestrictionApplyTranspose()`
@*/
PetscErrorCode CeedGenBasisApplyTranspose(CeedGenBasis basis, CeedGenDomain domain, CeedGenEvalMode mode,
                                          PetscInt components, Vec points, InsertMode insert, Vec nodes)
{
  CeedGenOperator op;

  PetscFunctionBegin;
  PetscCall(GetBasisOperator(basis, domain, (int)mode, components, PETSC_TRUE, &op));
  PetscCall(Run(op, points, insert, nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its domain has a point for each node, outside the reference cell, so that no field takes the points for its nodes. */
static PetscErrorCode GetRestrictionOperator(CeedGenRestriction restriction, PetscBool transpose, CeedGenOperator *op)
{
  CopyField     ends[2] = {{"whole", EVAL_NONE, restriction}, {"cells", EVAL_NONE}};
  CeedGenDomain domain;
  double       *points;
  Rule          rule;

  PetscFunctionBegin;
  PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  PetscCall(PetscObjectQuery((PetscObject)restriction, directions[transpose], (PetscObject *)op));
  if (*op) PetscFunctionReturn(PETSC_SUCCESS);
  DofMap map = restriction->map;

  PetscCall(DomainCreateEmpty(CommOf(restriction), NULL, 1, &domain));
  PetscCall(PetscMalloc1(map->numNodes, &points));
  for (int n = 0; n < map->numNodes; n++) points[n] = 2 + n;
  PetscCall(RuleCreate(1, map->numNodes, points, NULL, PETSC_FALSE, &rule));
  PetscCall(PetscFree(points));
  PetscCall(RegionSetCells(&domain->region, map->numCells, NULL, rule));
  PetscCall(Release(&rule));
  PetscCall(CreatePlain(domain, map->numNodes, map->components, &ends[1].restriction));
  PetscCall(CreateCopy(restriction, domain, map->components, ends, transpose, op));
  PetscCall(CeedGenRestrictionDestroy(&ends[1].restriction));
  PetscCall(CeedGenDomainDestroy(&domain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionApply - Gathers the values of each cell from a Vec, with their signs and transforms

  Collective

  Input Parameters:
+ restriction - the restriction
- whole       - the Vec; for a restriction from a `DM`, a global or a local one

  Output Parameter:
. cells - [cell][node][component]

.seealso: `CeedGenRestrictionApplyTranspose()`, `CeedGenRestrictionGetSizes()`, `CeedGenBasisApply()`
@*/
PetscErrorCode CeedGenRestrictionApply(CeedGenRestriction restriction, Vec whole, Vec cells)
{
  CeedGenOperator op;

  PetscFunctionBegin;
  PetscCall(GetRestrictionOperator(restriction, PETSC_FALSE, &op));
  PetscCall(Run(op, whole, INSERT_VALUES, cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  CeedGenRestrictionApplyTranspose - Sums the values of the cells into a Vec

  Collective

  Input Parameters:
+ restriction - the restriction
. cells       - [cell][node][component]
- insert      - `INSERT_VALUES` to start from zero, or `ADD_VALUES`

  Output Parameter:
. whole - the Vec; for a restriction from a `DM`, a global or a local one

.seealso: `CeedGenRestrictionApply()`
@*/
PetscErrorCode CeedGenRestrictionApplyTranspose(CeedGenRestriction restriction, Vec cells, InsertMode insert, Vec whole)
{
  CeedGenOperator op;

  PetscFunctionBegin;
  PetscCall(GetRestrictionOperator(restriction, PETSC_TRUE, &op));
  PetscCall(Run(op, cells, insert, whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}
