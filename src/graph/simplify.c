/* Operations on nodes, simplified as they are made. Where operands commute, a constant is the second. */
#include "graph/nodes.h"
#include <math.h>

/* Rules call one another up to this depth. */
enum { MAX_DEPTH = 12, NO_RULE = -1 };

/* The graph is `g` throughout. Making a node may move the others, so these are not kept in pointers. */
#define AT(x)               g->nodes.at[x]
#define IS(x, kind)         (AT(x).operation == GRAPH_##kind)
#define FIRST(x)            AT(x).operands[0]
#define SECOND(x)           AT(x).operands[1]
#define THIRD(x)            AT(x).operands[2]
#define BITS(x)             AT(x).payload
#define POSSIBLE(x)         (~AT(x).zeros)
#define HAS_BITS(x, k)      (IS(x, CONSTANT) && BITS(x) == (k))
#define HAS_VALUE(x, v)     (IS(x, CONSTANT) && (GraphValue){.bits = BITS(x)}.real == (v))
#define WITH_BITS(x, kind)  (IS(x, kind) && IS(SECOND(x), CONSTANT))
#define IS_NOT(x)           (IS(x, XOR) && HAS_BITS(SECOND(x), ALL_ONES))
#define UNARY(kind, a)      GraphUnary(g, GRAPH_##kind, a)
#define BINARY(kind, a, b)  GraphBinary(g, GRAPH_##kind, a, b)
#define BY_BITS(kind, a, k) GraphBinary(g, GRAPH_##kind, a, GraphConstant(g, k))
#define SELECT(a, b, c)     GraphTernary(g, GRAPH_SELECT, a, b, c)

static GraphNode Not(Graph *g, GraphNode a)
{
  return IS_NOT(a) ? FIRST(a) : GraphIntern(g, GRAPH_XOR, a, GraphConstant(g, ALL_ONES), 0, 0);
}

/* Whether x is a select, or a mask, which selects all ones or 0. */
static bool Split(Graph *g, GraphNode x, GraphNode parts[3])
{
  if (IS(x, CONSTANT) || !(IS(x, SELECT) || AT(x).isMask)) return false;
  const GraphNode ones = AT(x).isMask ? GraphConstant(g, ALL_ONES) : 0;

  for (int k = 0; k < 3; k++) parts[k] = AT(x).operands[k];
  if (IS_NOT(x)) parts[1] = 0, parts[2] = ones;
  else if (AT(x).isMask) parts[0] = x, parts[1] = ones, parts[2] = 0;
  return true;
}

/* Its condition becomes a mask that is no complement. */
static GraphNode SimplifySelect(Graph *g, GraphNode a, GraphNode b, GraphNode c)
{
  if (!AT(a).isMask) return SELECT(BINARY(INTEGER_EQUAL, a, 0), c, b);
  if (IS_NOT(a)) return SELECT(FIRST(a), c, b);
  if (IS(b, SELECT) && FIRST(b) == a) return SELECT(a, SECOND(b), c);
  if (IS(c, SELECT) && FIRST(c) == a) return SELECT(a, b, THIRD(c));
  if (HAS_BITS(b, ALL_ONES) && !c) return a;
  if (HAS_BITS(c, ALL_ONES) && !b) return Not(g, a);
  if (AT(b).isMask && AT(c).isMask) return BINARY(OR, BINARY(AND, a, b), BINARY(AND, Not(g, a), c));
  return NO_RULE;
}

static bool IsPowerOfTwo(const Graph *g, GraphNode x)
{
  const double size = fabs((GraphValue){.bits = BITS(x)}.real);

  return IS(x, CONSTANT) && !(BITS(x) << 12) && size > 0x1p-1000 && size < 0x1p1000;
}

static GraphNode SimplifyArithmetic(Graph *g, GraphOperation operation, GraphNode a, GraphNode b, GraphNode c)
{
  switch (operation) {
  case GRAPH_ADD:
    if (HAS_VALUE(b, 0)) return a;
    if (IS(b, NEGATE)) return BINARY(SUBTRACT, a, FIRST(b));
    return IS(a, NEGATE) ? BINARY(SUBTRACT, b, FIRST(a)) : NO_RULE;
  case GRAPH_SUBTRACT:
    if (HAS_VALUE(b, 0)) return a;
    if (HAS_VALUE(a, 0)) return UNARY(NEGATE, b);
    return IS(b, NEGATE) ? BINARY(ADD, a, FIRST(b)) : NO_RULE;
  case GRAPH_MULTIPLY:
  case GRAPH_DIVIDE:
    if (operation == GRAPH_MULTIPLY && HAS_VALUE(b, 0)) return 0;
    if (HAS_VALUE(b, 1)) return a;
    if (HAS_VALUE(b, -1)) return UNARY(NEGATE, a);
    if (IS(a, NEGATE)) return UNARY(NEGATE, GraphBinary(g, operation, FIRST(a), b));
    if (IS(b, NEGATE)) return UNARY(NEGATE, GraphBinary(g, operation, a, FIRST(b)));
    if (operation == GRAPH_MULTIPLY || !IsPowerOfTwo(g, b)) return NO_RULE;
    return BINARY(MULTIPLY, a, BINARY(DIVIDE, GraphNumber(g, 1), b));
  case GRAPH_MULTIPLY_ADD:
    if (!HAS_VALUE(b, 0) && !HAS_VALUE(b, 1) && !HAS_VALUE(b, -1) && !HAS_VALUE(c, 0)) return NO_RULE;
    return BINARY(ADD, BINARY(MULTIPLY, a, b), c);
  case GRAPH_NEGATE:
    return IS(a, NEGATE) ? FIRST(a) : NO_RULE;
  case GRAPH_LESS:
    return a == b ? 0 : NO_RULE;
  case GRAPH_UNORDERED:
    if (!IS(b, CONSTANT)) return NO_RULE;
    return isnan((GraphValue){.bits = BITS(b)}.real) ? GraphConstant(g, ALL_ONES) : BINARY(UNORDERED, a, a);
  default:
    return NO_RULE;
  }
}

static GraphNode SimplifyFunction(Graph *g, GraphOperation operation, GraphNode a, GraphNode b)
{
  const bool setsSign = IS(a, NEGATE) || IS(a, copysign) || IS(a, fabs);

  switch (operation) {
  case GRAPH_fabs:
    if (!(POSSIBLE(a) & SIGN_BIT)) return a;
    if (WITH_BITS(a, AND)) return BY_BITS(AND, FIRST(a), BITS(SECOND(a)) & ~SIGN_BIT);
    return setsSign ? UNARY(fabs, FIRST(a)) : NO_RULE;
  case GRAPH_copysign:
    if (!(POSSIBLE(b) & SIGN_BIT)) return UNARY(fabs, a);
    if (IS(b, CONSTANT)) return UNARY(NEGATE, UNARY(fabs, a));
    return a == b ? a : setsSign ? BINARY(copysign, FIRST(a), b) : NO_RULE;
  case GRAPH_pow:
    if (HAS_VALUE(b, 0)) return GraphNumber(g, 1);
    if (HAS_VALUE(b, -1)) return BINARY(DIVIDE, GraphNumber(g, 1), a);
    return HAS_VALUE(b, 1) ? a : HAS_VALUE(b, 2) ? BINARY(MULTIPLY, a, a) : NO_RULE;
  default:
    return NO_RULE;
  }
}

/* Operations on a float's bits become operations on its value, which have derivatives. */
static GraphNode SimplifyWidening(Graph *g, GraphNode a)
{
  const uint64_t  sign = 0x80000000;
  const GraphNode low  = BY_BITS(AND, a, LOW_HALF),
                  bare = WITH_BITS(low, AND) && BITS(SECOND(low)) == LOW_HALF ? FIRST(low) : low;
  const GraphNode x = FIRST(a), y = SECOND(a), z = THIRD(a);
  const uint32_t  k = IS(y, CONSTANT) ? BITS(y) : 0;

  if (bare != a) return UNARY(FLOAT_TO_DOUBLE, bare);
  if (IS(a, SELECT)) return SELECT(x, UNARY(FLOAT_TO_DOUBLE, y), UNARY(FLOAT_TO_DOUBLE, z));
  if (IS(a, XOR) && k == sign) return UNARY(NEGATE, UNARY(FLOAT_TO_DOUBLE, x));
  if (IS(a, AND) && k == sign - 1) return UNARY(fabs, UNARY(FLOAT_TO_DOUBLE, x));
  for (int side = 0; side < 2 && (IS(a, OR) || IS(a, XOR)); side++) {
    const GraphNode size = side ? y : x, flag = side ? x : y;

    if ((POSSIBLE(flag) & LOW_HALF) != sign) continue;
    const GraphNode value = UNARY(FLOAT_TO_DOUBLE, size);

    return SELECT(BY_BITS(AND, flag, sign), UNARY(NEGATE, IS(a, OR) ? UNARY(fabs, value) : value), value);
  }
  return NO_RULE;
}

static GraphNode SimplifyConversion(Graph *g, GraphOperation operation, GraphNode a)
{
  const GraphNode x = FIRST(a);

  if (operation == GRAPH_FLOAT_TO_DOUBLE) return SimplifyWidening(g, a);
  if (operation == GRAPH_DOUBLE_TO_FLOAT && IS(a, FLOAT_TO_DOUBLE) && IS(x, DOUBLE_TO_FLOAT)) return x;
  if (operation != GRAPH_DOUBLE_TO_INTEGER || !IS(a, INTEGER_TO_DOUBLE)) return NO_RULE;
  return !(POSSIBLE(x) >> 53) || (WITH_BITS(x, SIGNED_SHIFT_RIGHT) && (BITS(SECOND(x)) & 63) > 10) ? x : NO_RULE;
}

static GraphNode SimplifyAndBits(Graph *g, GraphNode a, uint64_t k)
{
  const GraphNode x = FIRST(a), y = SECOND(a);

  if (!(POSSIBLE(a) & ~k)) return a;
  if (k == ~SIGN_BIT) return UNARY(fabs, a);
  if (WITH_BITS(a, AND)) return BY_BITS(AND, x, k & BITS(y));
  if (IS(a, fabs)) return BY_BITS(AND, x, k & ~SIGN_BIT);
  if (IS(a, NEGATE) && !(k & SIGN_BIT)) return BY_BITS(AND, x, k);
  if ((IS(a, OR) || IS(a, XOR)) && !(POSSIBLE(x) & k)) return BY_BITS(AND, y, k);
  if ((IS(a, OR) || IS(a, XOR)) && !(POSSIBLE(y) & k)) return BY_BITS(AND, x, k);
  if (WITH_BITS(a, SIGNED_SHIFT_RIGHT) && !(k & ~(ALL_ONES >> (BITS(y) & 63))))
    return BY_BITS(AND, BINARY(UNSIGNED_SHIFT_RIGHT, x, y), k);
  return NO_RULE;
}

/* x = whole & *kept */
static GraphNode FindWhole(const Graph *g, GraphNode x, uint64_t *kept)
{
  *kept = WITH_BITS(x, AND) ? BITS(SECOND(x)) : IS(x, fabs) ? ~SIGN_BIT : ALL_ONES;
  return *kept == ALL_ONES ? x : FIRST(x);
}

/* The rules of and, or and xor that are tried for both orders of the operands. */
static GraphNode SimplifyBitwisePair(Graph *g, GraphOperation operation, GraphNode a, GraphNode b)
{
  GraphNode parts[3];

  if (IS_NOT(a) && FIRST(a) == b) return operation == GRAPH_AND ? 0 : GraphConstant(g, ALL_ONES);
  if (AT(a).operation == operation && (FIRST(a) == b || SECOND(a) == b))
    return operation != GRAPH_XOR ? a : FIRST(a) == b ? SECOND(a) : FIRST(a);
  if (operation != GRAPH_XOR && AT(a).operation == (operation == GRAPH_OR ? GRAPH_AND : GRAPH_OR) &&
      (FIRST(a) == b || SECOND(a) == b))
    return b;
  if (AT(a).isMask && AT(b).isMask) return NO_RULE;
  /* Fields that lie side by side stay apart: a word of n conditions would become 2^n constants. */
  const bool fields = operation != GRAPH_AND && !(POSSIBLE(a) & POSSIBLE(b)) && POSSIBLE(a) != SIGN_BIT;

  if (!fields && Split(g, a, parts) && (AT(a).choices == 2 || !parts[1] || !parts[2] || IS(b, CONSTANT)))
    return SELECT(parts[0], GraphBinary(g, operation, parts[1], b), GraphBinary(g, operation, parts[2], b));
  if (operation == GRAPH_OR && !(POSSIBLE(b) & SIGN_BIT) && (IS(a, NEGATE) || IS(a, copysign))) {
    const GraphNode joined = BINARY(OR, FIRST(a), b);

    return GraphBinary(g, AT(a).operation, joined, SECOND(a));
  }
  /* The high half of -x, say, and the low half of x. */
  if (operation == GRAPH_OR && WITH_BITS(a, AND) && WITH_BITS(b, AND) && !(POSSIBLE(b) & SIGN_BIT) &&
      (IS(FIRST(a), NEGATE) || IS(FIRST(a), copysign))) {
    const GraphNode whole = FIRST(a), low = SECOND(b);
    const uint64_t  kept = BITS(SECOND(a)) | BITS(low);

    if (BINARY(AND, FIRST(whole), low) == b) return BY_BITS(AND, whole, kept);
  }
  if (operation == GRAPH_AND || POSSIBLE(b) != SIGN_BIT) return NO_RULE;
  const GraphNode sign = WITH_BITS(b, AND) && BITS(SECOND(b)) == SIGN_BIT ? FIRST(b) : b;

  if (!(POSSIBLE(a) & SIGN_BIT)) return BINARY(copysign, a, sign);
  return SELECT(BINARY(SIGNED_LESS, sign, 0), UNARY(NEGATE, operation == GRAPH_OR ? UNARY(fabs, a) : a), a);
}

static GraphNode SimplifyBitwise(Graph *g, GraphOperation operation, GraphNode a, GraphNode b)
{
  uint64_t  j, k;
  GraphNode node;

  if (a == b) return operation == GRAPH_XOR ? 0 : a;
  if (operation == GRAPH_AND && !(POSSIBLE(a) & POSSIBLE(b))) return 0;
  if (!b) return a;
  if (operation == GRAPH_OR && IS(b, CONSTANT) && !(POSSIBLE(a) & ~BITS(b))) return b;
  if (operation == GRAPH_AND && IS(b, CONSTANT) && (node = SimplifyAndBits(g, a, BITS(b))) != NO_RULE) return node;
  if (IS(b, CONSTANT) && AT(a).operation == operation && IS(SECOND(a), CONSTANT)) {
    node = GraphBinary(g, operation, SECOND(a), b);
    return GraphBinary(g, operation, FIRST(a), node);
  }
  if (operation == GRAPH_OR && FindWhole(g, a, &j) == (node = FindWhole(g, b, &k))) return BY_BITS(AND, node, j | k);
  node = SimplifyBitwisePair(g, operation, a, b);
  return node != NO_RULE ? node : SimplifyBitwisePair(g, operation, b, a);
}

/* Masks move outside shifts, where the parts of a value that was split find one another again. */
static GraphNode SimplifyShift(Graph *g, GraphOperation operation, GraphNode a, GraphNode b)
{
  const int       n     = BITS(b) & 63;
  const bool      left  = operation == GRAPH_SHIFT_LEFT;
  const uint64_t  stays = left ? ALL_ONES >> n : ALL_ONES << n;
  const GraphNode x = FIRST(a), y = SECOND(a);
  const int       m = IS(y, CONSTANT) ? BITS(y) & 63 : 0;

  if (!n) return a;
  if (!(POSSIBLE(a) & stays)) return 0;
  if (operation == GRAPH_SIGNED_SHIFT_RIGHT) {
    if (!(POSSIBLE(a) & SIGN_BIT)) return BINARY(UNSIGNED_SHIFT_RIGHT, a, b);
    return n == 63 ? BINARY(SIGNED_LESS, a, 0) : NO_RULE;
  }
  if (m && AT(a).operation == operation && m + n < 64) return GraphBinary(g, operation, x, GraphConstant(g, m + n));
  if (m == n && (left ? IS(a, UNSIGNED_SHIFT_RIGHT) || IS(a, SIGNED_SHIFT_RIGHT) : IS(a, SHIFT_LEFT)))
    return BY_BITS(AND, x, left ? ALL_ONES << n : ALL_ONES >> n);
  if (!(IS(a, AND) || IS(a, OR) || IS(a, XOR))) return NO_RULE;
  if (!IS(y, CONSTANT) && (POSSIBLE(x) & stays) && (POSSIBLE(y) & stays)) return NO_RULE;
  const GraphNode first = GraphBinary(g, operation, x, b), second = GraphBinary(g, operation, y, b);

  return GraphBinary(g, AT(a).operation, first, second);
}

static GraphNode SimplifyInteger(Graph *g, GraphOperation operation, GraphNode a, GraphNode b)
{
  switch (operation) {
  case GRAPH_INTEGER_ADD:
    if (!(POSSIBLE(a) & POSSIBLE(b))) return BINARY(OR, a, b);
    if (HAS_BITS(b, SIGN_BIT)) return UNARY(NEGATE, a);
    if (!IS(b, CONSTANT) || !WITH_BITS(a, INTEGER_ADD)) return NO_RULE;
    b = BINARY(INTEGER_ADD, SECOND(a), b);
    return BINARY(INTEGER_ADD, FIRST(a), b);
  case GRAPH_INTEGER_SUBTRACT:
    return a == b ? 0 : IS(b, CONSTANT) ? BY_BITS(INTEGER_ADD, a, -BITS(b)) : NO_RULE;
  case GRAPH_INTEGER_MULTIPLY:
    return !b ? 0 : HAS_BITS(b, 1) ? a : NO_RULE;
  case GRAPH_AND:
  case GRAPH_OR:
  case GRAPH_XOR:
    return SimplifyBitwise(g, operation, a, b);
  case GRAPH_SHIFT_LEFT:
  case GRAPH_SIGNED_SHIFT_RIGHT:
  case GRAPH_UNSIGNED_SHIFT_RIGHT:
    return IS(b, CONSTANT) ? SimplifyShift(g, operation, a, b) : NO_RULE;
  case GRAPH_INTEGER_EQUAL:
    if (a == b) return GraphConstant(g, ALL_ONES);
    return IS(b, CONSTANT) && (BITS(b) & AT(a).zeros) ? 0 : NO_RULE;
  case GRAPH_SIGNED_LESS:
    return a == b || (!b && !(POSSIBLE(a) & SIGN_BIT)) ? 0 : NO_RULE;
  case GRAPH_UNSIGNED_LESS:
    if (IS(b, CONSTANT) && POSSIBLE(a) < BITS(b)) return GraphConstant(g, ALL_ONES);
    return a == b || !b ? 0 : NO_RULE;
  default:
    return NO_RULE;
  }
}

/* An operation moves into the arms of a select among constants, and into those of two selects of integers on one
   condition. */
static GraphNode Distribute(Graph *g, GraphOperation operation, GraphNode a, GraphNode b)
{
  const bool bitwise = operation == GRAPH_AND || operation == GRAPH_OR || operation == GRAPH_XOR;
  const bool few     = AT(a).choices && AT(b).choices;
  GraphNode  x[3] = {0, a, a}, y[3] = {0, b, b};

  if ((!few && !bitwise) || (bitwise && AT(a).isMask && AT(b).isMask)) return NO_RULE;
  const bool first = Split(g, a, x), second = Split(g, b, y);

  if (first && second ? x[0] != y[0] && !(few && AT(a).choices * AT(b).choices <= 8) : !few) return NO_RULE;
  if (first && second && x[0] != y[0]) y[1] = y[2] = b;
  const GraphNode taken = GraphBinary(g, operation, x[1], y[1]), other = GraphBinary(g, operation, x[2], y[2]);

  return SELECT(first ? x[0] : y[0], taken, other);
}

static GraphNode ApplyRules(Graph *g, GraphOperation operation, GraphNode a, GraphNode b, GraphNode c)
{
  if (operation == GRAPH_SELECT) return SimplifySelect(g, a, b, c);
  const GraphNode node = operation == GRAPH_MULTIPLY_ADD ? NO_RULE : Distribute(g, operation, a, b);

  if (node != NO_RULE) return node;
  if (operation <= GRAPH_UNORDERED) return SimplifyArithmetic(g, operation, a, b, c);
  if (operation < GRAPH_FLOAT_TO_DOUBLE) return SimplifyFunction(g, operation, a, b);
  if (operation < GRAPH_INTEGER_ADD) return SimplifyConversion(g, operation, a);
  return SimplifyInteger(g, operation, a, b);
}

GraphNode GraphTernary(Graph *g, GraphOperation operation, GraphNode a, GraphNode b, GraphNode c)
{
  const bool swap = graphOperations[operation].commutes && IS(a, CONSTANT);
  GraphNode  node = NO_RULE;

  if (operation == GRAPH_SELECT && (IS(a, CONSTANT) || b == c)) return a ? b : c;
  if (IS(a, CONSTANT) && IS(b, CONSTANT) && IS(c, CONSTANT)) {
    const GraphValue x[3] = {{.bits = BITS(a)}, {.bits = BITS(b)}, {.bits = BITS(c)}};

    return GraphConstant(g, ComputeOperation(operation, x).bits);
  }
  if (g->depth++ < MAX_DEPTH) node = ApplyRules(g, operation, swap ? b : a, swap ? a : b, c);
  g->depth--;
  return node != NO_RULE ? node : GraphIntern(g, operation, a, b, c, 0);
}

GraphNode GraphBinary(Graph *graph, GraphOperation operation, GraphNode a, GraphNode b)
{
  return GraphTernary(graph, operation, a, b, 0);
}

GraphNode GraphUnary(Graph *graph, GraphOperation operation, GraphNode a)
{
  return GraphTernary(graph, operation, a, 0, 0);
}
