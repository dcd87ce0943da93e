#include "operator/condense.h"

/* What is left of a function outside the space enters a product squared. */
static const double negligible = 1e-8;

typedef struct {
  Basis     basis; /* NULL for a field that has none, or is absent */
  PetscBool value, gradient;
} Use;

/* For the integrals of one domain that use these bases. */
typedef struct Condensation {
  Shared               shared;
  struct Condensation *next;
  int                  count;
  Use                  uses[2 * MAX_OPERANDS];
  Basis                bases[2 * MAX_OPERANDS];
  Domain               domain; /* NULL if nothing is gained */
} * Condensation;

static PetscErrorCode CondensationClear(void *object)
{
  Condensation c = object;

  PetscFunctionBegin;
  for (int k = 0; k < c->count; k++) {
    PetscCall(Release(&c->uses[k].basis));
    PetscCall(Release(&c->bases[k]));
  }
  PetscCall(Release(&c->domain));
  PetscCall(Release(&c->next));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool ListUses(const Integrand *is, Use uses[])
{
  Rule      rule  = is->domain->rule;
  PetscBool suits = is->pointwise->uniform && is->geometry && is->geometry->kind == GEOMETRY_AFFINE && !is->cloud;

  for (int q = 0; q < rule->numPoints && suits; q++) suits = rule->weights[q] > 0;
  for (int k = 0; k < is->numInputs + is->numOutputs && suits; k++) {
    const Operand *operand = k < is->numInputs ? &is->inputs[k] : &is->outputs[k - is->numInputs];

    if (operand->kind == FIELD_DENSE) uses[k] = (Use){operand->basis, operand->value, operand->gradient};
    suits =
        operand->kind == FIELD_ABSENT ||
        (operand->data ? operand->kind == FIELD_CELL || operand->kind == FIELD_UNIFORM : operand->kind == FIELD_DENSE);
  }
  return suits;
}

static double Dot(int count, const double a[], const double b[])
{
  double sum = 0;

  for (int k = 0; k < count; k++) sum += a[k] * b[k];
  return sum;
}

/* Appends each channel that is used of each function, at the points and times the roots of the weights. */
static double *ListFunctions(Use use, double *functions)
{
  Rule      rule = use.basis->rule;
  const int Q = rule->numPoints, N = use.basis->numNodes, width = use.basis->width;

  for (int channel = use.value ? 0 : width; channel < width + use.gradient * use.basis->derivatives; channel++)
    for (int n = 0; n < N; n++)
      for (int q = 0; q < Q; q++)
        *functions++ = sqrt(rule->weights[q]) * use.basis->table[((size_t)channel * Q + q) * N + n];
  return functions;
}

/* Gram and Schmidt's method, with the largest of what is left next. Returns the number of modes[mode][point]. */
static int FindModes(int Q, double functions[], const double *end, double modes[])
{
  double first = 0;

  for (int rank = 0; rank < Q; rank++) {
    double *mode = modes + (size_t)rank * Q, largest = 0;

    for (const double *f = functions; f < end; f += Q) /* of those that tie, rounding errors must not choose */
      if (Dot(Q, f, f) > 1.01 * largest) largest = Dot(Q, f, f), memcpy(mode, f, Q * sizeof *f);
    if (!rank) first = largest;
    if (largest <= negligible * negligible * first) return rank;
    for (const double *earlier = modes; earlier < mode; earlier += Q) {
      const double part = Dot(Q, earlier, mode);

      for (int q = 0; q < Q; q++) mode[q] -= part * earlier[q];
    }
    largest = sqrt(Dot(Q, mode, mode));
    for (int q = 0; q < Q; q++) mode[q] /= largest;
    for (double *f = functions; f < end; f += Q) {
      const double part = Dot(Q, mode, f);

      for (int q = 0; q < Q; q++) f[q] -= part * mode[q];
    }
  }
  return Q;
}

static PetscErrorCode CreateBasis(Basis given, Rule rule, const double modes[], Basis *basis)
{
  const size_t Q = (size_t)given->rule->numPoints, R = (size_t)rule->numPoints, N = (size_t)given->numNodes;
  const size_t channels = (size_t)given->width + given->derivatives;

  PetscFunctionBegin;
  PetscCall(BasisCreate(rule, given->numNodes, basis));
  (*basis)->width = given->width, (*basis)->derivatives = given->derivatives, (*basis)->map = given->map;
  PetscCall(PetscCalloc1(channels * R * N, &(*basis)->table));
  for (size_t row = 0; row < channels * R; row++)
    for (size_t q = 0; q < Q; q++) {
      const double factor = modes[row % R * Q + q] * sqrt(given->rule->weights[q]);

      for (size_t n = 0; n < N; n++) (*basis)->table[row * N + n] += factor * given->table[(row / R * Q + q) * N + n];
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The domain has the same batches, and points that lie nowhere in particular. */
static PetscErrorCode CreateParts(Domain given, int rank, const double modes[], Condensation c)
{
  const size_t bytes = given->isSingle ? sizeof(float) : sizeof(double), count = (size_t)(1 + given->rule->dim) * rank;
  double      *lines;
  Rule         rule;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(count, &lines));
  PetscCall(RuleCreate(given->rule->dim, rank, lines, NULL, PETSC_FALSE, &rule));
  PetscCall(DomainCreateLike(given, rule, &c->domain));
  PetscCall(Release(&rule));
  for (int k = 0; k < c->count; k++) {
    int alike = 0;

    while (c->uses[alike].basis != c->uses[k].basis) alike++;
    if (alike < k) c->bases[k] = Retain(c->bases[alike]);
    else if (c->uses[k].basis) PetscCall(CreateBasis(c->uses[k].basis, c->domain->rule, modes, &c->bases[k]));
  }
  for (int r = 0; r < rank; r++)
    memcpy((char *)lines + r * bytes, given->isSingle ? (void *)&(float){1} : &(double){1}, bytes);
  PetscCall(BufferMove(given->backend, count * bytes, lines, &c->domain->lines));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CondensationSetUp(Domain domain, Condensation c)
{
  const int      Q      = domain->rule->numPoints;
  size_t         room   = 0;
  PetscErrorCode status = PETSC_SUCCESS;
  double        *functions, *end, *modes;

  PetscFunctionBegin;
  for (const Use *use = c->uses; use < c->uses + c->count; use++)
    if (use->basis) room += (size_t)use->basis->numNodes * (use->basis->width + use->basis->derivatives);
  PetscCall(PetscMalloc2(room * Q, &functions, (size_t)Q * Q, &modes));
  end = functions;
  for (const Use *use = c->uses; use < c->uses + c->count; use++) {
    const Use *alike = c->uses;

    while (alike->basis != use->basis || alike->value != use->value || alike->gradient != use->gradient) alike++;
    if (use->basis && alike == use) end = ListFunctions(*use, end);
  }
  const int rank = FindModes(Q, functions, end, modes);

  if (rank > 0 && rank < Q) status = CreateParts(domain, rank, modes, c);
  PetscCall(PetscFree2(functions, modes));
  PetscCall(status);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool HasUses(Condensation c, int count, const Use uses[])
{
  PetscBool same = c->count == count;

  for (int k = 0; k < count && same; k++)
    same = c->uses[k].basis == uses[k].basis && c->uses[k].value == uses[k].value &&
           c->uses[k].gradient == uses[k].gradient;
  return same;
}

static PetscErrorCode GetCondensation(Domain domain, int count, const Use uses[], Condensation *result)
{
  Condensation   c = domain->condensations;
  PetscErrorCode status;

  PetscFunctionBegin;
  while (c && !HasUses(c, count, uses)) c = c->next;
  if ((*result = c)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SharedNew(CondensationClear, &c));
  for (; c->count < count; c->count++) c->uses[c->count] = uses[c->count], Retain(uses[c->count].basis);
  if ((status = CondensationSetUp(domain, c))) PetscCall(Release(&c));
  PetscCall(status);
  c->next               = domain->condensations;
  domain->condensations = *result = c;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode IntegralCondense(Integral integral, Integral *condensed)
{
  Integrand    is                     = integral->is;
  Use          uses[2 * MAX_OPERANDS] = {{0}};
  Condensation c;

  PetscFunctionBegin;
  *condensed = NULL;
  if (!ListUses(&is, uses)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetCondensation(is.domain, is.numInputs + is.numOutputs, uses, &c));
  if (!c->domain) PetscFunctionReturn(PETSC_SUCCESS);
  is.domain = c->domain;
  for (int k = 0; k < c->count; k++)
    if (c->bases[k]) (k < is.numInputs ? &is.inputs[k] : &is.outputs[k - is.numInputs])->basis = c->bases[k];
  PetscCall(IntegralCreate(&is, condensed));
  PetscFunctionReturn(PETSC_SUCCESS);
}
