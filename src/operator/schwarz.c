#include "operator/schwarz.h"
#include "interface/loops.h"
#include "operator/launch.h"
#include "operator/loop.h"
#include "sys/text.h"
#include <petscblaslapack.h>
#include <petscdt.h>

/* The model in one direction. */
typedef struct {
  int    nodes;
  double stiffness[MAX_SCHWARZ_NODES], mass[MAX_SCHWARZ_NODES]; /* the diagonals, of the cell alone */
  double values[MAX_SCHWARZ_NODES],
      vectors[MAX_SCHWARZ_NODES * MAX_SCHWARZ_NODES]; /* folded: each is even or odd, so half are zeros */
} Line;

/* NULL if the integral is on facets, or is zero. */
static const Operand *FindField(const Integrand *is)
{
  for (int k = 0; k < is->numOutputs && !is->domain->onFaces && is->domain->numCells; k++)
    if (OperandIsActive(&is->outputs[k])) return &is->outputs[k];
  return NULL;
}

PetscErrorCode OperatorSuitsSchwarz(Operator op, PetscBool *suits)
{
  PetscFunctionBegin;
  *suits = op->rows == op->columns;
  for (int i = 0; i < op->numIntegrals && *suits; i++) {
    const Integrand *is    = &op->integrals[i]->is;
    const Operand   *field = FindField(is);

    for (int k = 0; field && k < is->numInputs + is->numOutputs; k++) {
      const Operand *other = k < is->numInputs ? &is->inputs[k] : &is->outputs[k - is->numInputs];

      if (!OperandIsActive(other)) continue;
      *suits = *suits && other->kind == FIELD_TENSOR && other->restriction == field->restriction && !is->cloud &&
               other->basis->nodes && other->basis->nodes1D > 1 &&
               other->basis->nodes1D <= PetscMin(is->domain->rule->lineLength, MAX_SCHWARZ_NODES);
    }
  }
  PetscCall(OnAllRanks(OperatorComm(op), suits));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Diagonalize(Basis basis, Line *line)
{
  enum { N = MAX_SCHWARZ_NODES };
  const PetscBLASInt n = basis->nodes1D, room = 3 * N, one = 1;
  double             nodes[N], points[N], weights[N], table[2 * N * N], M[N * N] = {0}, work[3 * N];
  double *const      K = line->vectors;
  PetscBLASInt       info;

  PetscFunctionBegin;
  *line = (Line){n};
  for (int i = 0; i < n; i++) nodes[i] = basis->nodes[i * basis->rule->dim];
  PetscCall(PetscDTGaussQuadrature(n, -1, 1, points, weights));
  TabulateLagrange(n, nodes, n, points, table);
  for (int q = 0; q < n; q++)
    for (int k = 0; k < n * n; k++) {
      M[k] += weights[q] * table[q * n + k / n] * table[q * n + k % n];
      K[k] += weights[q] * table[(n + q) * n + k / n] * table[(n + q) * n + k % n];
    }
  for (int i = 0; i < n; i++) line->stiffness[i] = K[i * n + i], line->mass[i] = M[i * n + i];
  for (int k = 0; k < n * n; k += n * n - 1) K[k] *= 1.5, M[k] *= 2;
  PetscCallBLAS("LAPACKsygv", LAPACKsygv_(&one, "V", "L", &n, K, &n, M, &n, line->values, work, &room, &info));
  PetscCheck(!info, PETSC_COMM_SELF, PETSC_ERR_LIB, "LAPACK's sygv failed with code %d", (int)info);
  for (double *mode = K; mode < K + n * n; mode += n)
    for (int i = 0, j = n - 1; i < j; i++, j--) {
      const double sum = mode[i] + mode[j];

      mode[j] = (mode[i] - mode[j]) / 2, mode[i] = sum / 2;
    }
  /* Single precision keeps LAPACK's round-off out of the kernel's text. */
  for (int k = 0; k < n * n; k++) K[k] = fabs(K[k]) < 1e-10 ? 0 : (float)K[k];
  for (int k = 0; k < n; k++) line->values[k] = (float)line->values[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A tensor basis whose table is all zeros. */
static PetscErrorCode CreateBasis(Rule rule, int nodes, Basis *basis)
{
  PetscFunctionBegin;
  PetscCall(BasisCreate(rule, (int)PetscPowInt(nodes, rule->dim), basis));
  (*basis)->nodes1D = nodes;
  PetscCall(PetscCalloc1(2 * rule->lineLength * nodes, &(*basis)->table));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The diagonal of each cell's matrix in the basis of the multilinear monomials, as data for the cells. */
static PetscErrorCode AddEnergies(Integrand is, Basis monomials, Restriction own, Buffer energies)
{
  PetscErrorCode status = PETSC_SUCCESS;
  Integral       integral;

  PetscFunctionBegin;
  for (int k = 0; k < is.numInputs + is.numOutputs; k++) {
    Operand *operand = k < is.numInputs ? &is.inputs[k] : &is.outputs[k - is.numInputs];

    if (OperandIsActive(operand)) *operand = BasisOperand(monomials, own, operand->value, operand->gradient, NULL);
  }
  PetscCall(IntegralCreate(&is, &integral));
  for (int pair = 0; pair < is.numInputs * is.numOutputs && !status; pair++) {
    const Task task   = {KERNEL_DIAGONAL, pair / is.numOutputs, pair % is.numOutputs};
    Launch     launch = {.numBatches = is.domain->numBatches, .out = energies->memory};

    if (!OperandIsActive(&is.inputs[task.input]) || !OperandIsActive(&is.outputs[task.output])) continue;
    for (; launch.row < own->components && !status; launch.column = ++launch.row)
      status = IntegralRun(integral, task, &launch);
    if (!status) status = IntegralFinish(integral, task, &launch);
  }
  PetscCall(Release(&integral));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What is made on the way to one integral. */
typedef struct {
  Basis       monomials, modes;
  Restriction own;
  Buffer      coefficients, weights;
  Pointwise   pointwise;
} Parts;

static PetscErrorCode MeasureCells(const Integrand *is, int components, Parts *parts)
{
  Domain    domain = is->domain;
  const int Q      = domain->rule->lineLength;

  PetscFunctionBegin;
  PetscCall(CreateBasis(domain->rule, 2, &parts->monomials));
  for (double *row = parts->monomials->table, *x = domain->rule->points1D; x < domain->rule->points1D + Q; row += 2)
    row[0] = row[2 * Q + 1] = 1, row[1] = *x++;
  PetscCall(RestrictionCreateOwn(domain, components, 1 << domain->rule->dim, &parts->own));
  PetscCall(BufferCreate(domain->backend, parts->own->numOwned * sizeof(double), NULL, &parts->coefficients));
  PetscCall(domain->backend->zero(parts->coefficients->memory, parts->coefficients->bytes));
  PetscCall(AddEnergies(*is, parts->monomials, parts->own, parts->coefficients));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WeighNodes(Restriction r, const Line *line, double scale, const GhostedArray *diagonal,
                                 Parts *parts)
{
  Domain           domain = r->domain;
  SchwarzArguments a      = {domain->numBatches * domain->lanes * r->components,
                             domain->rule->dim,
                             line->nodes,
                             r->components,
                             r->indexSets,
                             domain->lanes,
                             scale};

  PetscFunctionBegin;
  PetscCall(BufferCreate(domain->backend, a.count * r->numNodes * sizeof(double), NULL, &parts->weights));
  memcpy(a.stiffness, line->stiffness, sizeof a.stiffness);
  memcpy(a.mass, line->mass, sizeof a.mass);
  a.index = r->index->memory, a.owned = diagonal->data, a.ghosts = diagonal->ghosts;
  a.coefficients = parts->coefficients->memory, a.weights = parts->weights->memory;
  PetscCall(LoopRun(domain->backend, "schwarz", a.count, &a, 20.0 * (double)a.count * r->numNodes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The modes stand in the place of the first points of a line. */
static PetscErrorCode WriteDivision(const Line *line, Rule rule, int components, Pointwise *pointwise)
{
  Text text = {0};

  PetscFunctionBegin;
  PetscCall(TextAdd(&text, "STATIC const Number Eigenvalues[] = {"));
  for (int q = 0; q < rule->lineLength; q++) PetscCall(TextAdd(&text, "%a, ", q < line->nodes ? line->values[q] : 1));
  PetscCall(TextAdd(&text,
                    "};\n" POINTWISE_HEAD "  FOR (c, %d) {\n"
                    "    const Real *coefficients = in + IN_1 + (c << DIM);\n"
                    "    Real        sum          = coefficients[0];\n\n"
                    "    FOR (d, DIM) sum += coefficients[1 << (DIM - 1 - d)] * Eigenvalues[g->place[DIM - 1 - d]];\n"
                    "    out[OUT_0 + c] = in[IN_0 + c] * Reciprocal(sum);\n"
                    "  }\n}\n",
                    components));
  PetscCall(PointwiseCreate(text.data, "fast diagonalisation", 8.0 * components, pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddCells(const Integrand *is, double scale, const GhostedArray *diagonal, Parts *parts,
                               Operator result)
{
  const Operand *field = FindField(is);
  Rule           rule  = is->domain->rule;
  Integrand      solve = {is->domain, .numInputs = 2, .numOutputs = 1};
  Line           line;

  PetscFunctionBegin;
  if (!field) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(Diagonalize(field->basis, &line));
  PetscCall(MeasureCells(is, field->components, parts));
  PetscCall(WeighNodes(field->restriction, &line, scale, diagonal, parts));
  PetscCall(CreateBasis(rule, line.nodes, &parts->modes));
  PetscCall(PetscArraycpy(parts->modes->table, line.vectors, line.nodes * line.nodes));
  parts->modes->folded = PETSC_TRUE;
  PetscCall(WriteDivision(&line, rule, field->components, &parts->pointwise));
  solve.pointwise         = parts->pointwise;
  solve.inputs[0]         = BasisOperand(parts->modes, field->restriction, PETSC_TRUE, PETSC_FALSE, NULL);
  solve.inputs[0].weights = parts->weights;
  solve.inputs[1]         = (Operand){FIELD_CELL, field->components << rule->dim, .data = parts->coefficients};
  solve.outputs[0]        = solve.inputs[0];
  PetscCall(OperatorAddIntegral(result, &solve));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorCreateSchwarz(Operator op, double scale, Vec diagonal, Operator *result)
{
  GhostedArray   array = {0};
  PetscErrorCode status;

  PetscFunctionBegin;
  PetscCall(OperatorCreate(op->rows, op->rows, result));
  status = GhostedReadBegin(op->rows, diagonal, &array);
  CallAnyway(status, GhostedReadFinish(&array));
  for (int i = 0; i < op->numIntegrals && !status; i++) {
    Parts parts  = {0};
    void *made[] = {&parts.monomials, &parts.modes, &parts.own, &parts.coefficients, &parts.weights, &parts.pointwise};

    status = AddCells(&op->integrals[i]->is, scale, &array, &parts, *result);
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(made); k++) PetscCall(Release(made[k]));
  }
  CallAnyway(status, VecAccessEnd(&array.access));
  if ((status = FailOnAllRanks(OperatorComm(op), status))) PetscCall(Release(result));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
