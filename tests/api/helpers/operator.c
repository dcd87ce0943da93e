/* An operator with a generated pointwise function, and its action on the host. */
#include "oracle.h"

ORACLE_LAW(dense,
           return c[0] * ((i * i + 3 * i * j + 5 * j) % 37 - 17.5) / 18 + s * ((2 * i + j * j) % 13 - c[1]) / 6;);

static const char head[] =
    "#include <ceedgenpointwise.h>\n"
    "#define EACH(size) for (int k = 0; k < size; k++)\n"
    "#define ACTIVE(f, first, size) EACH(size) x[first + k] = in[f][k * Q + q];\n"
    "#define PASSIVE(f, first, size) EACH(size) s += in[f][k * Q + q] * (4.0 / (4 + first + k));\n"
    "#define OUTPUT(f, first, size) EACH(size) { double y = 0; \\\n"
    "  for (int j = 0; j < COLUMNS; j++) y += Entry(first + k, j, s, (const double *)context) * x[j]; \\\n"
    "  out[f][k * Q + q] = y; }\n"
    "static inline double Entry(int i, int j, double s, const double *c) { %s }\n"
    "CEEDGEN_FUNCTION(Term)(void *context, int Q, const double *const *in, double *const *out)\n"
    "{\n"
    "  for (int q = 0; q < Q; q++) {\n"
    "    double x[COLUMNS] = {1}, s = 0;\n";

static PetscBool IsActive(OracleField field)
{
  return field.restriction && !field.vec;
}

static PETSC_ATTRIBUTE_FORMAT(3, 4) void Append(char text[], size_t room, const char format[], ...)
{
  va_list arguments;

  va_start(arguments, format);
  (void)vsnprintf(text + strlen(text), room - strlen(text), format, arguments);
  va_end(arguments);
}

static PetscErrorCode CreateFunction(OracleTerm *term)
{
  char text[8192] = "", columns[16] = "";
  int  passive = 0;

  PetscFunctionBeginUser;
  Append(text, sizeof text, head, term->law->text);
  for (int k = 0; k < term->numIn; k++) {
    const PetscBool active = IsActive(term->in[k]);
    const int       size   = (int)term->inTables[k].size;

    Append(text, sizeof text, "    %s(%d, %d, %d)\n", active ? "ACTIVE" : "PASSIVE", k,
           active ? (int)term->columns : passive, size);
    if (active) term->columns += size;
    else passive += size;
  }
  for (int k = 0; k < term->numOut; term->rows += term->outTables[k++].size)
    Append(text, sizeof text, "    OUTPUT(%d, %d, %d)\n", k, (int)term->rows, (int)term->outTables[k].size);
  Append(text, sizeof text, "  }\n  return 0;\n}\n");
  Append(columns, sizeof columns, "%d", (int)PetscMax(term->columns, 1));
  PetscCall(CeedGenFunctionCreateFromString(text, "Term", &term->function));
  PetscCall(DestroyAfterCase(term->function));
  PetscCall(CeedGenFunctionAddDefine(term->function, "COLUMNS", columns));
  PetscCall(CeedGenFunctionSetPhysical(term->function, term->physical));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Tabulate(OracleTerm *term, PetscBool output, PetscInt *count, Vec *active)
{
  const OracleField *fields = output ? term->out : term->in;
  OracleTable       *tables = output ? term->outTables : term->inTables;

  PetscFunctionBeginUser;
  for (*count = 0; *count < ORACLE_MAX_FIELDS && (fields[*count].mode || fields[*count].restriction); ++*count) {
    PetscCall(OracleTableCreate(term->domain, fields[*count], term->physical, output, &tables[*count]));
    if (IsActive(fields[*count])) *active = fields[*count].restriction->vec;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tells the function of the fields, or else the operator. */
static PetscErrorCode Declare(OracleTerm *term, PetscBool toFunction)
{
  PetscFunctionBeginUser;
  for (PetscInt i = 0; i < term->numIn + term->numOut; i++) {
    const PetscBool   output   = i >= term->numIn;
    const PetscInt    k        = output ? i - term->numIn : i;
    const OracleField f        = output ? term->out[k] : term->in[k];
    char              name[16] = "";

    Append(name, sizeof name, "%s%d", output ? "out" : "in", (int)k);
    if (toFunction && output)
      PetscCall(CeedGenFunctionAddOutput(term->function, name, term->outTables[k].size, f.mode));
    else if (toFunction) PetscCall(CeedGenFunctionAddInput(term->function, name, term->inTables[k].size, f.mode));
    else if (f.restriction)
      PetscCall(CeedGenOperatorSetField(term->op, name, f.restriction->object, f.basis ? f.basis->object : NULL,
                                        f.vec ? f.vec : CEEDGEN_ACTIVE));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleTermSetUp(OracleTerm *term)
{
  PetscFunctionBeginUser;
  if (!term->law) term->law = &dense;
  PetscCall(Tabulate(term, PETSC_FALSE, &term->numIn, &term->x));
  PetscCall(Tabulate(term, PETSC_TRUE, &term->numOut, &term->y));
  PetscCall(CreateFunction(term));
  PetscCall(Declare(term, PETSC_TRUE));
  PetscCall(OracleTermChangeContext(term));
  PetscCall(CeedGenOperatorCreate(term->domain->object, term->function, &term->op));
  PetscCall(DestroyAfterCase(term->op));
  PetscCall(Declare(term, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleTermChangeContext(OracleTerm *term)
{
  double *copy;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(2, &copy));
  copy[0] = term->context[0] += 0.75;
  copy[1] = term->context[1] += 2.5;
  PetscCall(CeedGenFunctionSetContext(term->function, sizeof term->context, copy));
  copy[0] = copy[1] = NAN; /* the library has its own */
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode EvaluateInput(const OracleTable *table, Vec v, PetscReal *atPoints[])
{
  PetscReal *whole = NULL;

  PetscFunctionBeginUser;
  if (v) PetscCall(GatherWhole(v, &whole));
  PetscCall(AllocateForCase(table->cells * table->points * table->size, atPoints));
  OracleEvaluate(table, whole, *atPoints);
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleTermPassive(const OracleTerm *term, PetscReal *s[])
{
  const PetscInt points = term->domain->cells * term->domain->points;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(points, s));
  for (PetscInt f = 0, first = 0; f < term->numIn; f++) {
    const PetscInt size = term->inTables[f].size;
    PetscReal     *values;

    if (IsActive(term->in[f])) continue;
    PetscCall(EvaluateInput(&term->inTables[f], term->in[f].vec, &values));
    for (PetscInt i = 0; i < points * size; i++) (*s)[i / size] += values[i] * 4 / (4 + first + i % size);
    first += size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The active inputs side by side, as [cell][point][column]. */
static PetscErrorCode EvaluateActive(const OracleTerm *term, Vec x, PetscInt columns, PetscReal *all[])
{
  const PetscInt points = term->domain->cells * term->domain->points;

  PetscFunctionBeginUser;
  PetscCall(AllocateForCase(points * columns, all));
  for (PetscInt i = 0; i < points * columns; i++) (*all)[i] = 1;
  for (PetscInt f = 0, first = 0; f < term->numIn; f++) {
    const PetscInt size = term->inTables[f].size;
    PetscReal     *values;

    if (!IsActive(term->in[f])) continue;
    PetscCall(EvaluateInput(&term->inTables[f], x, &values));
    for (PetscInt i = 0; i < points * size; i++) (*all)[i / size * columns + first + i % size] = values[i];
    first += size;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode OracleTermApply(const OracleTerm *term, Vec x, Vec y, Vec passive[])
{
  const PetscInt points = term->domain->cells * term->domain->points, columns = PetscMax(term->columns, 1);
  PetscReal     *s, *active;

  PetscFunctionBeginUser;
  PetscCall(OracleTermPassive(term, &s));
  PetscCall(EvaluateActive(term, x, columns, &active));
  for (PetscInt f = 0, first = 0; f < term->numOut; first += term->outTables[f++].size) {
    const PetscInt size   = term->outTables[f].size;
    const Vec      target = !term->out[f].vec ? y : passive ? passive[f] : NULL;
    PetscReal     *values, *whole;
    PetscInt       start, total;

    if (!target) continue;
    PetscCall(AllocateForCase(points * size, &values));
    for (PetscInt i = 0; i < points * size; i++)
      for (PetscInt j = 0; j < columns; j++)
        values[i] += term->law->entry((int)(first + i % size), (int)j, s[i / size], term->context) *
                     active[i / size * columns + j];
    PetscCall(GetWholeRange(target, &start, &total));
    PetscCall(AllocateForCase(total, &whole));
    OracleIntegrate(&term->outTables[f], values, whole);
    PetscCall(AddWhole(whole, target));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}
