/* Nodes are compared by their values at a random point of the integers modulo a prime of 61 bits. Doubles are
   fractions, and other operations than arithmetic are random functions of their operands. Two polynomials of degree d
   that differ agree there with a chance of d / 2^61. */
#include "graph/analyze.h"
#include "graph/schedule.h"
#include <math.h>
#include <stdlib.h>

/* 2 generates the multiplicative group, so no two powers of 2 agree, as they would modulo 2^61 - 1. */
#define PRIME 2305843009213691579u
#define SEED  0x5851f42d4c957f2du

/* A value is a quotient, which is only worked out where a random function reads it. */
typedef struct {
  uint64_t above, below;
} Residue;

static uint64_t Times(uint64_t a, uint64_t b)
{
  const uint64_t    gap = ((uint64_t)1 << 61) - PRIME, low = ((uint64_t)1 << 61) - 1;
  unsigned __int128 product = (unsigned __int128)a * b;

  product            = (product >> 61) * gap + (product & low);
  const uint64_t sum = (uint64_t)(product >> 61) * gap + ((uint64_t)product & low);

  return sum >= PRIME ? sum - PRIME : sum;
}

static uint64_t Power(uint64_t base, uint64_t exponent)
{
  uint64_t power = 1;

  for (; exponent; exponent /= 2, base = Times(base, base))
    if (exponent % 2) power = Times(power, base);
  return power;
}

static uint64_t Reduce(Residue *x)
{
  if (x->below != 1) *x = (Residue){Times(x->above, Power(x->below, PRIME - 2)), 1};
  return x->above;
}

static Residue RandomResidue(uint64_t kind, uint64_t a, uint64_t b)
{
  return (Residue){MixBits(MixBits(MixBits(MixBits(SEED, kind), a), b), SEED) % PRIME, 1};
}

static Residue Negative(Residue a)
{
  return (Residue){a.above ? PRIME - a.above : 0, a.below};
}

static Residue Product(Residue a, Residue b)
{
  return (Residue){Times(a.above, b.above), Times(a.below, b.below)};
}

static Residue Sum(Residue a, Residue b)
{
  if (a.below == b.below) return (Residue){(a.above + b.above) % PRIME, a.below};
  return (Residue){(Times(a.above, b.below) + Times(b.above, a.below)) % PRIME, Times(a.below, b.below)};
}

/* Bits that are no normal double are integers, which arithmetic does not read. */
static Residue ResidueOfConstant(GraphValue x)
{
  int exponent;

  if (!x.bits) return (Residue){0, 1};
  if (!isnormal(x.real)) return RandomResidue(GRAPH_CONSTANT, x.bits, 0);
  const uint64_t digits = ldexp(frexp(fabs(x.real), &exponent), 53);

  exponent -= 53;
  const Residue size = {Times(digits, Power(exponent < 0 ? (PRIME + 1) / 2 : 2, abs(exponent))), 1};

  return x.real < 0 ? Negative(size) : size;
}

/* A select is c + m (b - c) for a random m, which makes it linear in its arms. */
static Residue ResidueOfOperation(GraphOperation operation, Residue *a, Residue *b, Residue *c)
{
  if (operation == GRAPH_ADD) return Sum(*a, *b);
  if (operation == GRAPH_SUBTRACT) return Sum(*a, Negative(*b));
  if (operation == GRAPH_NEGATE) return Negative(*a);
  if (operation == GRAPH_MULTIPLY) return Product(*a, *b);
  if (operation == GRAPH_MULTIPLY_ADD) return Sum(Product(*a, *b), *c);
  if (operation == GRAPH_DIVIDE && b->above) return Product(*a, (Residue){b->below, b->above});
  if (operation == GRAPH_SELECT) return Sum(*c, Product(RandomResidue(operation, Reduce(a), 0), Sum(*b, Negative(*c))));
  const uint64_t x = Reduce(a), y = Reduce(b);
  const bool     swap = graphOperations[operation].commutes && y < x;

  return RandomResidue(operation, swap ? y : x, swap ? x : y);
}

/* A variable is named by its place and by the depth of its loop, and a loop by all of its parts. */
static void FindResidues(const GraphSchedule *schedule, Residue values[])
{
  const GraphStep *steps = schedule->steps;

  for (int s = 0, depth = 0; s < schedule->count; s++) {
    const GraphOperation operation = steps[s].operation;
    const uint64_t       payload   = schedule->graph->nodes.at[steps[s].node].payload;
    const int           *x         = steps[s].operands;

    if (operation >= GRAPH_SELECT)
      values[s] = ResidueOfOperation(operation, &values[x[0]], &values[x[1]], &values[x[2]]);
    else if (operation == GRAPH_CONSTANT) values[s] = ResidueOfConstant((GraphValue){.bits = payload});
    else if (operation == GRAPH_LOOP_RESULT) values[s] = values[x[0]];
    else if (operation != GRAPH_LOOP) values[s] = RandomResidue(operation, payload, Reduce(&values[x[0]]));
    else if (IsLoopStart(steps, s)) {
      depth++;
      for (int k = 0; k < x[2]; k++) values[++s] = RandomResidue(GRAPH_LOOP, depth, k);
    } else {
      const int start = x[1], last = start + steps[start].operands[2];
      uint64_t  hash = MixBits(Reduce(&values[x[0]]), Reduce(&values[steps[start].operands[0]]));

      for (int v = start + 1; v <= last; v++)
        for (int k = 0; k < 2; k++) hash = MixBits(hash, Reduce(&values[steps[v].operands[k]]));
      for (int v = start + 1; v <= last; v++) values[v] = RandomResidue(GRAPH_LOOP_RESULT, hash, v - start);
      depth--;
    }
  }
}

/* All with one inversion: that of the product of the denominators. */
static void ReduceAll(int count, Residue x[], uint64_t products[])
{
  uint64_t product = 1;

  for (int j = 0; j < count; j++) products[j] = product, product = Times(product, x[j].below);
  uint64_t inverse = product == 1 ? 1 : Power(product, PRIME - 2);

  for (int j = count - 1; j >= 0; j--) {
    x[j].above = Times(x[j].above, Times(inverse, products[j]));
    inverse    = Times(inverse, x[j].below);
  }
}

void GraphMergeEqual(Graph *graph, int count, GraphNode nodes[])
{
  GraphSchedule schedule;
  const size_t  size = 2 * (size_t)count + 1;

  if (!ScheduleNodes(graph, count, nodes, false, &schedule)) return;
  Residue  *values = GraphGetRoom(graph, ROOM_VALUES, schedule.count + count, sizeof *values);
  uint64_t *firsts = values ? GraphAllocate(graph, size + count, sizeof *firsts) : NULL; /* hashed; numbers plus 1 */

  if (!firsts) return;
  Residue *results = values + schedule.count;

  FindResidues(&schedule, values);
  for (int j = 0; j < count; j++) results[j] = values[SchedulePlace(&schedule, nodes[j])];
  ReduceAll(count, results, firsts + size);
  for (int j = 0; j < count; j++) {
    size_t place = results[j].above % size;

    while (firsts[place] && results[firsts[place] - 1].above != results[j].above) place = (place + 1) % size;
    if (!firsts[place]) firsts[place] = j + 1;
    nodes[j] = results[j].above ? nodes[firsts[place] - 1] : 0;
  }
  free(firsts);
}
