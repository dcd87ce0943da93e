/* A basis or a restriction applied alone: an operator whose function copies, which is kept for the next such call. */
#include "api/api.h"

static const char copy[] = "#include <ceedgenpointwise.h>\n"
                           "CEEDGEN_FUNCTION(Copy)(void *context, int Q, const double *const *in, double *const *out)\n"
                           "{\n  for (int k = 0; k < SIZE * Q; k++) out[0][k] = in[0][k];\n  return 0;\n}\n";

/* One end of the copy. */
typedef struct {
  const char *name;
  int         mode;
  Table       table;
  Shapes      shapes;
} End;

static PetscErrorCode CreateCopy(CeedGenDomain domain, int size, const End *from, const End *to, CeedGenOperator *op)
{
  CeedGenFunction function;
  char            number[16];

  PetscFunctionBegin;
  PetscCall(PetscSNPrintf(number, sizeof number, "%d", size));
  PetscCall(CeedGenFunctionCreateFromString(copy, "Copy", &function));
  PetscCall(CeedGenFunctionAddDefine(function, "SIZE", number));
  PetscCall(CeedGenFunctionAddInput(function, from->name, size, (CeedGenEvalMode)from->mode));
  PetscCall(CeedGenFunctionAddOutput(function, to->name, size, (CeedGenEvalMode)to->mode));
  PetscCall(CeedGenOperatorCreate(domain, function, op));
  PetscCall(CeedGenFunctionDestroy(&function));
  if (from->mode != EVAL_WEIGHT) PetscCall(OperatorBind(*op, IN, 0, from->table, from->shapes, NULL));
  PetscCall(OperatorBind(*op, OUT, 0, to->table, to->shapes, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* For a Vec [cell][node][component]. */
static PetscErrorCode CreatePlainTable(CeedGenDomain domain, PetscInt numNodes, PetscInt components, Table *table)
{
  const PetscInt     strides[3] = {components, 1, numNodes * components};
  CeedGenRestriction plain;

  PetscFunctionBegin;
  PetscCall(CeedGenRestrictionCreateStrided(CommOf(domain), domain->numCells, numNodes, components, strides, &plain));
  *table = Retain(plain->table);
  PetscCall(CeedGenRestrictionDestroy(&plain));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Run(CeedGenOperator op, Vec from, InsertMode mode, Vec to)
{
  PetscFunctionBegin;
  PetscCheck(mode == INSERT_VALUES || mode == ADD_VALUES, PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG,
             "The mode must be INSERT_VALUES or ADD_VALUES");
  PetscCall((mode == ADD_VALUES ? CeedGenOperatorApplyAdd : CeedGenOperatorApply)(op, from, to));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode PrepareBasis(CeedGenBasis basis, CeedGenDomain domain, int mode, PetscInt components,
                                   PetscBool transpose)
{
  End            nodes = {"nodes", mode}, points = {"points", EVAL_NONE};
  PetscErrorCode status;
  int            size;

  PetscFunctionBegin;
  PetscCall(CheckObject(basis, CLASS_BASIS));
  PetscCall(CheckObject(domain, CLASS_DOMAIN));
  PetscCall(CheckRange("The evaluation mode", mode, EVAL_VALUE, transpose ? EVAL_CURL : EVAL_WEIGHT));
  PetscCall(CheckRange("The number of components", components, 1, 1 << 12));
  const PetscInt64 key[3] = {((PetscObject)domain)->id, mode, components};
  Alone           *alone  = &basis->alone[transpose];
  PetscBool        fits   = !memcmp(alone->key, key, sizeof key);

  PetscCall(OnAllRanks(CommOf(domain), &fits));
  if (fits) PetscFunctionReturn(PETSC_SUCCESS);
  size = mode == EVAL_WEIGHT ? 1 : SizeOfField(mode, basis->shapes, (int)components, domain->dim);
  PetscCheck(size, PETSC_COMM_SELF, PETSC_ERR_ARG_INCOMP,
             "This basis with %" PetscInt_FMT " components has no CEEDGEN_EVAL_%s", components, modeNames[mode]);
  alone->key[0] = 0;
  PetscCall(CeedGenOperatorDestroy(&alone->op));
  nodes.shapes = basis->shapes;
  PetscCall(CreatePlainTable(domain, nodes.shapes->numNodes, components, &nodes.table));
  if (!domain->atPoints) PetscCall(CreatePlainTable(domain, domain->pointsInCell, size, &points.table));
  status = CreateCopy(domain, size, transpose ? &points : &nodes, transpose ? &nodes : &points, &alone->op);
  PetscCall(Release(&nodes.table));
  PetscCall(Release(&points.table));
  PetscCall(status);
  memcpy(alone->key, key, sizeof key);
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
  PetscFunctionBegin;
  PetscCall(PrepareBasis(basis, domain, (int)mode, components, PETSC_FALSE));
  PetscCall(Run(basis->alone[0].op, mode == CEEDGEN_EVAL_WEIGHT ? NULL : nodes, INSERT_VALUES, points));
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
  PetscFunctionBegin;
  PetscCall(PrepareBasis(basis, domain, (int)mode, components, PETSC_TRUE));
  PetscCall(Run(basis->alone[1].op, points, insert, nodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Its domain has a point for each node, outside the reference cell, so that no field takes the points for its nodes. */
static PetscErrorCode PrepareRestriction(CeedGenRestriction restriction, PetscBool transpose)
{
  End            whole = {"whole", EVAL_NONE}, cells = {"cells", EVAL_NONE};
  CeedGenDomain  domain;
  PetscErrorCode status;
  double        *points;
  Rule           rule;

  PetscFunctionBegin;
  PetscCall(CheckObject(restriction, CLASS_RESTRICTION));
  if (restriction->alone[transpose].op) PetscFunctionReturn(PETSC_SUCCESS);
  whole.table = restriction->table;
  PetscCall(PetscMalloc1(whole.table->numNodes, &points));
  for (int n = 0; n < whole.table->numNodes; n++) points[n] = 2 + n;
  PetscCall(RuleCreate(1, whole.table->numNodes, points, NULL, PETSC_FALSE, &rule));
  PetscCall(PetscFree(points));
  status = DomainCreateFromRule(CommOf(restriction), whole.table->numCells, rule, &domain);
  PetscCall(Release(&rule));
  PetscCall(status);
  PetscCall(CreatePlainTable(domain, whole.table->numNodes, whole.table->components, &cells.table));
  PetscCall(CreateCopy(domain, whole.table->components, transpose ? &cells : &whole, transpose ? &whole : &cells,
                       &restriction->alone[transpose].op));
  PetscCall(Release(&cells.table));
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
  PetscFunctionBegin;
  PetscCall(PrepareRestriction(restriction, PETSC_FALSE));
  PetscCall(Run(restriction->alone[0].op, whole, INSERT_VALUES, cells));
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
  PetscFunctionBegin;
  PetscCall(PrepareRestriction(restriction, PETSC_TRUE));
  PetscCall(Run(restriction->alone[1].op, cells, insert, whole));
  PetscFunctionReturn(PETSC_SUCCESS);
}
