#include "operator/schur.h"
#include "operator/elements.h"
#include "operator/submatrix.h"
#include "sys/text.h"

/* A cell's moments start with these, for the vector's components c and the reference directions d. */
typedef struct {
  double mass[3], energy[3][3]; /* of a constant, and of xi_d */
  double drift[3];              /* a constant against xi_d, minus the reverse; summed over the components */
} VectorMoments;

/* These follow for each scalar, and then the scalars' matrix for constants. */
typedef struct {
  double coupling[2][3][3]; /* in the vector's equation and in its own: xi_d with a constant, minus the reverse */
} ScalarMoments;

#define DOUBLES(type) ((int)(sizeof(type) / sizeof(double)))
enum { VECTOR = -1, OTHER = -2, MAX_ENTRIES = 4 * 3 * MAX_OPERANDS };

/* Over the cells of all domains: 1; and, for the longest wave, the mass term over the viscous one, and the convective
   term over both. */
enum { CELLS, INERTIA, CONVECTION, NUM_SUMS };

/* A row or a column of an element matrix. */
typedef struct {
  int field, component, monomial;
} Label;

/* The work on one domain. */
typedef struct {
  int            count, width, dim;
  SchurField    *fields;
  Domain         domain;
  Restriction    vector;                    /* the first of its kind */
  const Operand *scalars[MAX_SCHUR_FIELDS]; /* of the whole operator */
  Basis          monomials;
  double         volume, squares[3]; /* of the reference cell; the means of xi_d^2 */
  double        *moments;
  int            sizes[2];
  Label          labels[2][MAX_ENTRIES];
  double         sums[NUM_SUMS];
} Work;

/* 1, and the reference coordinates from the cell's centre. */
static PetscErrorCode CreateMonomials(Work *w)
{
  Rule      rule = w->domain->rule;
  const int Q = rule->numPoints, n = w->dim + 1;

  PetscFunctionBegin;
  PetscCall(BasisCreate(rule, n, &w->monomials));
  PetscCall(PetscCalloc1(n * Q * n, &w->monomials->table));
  w->volume = 0;
  for (int q = 0; q < Q; q++) w->volume += rule->weights[q], w->monomials->table[q * n] = 1;
  for (int d = 0; d < w->dim; d++) {
    double centre = 0;

    for (int q = 0; q < Q; q++) centre += rule->weights[q] * rule->points[q * w->dim + d] / w->volume;
    w->squares[d] = 0;
    for (int q = 0; q < Q; q++) {
      const double xi = rule->points[q * w->dim + d] - centre;

      w->monomials->table[q * n + 1 + d]                 = xi;
      w->monomials->table[((1 + d) * Q + q) * n + 1 + d] = 1;
      w->squares[d] += rule->weights[q] * xi * xi / w->volume;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int Classify(Work *w, const Operand *operand)
{
  if (!operand->basis || operand->basis->width > 1) return OTHER;
  for (int s = 0; s < w->count && operand->components == 1; s++)
    if (SubOperatorGetPart(w->fields[s].block, operand->restriction)) return w->scalars[s] = operand, s;
  if (!w->vector && operand->components == w->dim) w->vector = operand->restriction;
  return operand->restriction == w->vector ? VECTOR : OTHER;
}

static void AddMoments(void *context, PetscInt64 cell, const double matrix[])
{
  const Work          *w       = context;
  VectorMoments *const vector  = (VectorMoments *)(w->moments + cell * w->width);
  ScalarMoments *const scalars = (ScalarMoments *)(vector + 1);
  double *const        among   = (double *)(scalars + w->count);

  for (const Label *row = w->labels[0]; row < w->labels[0] + w->sizes[0]; row++)
    for (const Label *column = w->labels[1]; column < w->labels[1] + w->sizes[1]; column++, matrix++) {
      const Label *v = row->field == VECTOR ? row : column, *s = row->field == VECTOR ? column : row;

      if (v->field != VECTOR) {
        if (!row->monomial && !column->monomial) among[row->field * w->count + column->field] += *matrix;
      } else if (s->field != VECTOR) {
        if (!v->monomial != !s->monomial)
          scalars[s->field].coupling[s == row][v->monomial + s->monomial - 1][v->component] +=
              v->monomial ? *matrix : -*matrix;
      } else if (v->component == s->component) {
        if (v->monomial == s->monomial)
          *(v->monomial ? &vector->energy[v->monomial - 1][v->component] : &vector->mass[v->component]) += *matrix;
        else if (!row->monomial) vector->drift[column->monomial - 1] += *matrix;
        else if (!column->monomial) vector->drift[row->monomial - 1] -= *matrix;
      }
    }
}

/* The element matrices of the integral with monomials in the place of each basis. */
static PetscErrorCode MeasureIntegral(Work *w, const Integrand *given)
{
  Restriction    own[2] = {NULL, NULL}; /* for a scalar and for the vector */
  Integrand      is     = *given;
  Integral       integral;
  PetscErrorCode status;

  PetscFunctionBegin;
  for (int k = 0; k < 2; k++) PetscCall(RestrictionCreateOwn(w->domain, k ? w->dim : 1, w->dim + 1, &own[k]));
  for (int side = 0; side < 2; side++) {
    w->sizes[side] = 0;
    for (int k = 0; k < (side ? is.numInputs : is.numOutputs); k++) {
      Operand  *operand = side ? &is.inputs[k] : &is.outputs[k];
      const int field   = OperandIsActive(operand) ? Classify(w, side ? &given->inputs[k] : &given->outputs[k]) : OTHER;

      if (field != OTHER)
        *operand = BasisOperand(w->monomials, own[field == VECTOR], operand->value, operand->gradient, NULL);
      else if (!operand->data) operand->kind = FIELD_ABSENT, operand->restriction = NULL;
      for (int n = 0; field != OTHER && n < RestrictionSize(operand->restriction); n++)
        w->labels[side][w->sizes[side]++] = (Label){field, n / (w->dim + 1), n % (w->dim + 1)};
    }
  }
  PetscCall(IntegralCreate(&is, &integral));
  status = w->sizes[0] && w->sizes[1] ? IntegralVisitMatrices(integral, AddMoments, w) : PETSC_SUCCESS;
  PetscCall(Release(&integral));
  for (int k = 0; k < 2; k++) PetscCall(Release(&own[k]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The stiffness of xi_d in component c; with `alone`, without the part that the density has in it. Convection resists
   the shortest waves too, which a central difference in the scalar's space misses; it counts as a little viscosity. */
static double Stiffness(const Work *w, const VectorMoments *v, int d, int c, PetscBool alone)
{
  const double energy = v->energy[d][c];

  double drift = 0;

  for (int e = 0; e < w->dim; e++) drift = hypot(drift, v->drift[e] / w->dim);
  if (energy == 0) return 0;
  return energy *
         (PetscMax(1 - alone * PetscMax(v->mass[c] * w->squares[d] / energy, 0), 1e-3) + 0.15 * drift / fabs(energy));
}

/* The mass coefficient that scalar `last` gains, times the cell's volume. */
static double GainedMass(const Work *w, const VectorMoments *v, int last)
{
  const ScalarMoments *s     = (const ScalarMoments *)(v + 1);
  const double        *among = (const double *)(s + w->count);
  double               T[MAX_SCHUR_FIELDS][MAX_SCHUR_FIELDS], gained = 0;

  for (int i = 0; i <= last; i++)
    for (int j = 0; j <= last; j++) {
      gained = 0;
      for (int k = 0; k < w->dim * w->dim; k++) {
        const int    d = k / w->dim, c = k % w->dim;
        const double stiffness = Stiffness(w, v, d, c, w->fields[last].continuous);

        if (stiffness != 0) gained -= s[i].coupling[1][d][c] * s[j].coupling[0][d][c] / stiffness / w->dim;
      }
      T[i][j] = among[i * w->count + j] + gained;
    }
  for (int k = 0; k < last; k++) {
    if (T[k][k] == 0 || w->fields[k].diffuses) continue;
    gained -= T[last][k] * T[k][last] / T[k][k];
    for (int i = k + 1; i <= last; i++)
      for (int j = k + 1; j <= last; j++) T[i][j] -= T[i][k] * T[k][j] / T[k][k];
  }
  return gained;
}

/* The coefficients of one cell's terms: of the values, and then of the derivatives in the reference directions. */
typedef struct {
  double of[NUM_SCHUR_TERMS][10];
} Coefficients;

/* The Laplacian's shift is about its least eigenvalue with an open boundary, and keeps it regular. Where there is next
   to no density, the Laplacian and the convection are both large, and only their ratio counts. */
static void FindLongWaves(Work *w, const VectorMoments *v, int field, Coefficients *k)
{
  const ScalarMoments *s         = (const ScalarMoments *)(v + 1) + field;
  const double         modes     = pow((double)w->fields[field].block->rows->layout->N, 2.0 / w->dim);
  double *const        laplacian = k->of[SCHUR_LAPLACIAN];
  double               mass = 0, stiffness = 0;

  for (int n = 0; n < w->dim * w->dim; n++) {
    mass += v->mass[n % w->dim] / (w->dim * w->dim);
    stiffness += Stiffness(w, v, n / w->dim, n % w->dim, PETSC_TRUE) / (w->dim * w->dim);
  }
  if (stiffness == 0) return;
  mass = stiffness * PetscMax(mass / stiffness, 0.1 / modes);
  w->sums[CELLS]++;
  w->sums[INERTIA] += modes * mass / stiffness;
  for (int d = 0; d < w->dim; d++) {
    w->sums[CONVECTION] +=
        fabs(v->drift[d] / w->dim) / (mass / stiffness * sqrt(modes) + 1 / sqrt(modes)) / fabs(stiffness);
    k->of[SCHUR_CONVECTION][d] = k->of[SCHUR_MASS][0] * v->drift[d] / (w->dim * mass);
    for (int n = 0; n < w->dim * w->dim; n++) {
      const int e = n / w->dim, c = n % w->dim;

      laplacian[1 + d * w->dim + e] -=
          (s->coupling[1][d][c] * s->coupling[0][e][c] + s->coupling[1][e][c] * s->coupling[0][d][c]) /
          (2 * mass * w->volume);
    }
    laplacian[0] += laplacian[1 + d * w->dim + d] / (w->dim * modes);
  }
}

/* Terms on the reference cell, from x to y, with coefficients k for each cell. */
static const char *const bodies[NUM_SCHUR_TERMS] = {
    [SCHUR_MASS]       = "  y[0] = g->weight * k[0] * x[0];\n",
    [SCHUR_LAPLACIAN]  = ("  y[0] = g->weight * k[0] * x[0];\n"
                          "  FOR (d, DIM)\n    FOR (e, DIM) y[1 + d] += g->weight * k[1 + d * DIM + e] * x[1 + e];\n"),
    [SCHUR_CONVECTION] = "  FOR (d, DIM) y[TRANSPOSE * (1 + d)] += g->weight * k[d] * x[!TRANSPOSE * (1 + d)];\n",
};

static PetscErrorCode AddTerm(const Work *w, int field, SchurTerm term, const Coefficients cells[])
{
  const int width = term == SCHUR_MASS ? 1 : term == SCHUR_LAPLACIAN ? 1 + w->dim * w->dim : w->dim;
  Integrand is    = {w->domain, .numInputs = 2, .numOutputs = 1, .inputs[1] = {FIELD_CELL, width}};
  Text      text  = {0};
  double   *values;

  PetscFunctionBegin;
  is.inputs[0] = is.outputs[0] =
      BasisOperand(w->scalars[field]->basis, SubOperatorGetPart(w->fields[field].block, w->scalars[field]->restriction),
                   PETSC_TRUE, term != SCHUR_MASS, NULL);
  PetscCall(PetscMalloc1(w->domain->numCells * width, &values));
  for (PetscInt64 k = 0; k < w->domain->numCells * width; k++) values[k] = cells[k / width].of[term][k % width];
  PetscCall(DomainPackValues(w->domain, width, values, &is.inputs[1].data));
  PetscCall(PetscFree(values));
  PetscCall(TextAdd(&text,
                    POINTWISE_HEAD "  const Real *k = in + IN_1, *x = in + (TRANSPOSE ? OUT_0 : IN_0);\n"
                                   "  Real       *y = out + (TRANSPOSE ? IN_0 : OUT_0);\n\n%s}\n",
                    bodies[term]));
  PetscCall(PointwiseCreate(text.data, "estimated for each cell, for a Schur complement", 3.0 * width, &is.pointwise));
  PetscCall(OperatorAddIntegral(w->fields[field].terms[term], &is));
  PetscCall(TextDestroy(&text));
  PetscCall(Release(&is.pointwise));
  PetscCall(Release(&is.inputs[1].data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode AddField(Work *w, int field)
{
  const int     numTerms = w->fields[field].continuous ? NUM_SCHUR_TERMS : 1;
  PetscBool     any      = PETSC_FALSE;
  Coefficients *cells;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(w->domain->numCells, &cells));
  for (PetscInt64 cell = 0; cell < w->domain->numCells; cell++) {
    const VectorMoments *v = (const VectorMoments *)(w->moments + cell * w->width);

    cells[cell].of[SCHUR_MASS][0] = GainedMass(w, v, field) / w->volume;
    any                           = any || cells[cell].of[SCHUR_MASS][0] != 0;
    if (numTerms > 1) FindLongWaves(w, v, field, &cells[cell]);
  }
  for (int term = 0; term < numTerms && any; term++) PetscCall(AddTerm(w, field, (SchurTerm)term, cells));
  PetscCall(PetscFree(cells));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The integrals on a domain are taken together, when the first of them comes. */
static PetscErrorCode AddDomain(Operator op, int first, Work *w)
{
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  w->domain = op->integrals[first]->is.domain;
  for (int i = 0; i < first; i++)
    if (op->integrals[i]->is.domain == w->domain) PetscFunctionReturn(PETSC_SUCCESS);
  if (w->domain->onFaces || w->domain->rule->anywhere || !w->domain->numCells) PetscFunctionReturn(PETSC_SUCCESS);
  w->dim    = w->domain->rule->dim;
  w->vector = NULL;
  PetscCall(PetscArrayzero(w->scalars, MAX_SCHUR_FIELDS));
  PetscCall(CreateMonomials(w));
  PetscCall(PetscCalloc1(w->domain->numCells * w->width, &w->moments));
  for (int i = first; i < op->numIntegrals && !status; i++)
    if (op->integrals[i]->is.domain == w->domain) status = MeasureIntegral(w, &op->integrals[i]->is);
  for (int s = 0; s < w->count && w->vector && !status; s++)
    if (w->scalars[s]) status = AddField(w, s);
  PetscCall(PetscFree(w->moments));
  PetscCall(Release(&w->monomials));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReleaseIf(PetscBool useless, Operator *op)
{
  PetscFunctionBegin;
  PetscCall(OnAllRanks(OperatorComm(*op), &useless));
  if (useless) PetscCall(Release(op));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OperatorEstimateSchur(Operator op, int count, SchurField fields[])
{
  Work           w      = {count, DOUBLES(VectorMoments) + count * (DOUBLES(ScalarMoments) + count), .fields = fields};
  PetscErrorCode status = PETSC_SUCCESS;

  PetscFunctionBegin;
  for (SchurField *f = fields; f < fields + count; f++)
    for (int t = 0; t < NUM_SCHUR_TERMS; t++) PetscCall(OperatorCreate(f->block->rows, f->block->rows, &f->terms[t]));
  for (int i = 0; i < op->numIntegrals && !status; i++) status = AddDomain(op, i, &w);
  status = FailOnAllRanks(OperatorComm(op), status);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, w.sums, NUM_SUMS, MPI_DOUBLE, MPI_SUM, OperatorComm(op)));
  const PetscBool convects = w.sums[CONVECTION] > 0.1 * w.sums[CELLS] &&
                             w.sums[CONVECTION] * (w.sums[INERTIA] + w.sums[CELLS]) > 5 * w.sums[CELLS] * w.sums[CELLS];
  const PetscBool matters[] = {PETSC_TRUE, convects || w.sums[INERTIA] > 5 * w.sums[CELLS], convects};

  for (SchurField *f = fields; f < fields + count; f++)
    for (int t = 0; t < NUM_SCHUR_TERMS; t++)
      PetscCall(ReleaseIf(status || !f->terms[t]->numIntegrals || !matters[t], &f->terms[t]));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}
