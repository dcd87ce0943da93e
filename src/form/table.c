#include "form/table.h"
#include "form/curls.h"
#include "form/mapping.h"
#include "operator/fit.h"

/* With more nonzeros than this, a statement for each takes minutes to compile, and a loop reads them from a table. */
enum { MAX_STATEMENTS = 1000 };

/* Each of its ends is one of the [width] values and [width][embed] physical derivatives of one copy of a basis. A
   reduced basis has its curl or its divergence in the place of those. */
typedef struct {
  Channels ends[2];
  int      entries[2];
  int      input, slot; /* where the coefficient is stored */
  bool     negated;     /* there */
} Nonzero;

typedef struct {
  const TermLayout *layout;
  int               count;
  Nonzero          *nonzeros;
  PetscBool         isotropic; /* every coupling is a mass or a Laplacian between two components; only the latter's
                                  first derivative is listed */
} SparseMap;

static const char *const sideNames[] = {"IN", "OUT"};

static PetscBool IsIsotropic(const TermLayout *layout, const Pattern *pattern)
{
  const PointFunction *function   = &layout->term->function;
  int                  laplacians = 0, components = 0;

  for (const Operand *field = layout->is.outputs; field < layout->is.outputs + layout->is.numOutputs; field++) {
    if (field->basis->width > 1) return PETSC_FALSE;
    components += field->components;
  }
  for (const Coupling *c = function->couplings; c < function->couplings + function->numCouplings; c++) {
    const int n = c->extents[2], block = n * c->extents[3], mode = layout->uses[IN][c->fields[IN]].mode;
    const int mixed = mode != layout->uses[OUT][c->fields[OUT]].mode;

    for (int k = 0; k < c->size; k++) {
      const int *leader = pattern->leader + c->first + k, nonzero = *leader != pattern->numEntries;

      if (mixed && nonzero) return PETSC_FALSE;
      if (mixed || mode != EVAL_GRADIENT) continue;
      if (k % block % (n + 1) ? nonzero : *leader != leader[-(k % block)]) return PETSC_FALSE;
      laplacians += k % block == 0 && nonzero;
    }
  }
  return laplacians <= components; /* otherwise it is cheaper to map each gradient once */
}

/* Returns false for a derivative that another stands for. */
static PetscBool SetEnd(const TermLayout *layout, const Coupling *c, int side, int k, Nonzero *z)
{
  const UserField *use   = &layout->uses[side][c->fields[side]];
  const End        end   = EndOf(layout->term, c, side, k);
  const int        value = end.component % use->width, embed = layout->term->region->embed;

  z->ends[side]    = (Channels){side, use->operand, end.component / use->width, use->mode == EVAL_GRADIENT};
  z->entries[side] = z->ends[side].gradient ? use->width + value * embed + end.direction : value;
  if (!z->ends[side].gradient || !BasisIsReduced(OperandOf(layout, side, use->operand)->basis)) return PETSC_TRUE;
  z->entries[side] = use->width + (end.map == MAP_COVARIANT && embed == 3 ? 3 - end.component - end.direction : 0);
  return StandsForReduced(end);
}

/* The pattern's slots are the inputs from this one on. */
static void ListNonzeros(SparseMap *map, const Pattern *pattern, int firstInput)
{
  const PointFunction *function = &map->layout->term->function;

  for (const Coupling *c = function->couplings; c < function->couplings + function->numCouplings; c++)
    for (int k = 0; k < c->size; k++) {
      const int *n = c->extents, leader = pattern->leader[c->first + k], block = n[2] * n[3];
      Nonzero   *z = &map->nonzeros[map->count];

      if (leader == pattern->numEntries || (map->isotropic && k % block)) continue;
      if (!SetEnd(map->layout, c, OUT, k, z) || !SetEnd(map->layout, c, IN, k, z)) continue;
      z->negated = pattern->negated[c->first + k];
      z->input   = firstInput;
      for (Variation v = VARIES_NOT; v < pattern->variation[leader]; v++) z->input += pattern->count[v] > 0;
      for (z->slot = 0; pattern->slots[pattern->variation[leader]][z->slot] != leader;) z->slot++;
      map->count++;
    }
}

/* Whether a nonzero ends in these channels; with a negative copy, in those of any copy. */
static PetscBool IsUsed(const SparseMap *map, Channels channels)
{
  for (const Nonzero *z = map->nonzeros; z < map->nonzeros + map->count; z++) {
    const Channels end = z->ends[channels.side];

    if (end.operand == channels.operand && (channels.copy < 0 || end.copy == channels.copy) &&
        end.gradient == channels.gradient)
      return PETSC_TRUE;
  }
  return PETSC_FALSE;
}

static PetscErrorCode WriteIsotropic(const SparseMap *map, int from, Text *text)
{
  PetscFunctionBegin;
  for (const Nonzero *z = map->nonzeros; z < map->nonzeros + map->count; z++) {
    const Channels a = z->ends[from], b = z->ends[1 - from];
    char           in[64], out[64];

    PetscCall(PrintChannels(map->layout, a, in));
    PetscCall(PrintChannels(map->layout, b, out));
    PetscCall(TextAdd(text, "  if (NEEDS_%s(%d, %d) && NEEDS_%s(%d, %d)) ", sideNames[a.side], a.operand, a.copy,
                      sideNames[b.side], b.operand, b.copy));
    if (a.gradient)
      PetscCall(TextAdd(text, "AddMetric(g, in[IN_%d + %d], in + %s, out + %s);\n", z->input, z->slot, in, out));
    else PetscCall(TextAdd(text, "AddMass(g, in[IN_%d + %d], in[%s], out + %s);\n", z->input, z->slot, in, out));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The nonzeros of one sign from one copy of a field to all of the field `target`. */
static PetscErrorCode WriteProducts(const SparseMap *map, Channels source, int target, bool negated, Text *text)
{
  const PetscBool table = map->count > MAX_STATEMENTS;
  const int       from = source.side, to = 1 - from;
  const char      sign  = negated ? '-' : '+';
  int             count = 0;

  PetscFunctionBegin;
  for (const Nonzero *z = map->nonzeros; z < map->nonzeros + map->count; z++) {
    const Channels a = z->ends[from], b = z->ends[to];

    if (a.operand != source.operand || a.copy != source.copy || b.operand != target || z->negated != negated) continue;
    if (table && !count++) PetscCall(TextAdd(text, "    static const int z%d[][4] = {\n", 2 * target + negated));
    if (table)
      PetscCall(TextAdd(text, "      {%d, %d, IN_%d + %d, %d},\n", b.copy, z->entries[to], z->input, z->slot,
                        z->entries[from]));
    else
      PetscCall(TextAdd(text, "    v%d[%d][%d] %c= in[IN_%d + %d] * u[%d];\n", target, b.copy, z->entries[to], sign,
                        z->input, z->slot, z->entries[from]));
  }
  if (count)
    PetscCall(TextAdd(text,
                      "    };\n    NO_UNROLL for (int k = 0; k < %d; k++) {\n      const int *z = z%d[k];\n"
                      "      v%d[z[0]][z[1]] %c= in[z[2]] * u[z[3]];\n    }\n",
                      count, 2 * target + negated, target, sign));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* u is weight times the physical values and gradients of one copy; it is added to each v that it feeds. */
static PetscErrorCode WriteSource(const SparseMap *map, int from, int field, int copy, Text *text)
{
  const Channels both[2] = {{from, field, copy, PETSC_FALSE}, {from, field, copy, PETSC_TRUE}};
  const int      width   = OperandOf(map->layout, from, field)->basis->width;
  char           physical[32];

  PetscFunctionBegin;
  if (!IsUsed(map, both[0]) && !IsUsed(map, both[1])) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(TextAdd(text, "  if (NEEDS_%s(%d, %d)) {\n    Real u[%d];\n", sideNames[from], field, copy,
                    width * (1 + map->layout->term->region->embed)));
  for (int gradient = 0; gradient < 2; gradient++) {
    if (!IsUsed(map, both[gradient])) continue;
    PetscCall(PetscSNPrintf(physical, sizeof physical, "u + %d", gradient * width));
    PetscCall(TextAdd(text, "    "));
    PetscCall(WriteMap(map->layout, both[gradient], PETSC_FALSE, gradient ? "g->weight * g->invDet" : "g->weight",
                       physical, text));
  }
  for (int k = 0; k < 2 * map->layout->is.numOutputs; k++) PetscCall(WriteProducts(map, both[0], k / 2, k % 2, text));
  PetscCall(TextAdd(text, "  }\n"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode WriteGeneral(const SparseMap *map, int from, Text *text)
{
  const Operand *fields    = map->layout->is.outputs;
  const int      numFields = map->layout->is.numOutputs;
  char           physical[48];

  PetscFunctionBegin;
  for (int f = 0; f < numFields; f++) {
    const int copies = fields[f].components, entries = fields[f].basis->width * (1 + map->layout->term->region->embed);

    PetscCall(TextAdd(text, "  Real v%d[%d][%d];\n  FOR (c, %d) FOR (k, %d) v%d[c][k] = ZERO;\n", f, copies, entries,
                      copies, entries, f));
  }
  for (int f = 0; f < numFields; f++)
    for (int c = 0; c < fields[f].components; c++) PetscCall(WriteSource(map, from, f, c, text));
  for (int f = 0; f < numFields; f++)
    for (int k = 0; k < 2 * fields[f].components; k++) {
      const Channels to = {1 - from, f, k / 2, k % 2};

      if (!IsUsed(map, to)) continue;
      PetscCall(
          PetscSNPrintf(physical, sizeof physical, "v%d[%d] + %d", f, to.copy, to.gradient * fields[f].basis->width));
      PetscCall(TextAdd(text, "  if (NEEDS_%s(%d, %d)) ", sideNames[to.side], f, to.copy));
      PetscCall(WriteMap(map->layout, to, PETSC_TRUE, to.gradient ? "Splat(1)" : "g->det", physical, text));
    }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreatePointwise(const SparseMap *map, const int count[NUM_VARIATIONS], Integrand *is)
{
  double flops = map->isotropic ? 0 : 2.0 * map->count;
  Text   text  = {0};
  char   summary[160];

  PetscFunctionBegin;
  PetscCall(TextAdd(&text, POINTWISE_HEAD));
  for (int from = OUT; from >= IN; from--) {
    PetscCall(TextAdd(&text, from == OUT ? "#if TRANSPOSE\n" : "#else\n"));
    PetscCall((map->isotropic ? WriteIsotropic : WriteGeneral)(map, from, &text));
  }
  PetscCall(TextAdd(&text, "#endif\n}\n"));
  for (int f = 0; f < is->numOutputs; f++)
    flops += 2.0 * is->domain->rule->dim * is->outputs[f].components *
             (OperandChannels(&is->inputs[f]) + OperandChannels(&is->outputs[f]));
  PetscCall(PetscSNPrintf(summary, sizeof summary, "%d entries in %d slots (%d constant, %d by cell, %d by point)%s",
                          map->layout->term->function.numResults, count[0] + count[1] + count[2], count[VARIES_NOT],
                          count[VARIES_BY_CELL], count[VARIES_BY_POINT], map->isotropic ? ", isotropic" : ""));
  PetscCall(PointwiseCreate(text.data, summary, flops, &is->pointwise));
  is->pointwise->uniform = PETSC_TRUE;
  PetscCall(TextDestroy(&text));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode WriteTableFunction(TermLayout *layout)
{
  const PointFunction *function              = &layout->term->function;
  SparseMap            map                   = {layout, .isotropic = PETSC_TRUE};
  Integrand           *is                    = &layout->is;
  int                  count[NUM_VARIATIONS] = {0}, input = is->numOutputs;

  PetscFunctionBegin;
  for (const Slots *part = function->slots; part < function->slots + NUM_PARTS; part++)
    map.isotropic = map.isotropic && (!part->pattern || IsIsotropic(layout, part->pattern));
  PetscCall(ReduceFields(layout));
  PetscCall(GeometryGetFastest(is->geometry, map.isotropic, &is->geometry));
  PetscCall(PetscMalloc1(NUM_PARTS * function->numResults, &map.nonzeros));
  for (const Slots *part = function->slots; part < function->slots + NUM_PARTS; part++) {
    if (part->pattern) ListNonzeros(&map, part->pattern, input);
    for (int v = 0; part->pattern && v < NUM_VARIATIONS; v++)
      count[v] += part->pattern->count[v], input += part->pattern->count[v] > 0;
  }
  for (int k = 0; k < 2 * is->numOutputs; k++) {
    const int side = k % 2, f = k / 2;
    Operand  *field = side == IN ? &is->inputs[f] : &is->outputs[f];

    *field = BasisOperand(field->basis, field->restriction, IsUsed(&map, (Channels){side, f, -1, PETSC_FALSE}),
                          IsUsed(&map, (Channels){side, f, -1, PETSC_TRUE}), NULL);
  }
  PetscCall(CreatePointwise(&map, count, is));
  PetscCall(PetscFree(map.nonzeros));
  PetscFunctionReturn(PETSC_SUCCESS);
}
