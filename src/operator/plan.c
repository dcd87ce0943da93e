/* Which fields a kernel has, where their values lie, and their 1D tables. hardware.c fits it to the hardware. */
#include "operator/plan.h"
#include "fe/modes.h"
#include "operator/tune.h"
#include "interface/staggered.h"

static Field DescribeOperand(const Operand *operand)
{
  Field f = {.kind       = operand->kind,
             .active     = !operand->data,
             .components = operand->components,
             .channels   = OperandChannels(operand),
             .weighted   = operand->weights != NULL};

  if (operand->restriction) {
    f.nodes       = operand->restriction->numNodes;
    f.indexSets   = operand->restriction->indexSets;
    f.coded       = operand->restriction->coded;
    f.transformed = operand->restriction->transforms != NULL;
  }
  if (operand->basis) {
    f.low = !operand->value, f.high = operand->gradient;
    f.grid = operand->basis->grid, f.modes = operand->basis->numModes, f.simplex = operand->basis->simplex;
  }
  if (operand->basis && operand->kind == FIELD_TENSOR) {
    f.nodes      = operand->basis->nodes1D;
    f.symmetric  = operand->basis->symmetric;
    f.folded     = operand->basis->folded;
    f.collocated = operand->basis->collocated;
    f.map        = operand->basis->map;
    f.reduced    = BasisIsReduced(operand->basis);
  }
  return f;
}

/* Appends a field to those that are read, or, once numRead is set, written. Returns its offset. */
static int AddField(Plan *plan, const Operand *operand, Field f)
{
  int *size   = plan->numRead ? &plan->numWritten : &plan->numIn,
      *rows   = plan->numRead ? &plan->lineArraysOut : &plan->lineArraysIn;
  int *stages = plan->numRead ? &plan->stagesOut : &plan->stagesIn;

  plan->gradients    = plan->gradients || f.high;
  plan->writesPoints = plan->writesPoints || (plan->numRead && f.kind == FIELD_POINT);
  plan->transforms   = plan->transforms || f.transformed;
  plan->staggered    = plan->staggered || f.map;
  plan->weights      = plan->weights || f.weighted;
  plan->flips        = plan->flips || f.coded & INDEX_FLIPPED;
  plan->adjacent     = plan->adjacent || (f.kind != FIELD_ABSENT && f.components > 1 && f.indexSets == 1 && !f.map);
  f.number           = plan->numFields++;
  f.offset           = *size;
  *size += f.components * f.channels;
  if (plan->atPoints) plan->maxNodes = PetscMax(plan->maxNodes, f.grid);
  else if (f.kind == FIELD_TENSOR) {
    f.line = *rows;
    *rows += f.components * f.channels;
    plan->maxNodes = PetscMax(plan->maxNodes, f.nodes);
  }
  *stages = PetscMax(*stages, f.kind == FIELD_DENSE ? 2 : f.kind == FIELD_TENSOR ? plan->dim - 1 : 0);
  if (operand && operand->basis) plan->maxWidth = PetscMax(plan->maxWidth, operand->basis->width);
  plan->fields[f.number]   = f;
  plan->operands[f.number] = operand;
  return f.offset;
}

/* Adds the passive operands of a list, its active ones, or both. */
static void AddOperands(Plan *plan, int count, const Operand operands[], PetscBool passive, PetscBool active,
                        int offsets[])
{
  for (int k = 0, entry = 0; k < count; k++) {
    Field f = DescribeOperand(&operands[k]);

    if (!(f.active ? active : passive)) continue;
    if (f.active) f.entry = entry, entry += RestrictionSize(operands[k].restriction);
    if (plan->kind == KERNEL_DIAGONAL && f.active) f.kind = FIELD_ABSENT;
    if (plan->kind != KERNEL_APPLY && !f.active && plan->numRead) f.kind = FIELD_ABSENT;
    f.exclusive = plan->numRead && f.active && plan->exclusive;
    offsets[k]  = AddField(plan, &operands[k], f);
  }
}

static unsigned Present(int count, const Operand operands[], int onlyActive)
{
  unsigned present = 0;

  for (int k = 0; k < count; k++)
    if (operands[k].kind != FIELD_ABSENT && (operands[k].data || onlyActive < 0 || k == onlyActive)) present |= 1U << k;
  return present;
}

/* Those that one function of a tensor basis has. */
static int CountChannelsOfPart(const Plan *plan, const Field *f)
{
  int channels = !f->low;

  for (int d = 0; d < plan->dim && f->high; d++) channels += DIFFERENTIATES(f, plan->dim, 0, d);
  return channels;
}

/* The one field that a diagonal kernel writes: see pipeline/diagonal.h. */
static void AddDiagonalField(Plan *plan, const Integrand *is, Task task)
{
  const Operand *test = &is->outputs[task.output];
  Field          f    = DescribeOperand(test);
  int            channels;

  for (int k = 0; k < is->numOutputs; k++) {
    plan->outputOffsets[k] = plan->numOut;
    plan->numOut += is->outputs[k].components * OperandChannels(&is->outputs[k]);
  }
  plan->test         = f;
  plan->test.offset  = plan->outputOffsets[task.output];
  plan->trial        = DescribeOperand(&is->inputs[task.input]);
  plan->trial.offset = plan->inputOffsets[task.input];
  f.low              = PetscMin(plan->test.low, plan->trial.low);
  f.high             = PetscMax(plan->test.high, plan->trial.high);
  plan->test.entry   = (plan->test.low - f.low) * test->basis->width;
  plan->trial.entry  = (plan->trial.low - f.low) * test->basis->width;
  channels   = f.map ? CountChannelsOfPart(plan, &f) : !f.low * test->basis->width + f.high * test->basis->derivatives;
  f.channels = CountParts(plan, &f) * channels * (channels + 1) / 2;
  f.components = 1;
  f.exclusive  = plan->exclusive;
  f.low *= 2, f.high *= 2;
  AddField(plan, test, f);
}

static void AddFields(Plan *plan, const Integrand *is, Task task)
{
  const PetscBool transpose = task.kind == KERNEL_TRANSPOSE, diagonal = task.kind == KERNEL_DIAGONAL;
  const PetscBool passive  = task.kind == KERNEL_LINEARITY; /* it reads no active field, and writes none */
  const Operand  *geometry = is->geometry ? &is->geometry->operand : NULL;

  /* A cell's polynomial is read by the geometry code itself, and not at each point. */
  AddField(plan, geometry,
           geometry && geometry->kind != FIELD_CELL ? DescribeOperand(geometry) : (Field){.kind = FIELD_ABSENT});
  AddOperands(plan, is->numInputs, is->inputs, PETSC_TRUE, !transpose && !passive, plan->inputOffsets);
  if (transpose) AddOperands(plan, is->numOutputs, is->outputs, PETSC_FALSE, PETSC_TRUE, plan->outputOffsets);
  plan->numRead = plan->numFields;
  if (diagonal) AddDiagonalField(plan, is, task);
  else if (transpose) AddOperands(plan, is->numInputs, is->inputs, PETSC_FALSE, PETSC_TRUE, plan->inputOffsets);
  else if (!passive) AddOperands(plan, is->numOutputs, is->outputs, PETSC_TRUE, PETSC_TRUE, plan->outputOffsets);
  plan->presentIn  = Present(is->numInputs, is->inputs, diagonal ? task.input : -1);
  plan->presentOut = Present(is->numOutputs, is->outputs, diagonal ? task.output : -1);
}

/* A diagonal's tables are B B, B G and G G, where the product's are B and G. */
static double Entry1D(const double table[], int size, PetscBool squared, int order, int k)
{
  const double B = table[k], G = table[size + k];

  return !squared ? (order ? G : B) : (order ? G : B) * (order == 2 ? G : B);
}

/* In the layout of basis/contract.h. */
static void AddTablesOfLine(Plan *plan, const Field *f, int nodes, const double table[], PetscBool squared)
{
  const int size = plan->linePoints * nodes;

  for (int order = 0; order <= f->high; order++)
    for (int row = 0; row < size; row += nodes)
      for (int n = 0, m = nodes - 1; n < nodes; n++, m--) {
        const double own      = Entry1D(table, size, squared, order, row + n),
                     mirrored = Entry1D(table, size, squared, order, row + m);

        plan->tables[plan->numTables++] = !f->symmetric || n == m ? own
                                          : n < m                 ? (own + mirrored) / 2
                                                                  : (mirrored - own) / 2;
      }
}

static void AddTables(Plan *plan, Field *f, Basis basis, PetscBool squared)
{
  f->table = plan->numTables;
  for (const Field *other = plan->fields; other < f; other++)
    if (!squared && other->kind == FIELD_TENSOR && plan->operands[other->number]->basis == basis &&
        (f->map ? other->high == f->high : other->high >= f->high))
      f->table = other->table;
  if (f->table < plan->numTables) return;
  AddTablesOfLine(plan, f, f->nodes, basis->table, squared);
  if (f->map) AddTablesOfLine(plan, f, f->nodes - 1, basis->table + 2 * plan->linePoints * f->nodes, squared);
}

/* The nodes of a grid, and the factors that make their Lagrange polynomials 1 there; or the modes' recurrence. */
static void AddGrid(Plan *plan, Field *f, Basis basis)
{
  f->table = plan->numTables;
  for (int k = 0; k < f->number; k++)
    if (plan->operands[k] && plan->operands[k]->basis == basis) f->table = plan->fields[k].table;
  if (f->table < plan->numTables) return;
  if (basis->inModes) memcpy(plan->tables + f->table, basis->recurrence, sizeof(double) * RecurrenceSize(f->grid));
  for (int n = 0; n < f->grid && !basis->inModes; n++) {
    double product = 1;

    for (int m = 0; m < f->grid; m++) product *= m == n ? 1 : basis->gridLine[n] - basis->gridLine[m];
    plan->tables[f->table + n]           = basis->gridLine[n];
    plan->tables[f->table + f->grid + n] = 1 / product;
  }
  plan->numTables += basis->inModes ? RecurrenceSize(f->grid) : 2 * f->grid;
}

static int DenseSize(const Plan *plan, const Field *f)
{
  return f->kind == FIELD_DENSE ? f->channels * plan->linePoints * plan->numLines * f->nodes : 0;
}

/* As [channel][point][node]. What is a whole number but for round-off becomes one, since zeros and ones cost nothing.
 */
static void AddDenseTable(Plan *plan, Field *f, Basis basis)
{
  const double *table = basis->table + (size_t)f->low * basis->width * basis->rule->numPoints * f->nodes;

  f->table = plan->numTables;
  for (const Field *other = plan->fields; other < f; other++)
    if (other->kind == FIELD_DENSE && plan->operands[other->number]->basis == basis && other->low == f->low &&
        other->high >= f->high)
      f->table = other->table;
  if (f->table < plan->numTables) return;
  for (int k = 0; k < DenseSize(plan, f); k++)
    plan->tables[plan->numTables++] = fabs(table[k] - round(table[k])) < 1e-14 ? round(table[k]) : table[k];
}

/* A product's small tables are unrolled into its text. *size counts their entries. On a GPU, the tensor cores win from
   cubic tetrahedra on, but only double precision has them. */
static PetscErrorCode ChooseDenseInText(const Backend *backend, Plan *plan, int *size)
{
  int most = backend->onDevice && !plan->single ? 800 : 1300;

  PetscFunctionBegin;
  PetscCall(Tune("-entries", 0, 100000, &most));
  *size = 0;
  for (int k = 0; k < plan->numFields && *size <= most; k++) *size += DenseSize(plan, &plan->fields[k]);
  plan->denseInText = plan->product && !plan->atPoints && *size && *size <= most;
  if (!plan->denseInText) *size = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static double FieldFlops(const Plan *plan, Field f)
{
  const double P = f.nodes, Q = plan->linePoints, contraction = f.symmetric ? P * Q + P + Q : 2 * P * Q;
  double       lines = f.channels * plan->numLines;

  if (plan->atPoints)
    return f.kind == FIELD_ABSENT || !f.grid ? 0
                                             : 2.0 * f.components * (f.high + 1) * f.modes + 12.0 * plan->dim * f.grid;
  if (f.kind == FIELD_DENSE) return 2 * P * f.components * f.channels * Q * plan->numLines;
  if (f.kind != FIELD_TENSOR) return 0;
  if (f.reduced && f.high == 1) lines = plan->dim * CountChannelsOfPart(plan, &f) * plan->numLines;
  for (int part = 0; part < CountParts(plan, &f) && plan->dim > 1; part++) {
    lines += ARRAYS_OF_PART(&f, plan->dim, part) * P * (plan->dim == 3 ? Q : 1);
    if (plan->dim == 3) lines += NUM_ORDERS(f.high, DIFFERENTIATES(&f, 3, part, 2)) * P * P;
  }
  return f.components * lines * contraction;
}

/* Whether it applies a matrix, from entries to entries. */
static PetscBool IsProduct(const Plan *plan)
{
  int sides = 0;

  for (int k = 1; k < plan->numFields; k++)
    if (plan->fields[k].active && plan->operands[k]->restriction) sides |= k < plan->numRead ? 1 : 2;
  return sides == 3 && (plan->kind == KERNEL_APPLY || plan->kind == KERNEL_TRANSPOSE);
}

/* As in ceedgen_apply_hex_p4, or ceedgen_diagonal_3d_n10_Mass for a dense basis of 10 nodes and a user's function. A
   product that has a basis on one side only evaluates or integrates. An active field's basis comes first. */
static PetscErrorCode NameKernel(const Integrand *is, Plan *plan)
{
  static const char *const kinds[]    = {[KERNEL_TRANSPOSE]      = "transpose",
                                         [KERNEL_DIAGONAL]       = "diagonal",
                                         [KERNEL_ELEMENT_MATRIX] = "assemble",
                                         [KERNEL_LINEARITY]      = "linearity"};
  static const char *const products[] = {"pointwise", "evaluate", "integrate", "apply"};
  static const char *const cells[]    = {"point", "line", "quad", "hex"};
  static const char *const families[] = {[MAP_IDENTITY] = "p", [MAP_COVARIANT] = "nedelec", [MAP_CONTRAVARIANT] = "rt"};
  const Operand           *chosen     = NULL;
  int                      sides      = 0;
  char                     basis[32]  = "";

  PetscFunctionBegin;
  for (int k = 0; k < plan->numFields; k++) {
    const Operand *operand = plan->operands[k];

    if (!operand || !operand->basis) continue;
    if (!chosen || chosen->data) chosen = operand;
    if (k) sides |= k < plan->numRead ? 1 : 2;
  }
  if (chosen && chosen->kind == FIELD_TENSOR)
    snprintf(basis, sizeof basis, "_%s_%s%d", cells[plan->dim], families[chosen->basis->map],
             chosen->basis->nodes1D - 1);
  else if (chosen) snprintf(basis, sizeof basis, "_%dd_n%d", plan->dim, chosen->basis->numNodes);
  PetscCall(
      PetscSNPrintf(plan->name, sizeof plan->name, "ceedgen_%s%s%s%s%s%s",
                    plan->kind == KERNEL_APPLY ? (plan->weights ? "schwarz" : products[sides]) : kinds[plan->kind],
                    basis, plan->atPoints ? "_points" : "", plan->single ? "_single" : "", plan->userText ? "_" : "",
                    plan->userText ? is->pointwise->summary : ""));
  plan->name[strspn(plan->name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanCreate(Integral integral, Task task, Plan *plan)
{
  static const double geometryFlops[] = {
      [GEOMETRY_MULTILINEAR] = 50, [GEOMETRY_MAPPED] = 35, [GEOMETRY_JACOBIAN] = 35, [GEOMETRY_FACE] = 35};
  const Integrand *is       = &integral->is;
  Rule             rule     = is->domain->rule;
  const PetscBool  scatters = task.kind != KERNEL_ELEMENT_MATRIX && task.kind != KERNEL_LINEARITY;
  int              denseSize;

  PetscFunctionBegin;
  *plan = (Plan){
      .kind          = task.kind,
      .backend       = is->domain->backend->name,
      .pointwise     = is->pointwise->source,
      .userText      = is->pointwise->userText,
      .simdWidth     = is->domain->backend->onDevice ? 1 : is->domain->backend->vectorLanes << is->domain->isSingle,
      .single        = is->domain->isSingle,
      .dim           = rule->dim,
      .embed         = is->geometry ? is->geometry->embed : rule->dim,
      .geometry      = is->geometry ? is->geometry->kind : GEOMETRY_NONE,
      .atPoints      = rule->anywhere,
      .linePoints    = rule->anywhere ? 1 : rule->lineLength,
      .numLines      = rule->anywhere ? 1 : rule->numLines,
      .lanes         = is->domain->lanes,
      .exclusive     = scatters && IntegralExclusive(integral, task.kind == KERNEL_TRANSPOSE) > 0,
      .deterministic = is->domain->deterministic && scatters,
      .numInputs     = is->numInputs,
      .numOutputs    = is->numOutputs,
      .numRows       = task.kind == KERNEL_ELEMENT_MATRIX ? IntegralNumRows(integral) : 0,
      .numColumns    = task.kind == KERNEL_ELEMENT_MATRIX ? IntegralNumColumns(integral) : 1,
  };
  AddFields(plan, is, task);
  plan->product = IsProduct(plan);
  PetscCall(NameKernel(is, plan));
  PetscCall(ChooseDenseInText(is->domain->backend, plan, &denseSize));
  PetscCall(PetscMalloc1(
      denseSize + (size_t)plan->linePoints *
                      (2 + plan->numFields * (plan->atPoints ? RecurrenceSize(plan->maxNodes) : 6 * plan->maxNodes)),
      &plan->tables));
  for (int q = 0; q < plan->linePoints; q++) {
    plan->tables[q]                    = rule->tensor ? rule->weights1D[q] : 1;
    plan->tables[plan->linePoints + q] = rule->tensor ? rule->points1D[q] : 0;
    plan->endPoints                    = plan->endPoints || PetscAbsReal(plan->tables[plan->linePoints + q]) > 0.98;
  }
  plan->numTables = 2 * plan->linePoints;
  plan->flops     = plan->linePoints * plan->numLines *
                (is->pointwise->flops + geometryFlops[plan->geometry] * plan->dim * plan->dim / 9);
  for (int k = 0; k < plan->numFields; k++) {
    if (plan->fields[k].grid) AddGrid(plan, &plan->fields[k], plan->operands[k]->basis);
    else if (plan->fields[k].kind == FIELD_TENSOR)
      AddTables(plan, &plan->fields[k], plan->operands[k]->basis, task.kind == KERNEL_DIAGONAL && k >= plan->numRead);
    else if (plan->fields[k].kind == FIELD_DENSE && plan->denseInText)
      AddDenseTable(plan, &plan->fields[k], plan->operands[k]->basis);
    plan->flops += FieldFlops(plan, plan->fields[k]);
  }
  plan->flops *= plan->numColumns;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlanDestroy(Plan *plan)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(plan->tables));
  PetscCall(PetscFree(plan->permutations));
  PetscFunctionReturn(PETSC_SUCCESS);
}
