/* The pointwise function of a Jacobian: the text of a sparse linear map, whose nonzeros are slots of a pattern. */
#include "ds/terms.h"
#include "operator/fit.h"
#include "sys/text.h"

enum { TRIAL, TEST };

/* With more nonzeros than this, a statement for each takes minutes to compile, and a loop reads them from a table. */
enum { MAX_STATEMENTS = 1000 };

/* One end of a nonzero: a value or a physical derivative of one copy of a field's basis. */
typedef struct {
  int       field, copy, channel; /* channels are [width] values, then [width][embed] derivatives */
  PetscBool gradient;
} End;

typedef struct {
  End ends[2];
  int input, slot; /* where the coefficient is stored */
} Nonzero;

typedef struct {
  const Integrand *is;
  int              embed, count;
  Nonzero         *nonzeros;
  PetscBool        isotropic; /* every term is a mass or a Laplacian between two components; only the latter's first
                                 derivative is listed */
} Map;

static End FindEnd(const Patch *patch, int field, int component, PetscBool gradient, int direction)
{
  const int width = patch->fields.elements[field].basis->width, value = component % width;

  return (End){field, component / width, gradient ? width + value * patch->geometry->embed + direction : value,
               gradient};
}

static PetscBool IsIsotropic(const Terms *terms, const Pattern *pattern, const Patch *patch)
{
  int laplacians = 0, components = 0;

  for (int f = 0; f < patch->fields.count; f++) {
    if (patch->fields.elements[f].basis->width > 1) return PETSC_FALSE;
    components += patch->fields.elements[f].components;
  }
  for (const Term *term = terms->terms; term < terms->terms + terms->count; term++) {
    const int n = term->extents[2], block = n * term->extents[3];

    for (int k = 0; k < term->size; k++) {
      const int *leader = pattern->leader + term->first + k, nonzero = *leader != pattern->numEntries;

      if (term->testGradient != term->trialGradient && nonzero) return PETSC_FALSE;
      if (!term->testGradient || !term->trialGradient) continue;
      if (k % block % (n + 1) ? nonzero : *leader != leader[-(k % block)]) return PETSC_FALSE;
      laplacians += k % block == 0 && nonzero;
    }
  }
  return laplacians <= components; /* otherwise it is cheaper to map each gradient once */
}

static void ListNonzeros(const Terms *terms, const Pattern *pattern, const Patch *patch, const int inputs[], Map *map)
{
  for (const Term *term = terms->terms; term < terms->terms + terms->count; term++)
    for (int k = 0; k < term->size; k++) {
      const int *n = term->extents, leader = pattern->leader[term->first + k], block = n[2] * n[3];
      Nonzero   *z = &map->nonzeros[map->count];

      if (leader == pattern->numEntries || (map->isotropic && k % block)) continue;
      z->ends[TEST]  = FindEnd(patch, term->test, k / block / n[1], term->testGradient, k / n[3] % n[2]);
      z->ends[TRIAL] = FindEnd(patch, term->trial, k / block % n[1], term->trialGradient, k % n[3]);
      z->input       = inputs[pattern->variation[leader]];
      for (z->slot = 0; pattern->slots[pattern->variation[leader]][z->slot] != leader;) z->slot++;
      map->count++;
    }
}

static PetscBool Uses(const Map *map, int side, int field, int copy, PetscBool gradient)
{
  for (const Nonzero *z = map->nonzeros; z < map->nonzeros + map->count; z++)
    if (z->ends[side].field == field && (copy < 0 || z->ends[side].copy == copy) && z->ends[side].gradient == gradient)
      return PETSC_TRUE;
  return PETSC_FALSE;
}

static const char *const sideNames[] = {[TRIAL] = "IN", [TEST] = "OUT"};

static const Operand *OperandOf(const Map *map, int side, int field)
{
  return side == TRIAL ? &map->is->inputs[field] : &map->is->outputs[field];
}

/* Where the reference values or gradients of a copy start within its field. */
static int ReferenceOffset(const Map *map, int side, int field, int copy, PetscBool gradient)
{
  const Operand *operand = OperandOf(map, side, field);

  return copy * OperandChannels(operand) + (gradient && operand->value ? operand->basis->width : 0);
}

static PetscErrorCode WriteIsotropic(const Map *map, int from, Text *text)
{
  const int to = 1 - from;

  PetscFunctionBegin;
  for (const Nonzero *z = map->nonzeros; z < map->nonzeros + map->count; z++) {
    const End a = z->ends[from], b = z->ends[to];
    char      in[32], out[32];

    PetscCall(PetscSNPrintf(in, sizeof in, "%s_%d + %d", sideNames[from], a.field,
                            ReferenceOffset(map, from, a.field, a.copy, a.gradient)));
    PetscCall(PetscSNPrintf(out, sizeof out, "%s_%d + %d", sideNames[to], b.field,
                            ReferenceOffset(map, to, b.field, b.copy, b.gradient)));
    PetscCall(TextAdd(text, "  if (NEEDS_%s(%d, %d) && NEEDS_%s(%d, %d)) ", sideNames[from], a.field, a.copy,
                      sideNames[to], b.field, b.copy));
    if (a.gradient)
      PetscCall(TextAdd(text, "AddMetric(g, in[IN_%d + %d], in + %s, out + %s);\n", z->input, z->slot, in, out));
    else PetscCall(TextAdd(text, "AddMass(g, in[IN_%d + %d], in[%s], out + %s);\n", z->input, z->slot, in, out));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The nonzeros from one copy of a field to all of the field `target`. */
static PetscErrorCode WriteProducts(const Map *map, int from, int field, int copy, int target, Text *text)
{
  const PetscBool table = map->count > MAX_STATEMENTS;
  int             count = 0;

  PetscFunctionBegin;
  for (const Nonzero *z = map->nonzeros; z < map->nonzeros + map->count; z++) {
    const End a = z->ends[from], b = z->ends[1 - from];

    if (a.field != field || a.copy != copy || b.field != target) continue;
    if (table && !count++) PetscCall(TextAdd(text, "    static const int z%d[][4] = {\n", target));
    if (table)
      PetscCall(TextAdd(text, "      {%d, %d, IN_%d + %d, %d},\n", b.copy, b.channel, z->input, z->slot, a.channel));
    else
      PetscCall(TextAdd(text, "    v%d[%d][%d] += in[IN_%d + %d] * u[%d];\n", target, b.copy, b.channel, z->input,
                        z->slot, a.channel));
  }
  if (count)
    PetscCall(TextAdd(text,
                      "    };\n    ROLL for (int k = 0; k < %d; k++) {\n      const int *z = z%d[k];\n"
                      "      v%d[z[0]][z[1]] += in[z[2]] * u[z[3]];\n    }\n",
                      count, target, target));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u is weight times the physical values and gradients of one copy; it is added to each v that it feeds. */
static PetscErrorCode WriteSource(const Map *map, int from, int field, int copy, Text *text)
{
  Basis basis = OperandOf(map, from, field)->basis;

  PetscFunctionBegin;
  PetscCall(TextAdd(text, "  if (NEEDS_%s(%d, %d)) {\n    Real u[%d];\n", sideNames[from], field, copy,
                    basis->width * (1 + map->embed)));
  for (int gradient = 0; gradient < 2; gradient++)
    if (Uses(map, from, field, copy, gradient))
      PetscCall(TextAdd(text, "    Push%s(g, %d, %d, %s, in + %s_%d + %d, u + %d);\n", gradient ? "Gradient" : "Value",
                        basis->map, basis->width, gradient ? "g->weight * g->invDet" : "g->weight", sideNames[from],
                        field, ReferenceOffset(map, from, field, copy, gradient), gradient * basis->width));
  for (int f = 0; f < map->is->numOutputs; f++) PetscCall(WriteProducts(map, from, field, copy, f, text));
  PetscCall(TextAdd(text, "  }\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteGeneral(const Map *map, int from, Text *text)
{
  const int to = 1 - from, numFields = map->is->numOutputs;

  PetscFunctionBegin;
  for (int f = 0; f < numFields; f++) {
    const int copies = map->is->outputs[f].components, channels = map->is->outputs[f].basis->width * (1 + map->embed);

    PetscCall(TextAdd(text, "  Real v%d[%d][%d];\n  FOR (c, %d) FOR (k, %d) v%d[c][k] = ZERO;\n", f, copies, channels,
                      copies, channels, f));
  }
  for (int f = 0; f < numFields; f++)
    for (int c = 0; c < map->is->outputs[f].components; c++)
      if (Uses(map, from, f, c, PETSC_FALSE) || Uses(map, from, f, c, PETSC_TRUE))
        PetscCall(WriteSource(map, from, f, c, text));
  for (int f = 0; f < numFields; f++)
    for (int k = 0; k < 2 * map->is->outputs[f].components; k++) {
      const int c = k / 2, gradient = k % 2;
      Basis     basis = map->is->outputs[f].basis;

      if (Uses(map, to, f, c, gradient))
        PetscCall(TextAdd(text, "  if (NEEDS_%s(%d, %d)) Pull%s(g, %d, %d, %s, v%d[%d] + %d, out + %s_%d + %d);\n",
                          sideNames[to], f, c, gradient ? "Gradient" : "Value", basis->map, basis->width,
                          gradient ? "Splat(1)" : "g->det", f, c, gradient * basis->width, sideNames[to], f,
                          ReferenceOffset(map, to, f, c, gradient)));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePointwise(const Map *map, const Pattern *pattern, Pointwise *pointwise)
{
  const int dim   = map->is->domain->rule->dim;
  double    flops = map->isotropic ? 0 : 2.0 * map->count;
  Text      text  = {0};
  char      summary[160];

  PetscFunctionBegin;
  PetscCall(TextAdd(&text, POINTWISE_HEAD));
  for (int from = TEST; from >= TRIAL; from--) {
    PetscCall(TextAdd(&text, from == TEST ? "#if TRANSPOSE\n" : "#else\n"));
    PetscCall((map->isotropic ? WriteIsotropic : WriteGeneral)(map, from, &text));
  }
  PetscCall(TextAdd(&text, "#endif\n}\n"));
  for (int f = 0; f < map->is->numOutputs; f++)
    flops += 2.0 * dim * map->is->outputs[f].components *
             (OperandChannels(&map->is->inputs[f]) + OperandChannels(&map->is->outputs[f]));
  PetscCall(PetscSNPrintf(summary, sizeof summary, "%d entries in %d slots (%d constant, %d by cell, %d by point)%s",
                          pattern->numEntries, pattern->count[0] + pattern->count[1] + pattern->count[2],
                          pattern->count[VARIES_NOT], pattern->count[VARIES_BY_CELL], pattern->count[VARIES_BY_POINT],
                          map->isotropic ? ", isotropic" : ""));
  PetscCall(PointwiseCreate(text.data, summary, flops, pointwise));
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode TermsCreateIntegrand(const Terms *terms, const Pattern *pattern, const Patch *patch, const Buffer data[],
                                    Integrand *is)
{
  static const int kinds[] = {
      [VARIES_NOT] = FIELD_UNIFORM, [VARIES_BY_CELL] = FIELD_CELL, [VARIES_BY_POINT] = FIELD_POINT};
  const FieldSet *fields = &patch->fields;
  Map             map    = {is, patch->geometry->embed, 0, NULL, IsIsotropic(terms, pattern, patch)};
  int             inputs[NUM_VARIATIONS];

  PetscFunctionBegin;
  *is = (Integrand){patch->domain, .numInputs = fields->count, .numOutputs = fields->count};
  for (int v = 0; v < NUM_VARIATIONS; v++) {
    inputs[v] = is->numInputs;
    if (pattern->count[v]) is->inputs[is->numInputs++] = (Operand){kinds[v], pattern->count[v], .data = data[v]};
  }
  PetscCall(PetscMalloc1(terms->numEntries, &map.nonzeros));
  ListNonzeros(terms, pattern, patch, inputs, &map);
  for (int f = 0; f < fields->count; f++) {
    is->inputs[f]  = BasisOperand(fields->elements[f].basis, fields->global[f], Uses(&map, TRIAL, f, -1, PETSC_FALSE),
                                  Uses(&map, TRIAL, f, -1, PETSC_TRUE), NULL);
    is->outputs[f] = BasisOperand(fields->elements[f].basis, fields->global[f], Uses(&map, TEST, f, -1, PETSC_FALSE),
                                  Uses(&map, TEST, f, -1, PETSC_TRUE), NULL);
  }
  PetscCall(GeometryGetFastest(patch->geometry, map.isotropic, &is->geometry));
  PetscCall(CreatePointwise(&map, pattern, &is->pointwise));
  PetscCall(PetscFree(map.nonzeros));
  PetscFunctionReturn(PETSC_SUCCESS);
}
