/* Geometry, and each evaluation mode as a dense table, straight from their definitions. */
#include "oracle.h"

PetscInt OracleCountDerivatives(CeedGenBasisSpace space, PetscInt dim)
{
  if (space == CEEDGEN_SPACE_H1) return dim;
  return space == CEEDGEN_SPACE_HCURL && dim == 3 ? 3 : 1;
}

static PetscReal Dot(const PetscReal a[3], const PetscReal b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void Cross(const PetscReal a[3], const PetscReal b[3], PetscReal c[3])
{
  for (int i = 0; i < 3; i++) c[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
}

PetscReal OracleOrthonormalize(PetscInt count, PetscReal rows[][3])
{
  PetscReal *v = rows[count], length;

  for (PetscInt k = 0; k < count; k++) {
    const PetscReal along = Dot(rows[k], v);

    for (int e = 0; e < 3; e++) v[e] -= along * rows[k][e];
  }
  length = PetscSqrtReal(Dot(v, v));
  for (int e = 0; e < 3; e++) v[e] /= length;
  return length;
}

/* Row d of the inverse is the part of tangent d that is normal to the other tangents, over its squared length. */
static void Invert(PetscInt dim, PetscInt embed, OracleGeometry *p)
{
  static const PetscReal up[3] = {0, 0, 1};

  for (PetscInt d = 0; d < dim; d++) {
    PetscReal rows[3][3] = {{0}}, length = 1;

    p->determinant = 1;
    for (PetscInt k = 0; k < dim; k++) {
      memcpy(rows[k], p->jacobian[(d + 1 + k) % dim], sizeof rows[k]);
      p->determinant *= length = OracleOrthonormalize(k, rows);
    }
    for (int e = 0; e < 3; e++) p->inverse[d][e] = rows[dim - 1][e] / length;
  }
  if (embed != dim + 1) return;
  Cross(p->jacobian[0], dim == 2 ? p->jacobian[1] : up, p->normal);
  OracleOrthonormalize(0, &p->normal);
}

static size_t Place(const OracleDomain *domain, const OracleBasis *basis, PetscInt direction, PetscInt cell,
                    PetscInt point, PetscInt node)
{
  const size_t side = domain->side ? domain->side[cell] : 0;

  return ((direction * domain->sides + side) * domain->points + point) * basis->nodes + node;
}

void OracleMapCell(const OracleDomain *domain, PetscInt cell, const OracleBasis *basis, const PetscReal coordinates[])
{
  for (PetscInt q = 0; q < domain->points; q++) {
    OracleGeometry *p = &domain->map[cell * domain->points + q];

    memset(p, 0, sizeof *p);
    for (PetscInt node = 0; node < basis->nodes; node++)
      for (PetscInt e = 0; e < domain->embed; e++) {
        const PetscReal x = coordinates[node * domain->embed + e];

        p->x[e] += x * basis->values[Place(domain, basis, 0, cell, q, node)];
        for (PetscInt d = 0; d < domain->dim; d++)
          p->jacobian[d][e] += x * basis->derivatives[Place(domain, basis, d, cell, q, node)];
      }
    Invert(domain->dim, domain->embed, p);
    p->volume = p->determinant * domain->weights[q];
  }
}

static PetscReal GivenEntry(const OracleDomain *domain, CeedGenEvalMode mode, PetscInt point, PetscInt k)
{
  if (mode == CEEDGEN_EVAL_WEIGHT) return domain->weights[point % domain->points];
  if (mode == CEEDGEN_EVAL_VOLUME) return domain->map[point].volume;
  if (mode == CEEDGEN_EVAL_COORDINATES) return domain->map[point].x[k];
  if (mode == CEEDGEN_EVAL_NORMAL) return domain->map[point].normal[k];
  if (mode == CEEDGEN_EVAL_JACOBIAN) return domain->map[point].jacobian[k / domain->embed][k % domain->embed];
  return domain->map[point].inverse[k / domain->embed][k % domain->embed];
}

static PetscErrorCode TabulateGiven(const OracleDomain *domain, CeedGenEvalMode mode, OracleTable *t)
{
  PetscFunctionBeginUser;
  t->size = mode <= CEEDGEN_EVAL_VOLUME ? 1 : domain->embed;
  if (mode == CEEDGEN_EVAL_JACOBIAN || mode == CEEDGEN_EVAL_INVERSE_JACOBIAN) t->size *= domain->dim;
  PetscCall(AllocateForCase(t->cells * t->points * t->size, &t->table));
  for (PetscInt i = 0; i < t->cells * t->points * t->size; i++)
    t->table[i] = GivenEntry(domain, mode, i / t->size, i % t->size);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gradients and H(curl) values are covariant. H(div) values and 3D curls are contravariant, and like divergences and
   2D curls they are densities. */
static void MapShape(const OracleGeometry *p, CeedGenBasisSpace space, PetscBool value, PetscInt dim, PetscReal v[3])
{
  const PetscBool covariant = value ? space == CEEDGEN_SPACE_HCURL : space == CEEDGEN_SPACE_H1;
  const PetscReal r[3]      = {v[0], v[1], v[2]};

  if (value && space == CEEDGEN_SPACE_H1) return;
  if (!covariant && !value && OracleCountDerivatives(space, dim) == 1) {
    v[0] /= p->determinant;
    return;
  }
  for (int e = 0; e < 3; e++) {
    v[e] = 0;
    for (int d = 0; d < 3; d++) v[e] += r[d] * (covariant ? p->inverse[d][e] : p->jacobian[d][e] / p->determinant);
  }
}

/* One node's function, or its derivative, at one point. */
static void Shape(const OracleDomain *domain, OracleField f, PetscBool physical, PetscInt cell, PetscInt point,
                  PetscInt node, PetscReal v[3])
{
  const PetscBool value = f.mode == CEEDGEN_EVAL_VALUE;

  v[0] = point == node, v[1] = v[2] = 0;
  if (!f.basis) return;
  const PetscInt width = f.basis->space == CEEDGEN_SPACE_H1 ? 1 : domain->dim;

  for (PetscInt d = 0; d < (value ? width : OracleCountDerivatives(f.basis->space, domain->dim)); d++)
    v[d] = (value ? f.basis->values : f.basis->derivatives)[Place(domain, f.basis, d, cell, point, node)];
  if (physical) MapShape(&domain->map[cell * domain->points + point], f.basis->space, value, domain->dim, v);
}

/* The divergence or the curl of a function times unit vector c, from its gradient. */
static void Contract(CeedGenEvalMode mode, PetscInt channels, PetscInt c, PetscReal v[3])
{
  const PetscReal gradient[3] = {v[0], v[1], v[2]}, unit[3] = {c == 0, c == 1, c == 2};

  Cross(gradient, unit, v);
  if (channels == 1) v[0] = mode == CEEDGEN_EVAL_CURL ? v[2] : gradient[c];
}

static PetscInt CountChannels(const OracleDomain *domain, OracleField f, PetscBool physical)
{
  const PetscInt directions = physical ? domain->embed : domain->dim;

  if (f.mode == CEEDGEN_EVAL_VALUE) return f.basis->space == CEEDGEN_SPACE_H1 ? 1 : directions;
  if (f.mode == CEEDGEN_EVAL_GRADIENT) return directions;
  return f.mode == CEEDGEN_EVAL_CURL && domain->dim == 3 ? 3 : 1;
}

/* Node n of the cell is sum_k T[n][k] times gathered node n + k - 1. */
static void TabulateCell(const OracleDomain *domain, OracleField f, PetscBool physical, PetscBool output, PetscInt cell,
                         OracleTable *t)
{
  static const PetscReal   identity[3] = {0, 1, 0};
  const OracleRestriction *r           = f.restriction;
  const PetscInt           mixed       = t->nodes / r->nodes;
  PetscReal               *table       = t->table + cell * t->cellStride;

  for (PetscInt i = 0; i < t->nodes; i++)
    for (PetscInt q = 0; q < t->points; q++) {
      const PetscInt   n     = i / mixed;
      const PetscReal *row   = r->transform ? &r->transform[3 * (cell * r->nodes + n)] : identity;
      const PetscReal  scale = physical && output && f.basis ? domain->map[cell * t->points + q].volume : 1;
      PetscReal        v[3];

      Shape(domain, f, physical, cell, q, n, v);
      if (mixed > 1) Contract(f.mode, t->channels, i % mixed, v);
      for (PetscInt k = !n; k < 3 - (n == r->nodes - 1); k++)
        for (PetscInt c = 0; c < t->channels && c < 3; c++)
          table[((i + (k - 1) * mixed) * t->channels + c) * t->points + q] += scale * row[k] * v[c];
    }
}

PetscErrorCode OracleTableCreate(const OracleDomain *domain, OracleField f, PetscBool physical, PetscBool output,
                                 OracleTable *t)
{
  const OracleRestriction *r = f.restriction;
  size_t                   entries;

  PetscFunctionBeginUser;
  *t = (OracleTable){.cells = domain->cells, .points = domain->points};
  if (!r) {
    PetscCall(TabulateGiven(domain, f.mode, t));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (!f.basis) t->points = r->nodes;
  t->index = r->index, t->nodes = r->nodes, t->copies = r->components;
  if (f.basis && f.basis->space == CEEDGEN_SPACE_H1 && f.mode >= CEEDGEN_EVAL_DIVERGENCE)
    t->nodes *= t->copies, t->copies = 1;
  t->channels   = f.basis ? CountChannels(domain, f, physical) : 1;
  t->size       = t->channels * t->copies;
  entries       = (size_t)t->nodes * t->channels * t->points;
  t->cellStride = physical || r->transform || domain->side ? entries : 0;
  PetscCall(AllocateForCase(t->cellStride ? t->cells * entries : entries, &t->table));
  for (PetscInt cell = 0; cell < (t->cellStride ? t->cells : 1); cell++)
    TabulateCell(domain, f, physical, output, cell, t);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static void Multiply(const OracleTable *t, PetscBool transpose, const PetscReal from[], PetscReal to[])
{
  for (PetscInt i = 0; i < t->cells * t->nodes * t->copies; i++) {
    const PetscInt   copy = i % t->copies, node = i / t->copies % t->nodes, cell = i / t->copies / t->nodes;
    const PetscReal *table = t->table + cell * t->cellStride + (size_t)node * t->channels * t->points;

    for (PetscInt c = 0; c < t->channels && t->index[i] >= 0; c++)
      for (PetscInt q = 0; q < t->points; q++) {
        const PetscInt at = (cell * t->points + q) * t->size + c * t->copies + copy;

        if (transpose) to[t->index[i]] += table[c * t->points + q] * from[at];
        else to[at] += table[c * t->points + q] * from[t->index[i]];
      }
  }
}

void OracleEvaluate(const OracleTable *t, const PetscReal whole[], PetscReal atPoints[])
{
  if (t->index) Multiply(t, PETSC_FALSE, whole, atPoints);
  else
    for (PetscInt i = 0; i < t->cells * t->points * t->size; i++) atPoints[i] += t->table[i];
}

void OracleIntegrate(const OracleTable *t, const PetscReal atPoints[], PetscReal whole[])
{
  Multiply(t, PETSC_TRUE, atPoints, whole);
}
