#include "translate/library.h"
#include "translate/access.h"
#include "translate/architecture.h"
#include "translate/memory.h"
#include "translate/symbols.h"
#include "translate/values.h"
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_COPY = 1 << 20 };

static Value GetInteger(Machine *m, int k)
{
  return REGISTER(m, m->architecture->convention.integerArguments[k]);
}

static void SetInteger(Machine *m, Value value)
{
  REGISTER(m, m->architecture->convention.integerResult) = value;
}

/* As a double. */
static Value GetReal(Machine *m, const LibraryFunction *f, int k, int lane)
{
  const Value bits = REGISTER(m, m->architecture->convention.realArguments[k] + lane * f->size / 8);

  return ValueToDouble(m, ValueExtract(m, bits, lane * f->size % 8, f->size), f->size);
}

static void SetReal(Machine *m, const LibraryFunction *f, int k, int lane, Value number)
{
  Value *bits = &REGISTER(m, m->architecture->convention.realArguments[k] + lane * f->size / 8);

  *bits =
      ValueInsert(m, f->lanes > 1 ? *bits : m->never, lane * f->size % 8, f->size, ValueFromDouble(m, number, f->size));
}

static void StoreReal(Machine *m, const LibraryFunction *f, int k, Value number)
{
  AccessStore(m, GetInteger(m, k), f->size, ValueFromDouble(m, number, f->size));
}

static Value Offset(Machine *m, Value address, uint64_t bytes)
{
  return ValueWith(m, GRAPH_INTEGER_ADD, address, bytes);
}

static void RunOfOne(Machine *m, const LibraryFunction *f)
{
  for (int lane = 0; lane < f->lanes; lane++)
    SetReal(m, f, 0, lane, ValueUnary(m, f->operation, GetReal(m, f, 0, lane)));
}

static void RunOfTwo(Machine *m, const LibraryFunction *f)
{
  for (int lane = 0; lane < f->lanes; lane++) {
    const Value x = GetReal(m, f, 0, lane);

    SetReal(
        m, f, 0, lane,
        ValueBinary(m, f->operation, x,
                    f->operation == GRAPH_ldexp ? ValueSignExtend(m, GetInteger(m, 0), 4) : GetReal(m, f, 1, lane)));
  }
}

static void RunMultiplyAdd(Machine *m, const LibraryFunction *f)
{
  SetReal(m, f, 0, 0,
          ValueReal(m, GRAPH_MULTIPLY_ADD, 8, GetReal(m, f, 0, 0), GetReal(m, f, 1, 0), GetReal(m, f, 2, 0)));
}

static void RunPositiveDifference(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), y = GetReal(m, f, 1, 0);

  SetReal(m, f, 0, 0,
          ValueSelect(m, ValueBinary(m, GRAPH_LESS_EQUAL, x, y), m->never, ValueBinary(m, GRAPH_SUBTRACT, x, y)));
}

static void RunSineCosine(Machine *m, const LibraryFunction *f)
{
  StoreReal(m, f, 0, ValueUnary(m, GRAPH_sin, GetReal(m, f, 0, 0)));
  StoreReal(m, f, 1, ValueUnary(m, GRAPH_cos, GetReal(m, f, 0, 0)));
}

static void RunToInteger(Machine *m, const LibraryFunction *f)
{
  SetInteger(m, ValueUnary(m, GRAPH_DOUBLE_TO_INTEGER, ValueUnary(m, f->operation, GetReal(m, f, 0, 0))));
}

static Value IsFinite(Machine *m, Value x)
{
  return ValueBinary(m, GRAPH_LESS, ValueUnary(m, GRAPH_fabs, x), ValueOfNumber(m, INFINITY));
}

static void RunFraction(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), whole = ValueUnary(m, GRAPH_trunc, x);
  const Value rest =
      ValueSelect(m, ValueBinary(m, GRAPH_EQUAL, x, whole), m->never, ValueBinary(m, GRAPH_SUBTRACT, x, whole));

  StoreReal(m, f, 0, whole);
  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_copysign, rest, x));
}

/* A number below the normal ones is scaled first. */
static void RunExponent(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), size = ValueUnary(m, GRAPH_fabs, x);
  const Value tiny   = ValueBinary(m, GRAPH_LESS, size, ValueOfNumber(m, 0x1p-1022));
  const Value scaled = ValueSelect(m, tiny, ValueBinary(m, GRAPH_MULTIPLY, size, ValueOfNumber(m, 0x1p64)), size);
  const Value bias   = ValueSelect(m, tiny, ValueOfBits(m, 1022 + 64), ValueOfBits(m, 1022));
  const Value usual  = ValueAnd(m, IsFinite(m, x), ValueBinary(m, GRAPH_LESS, m->never, size));
  const Value power  = ValueSelect(
       m, usual, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, ValueWith(m, GRAPH_UNSIGNED_SHIFT_RIGHT, scaled, 52), bias),
       m->never);

  AccessStore(m, GetInteger(m, 0), 4, power);
  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_ldexp, x, ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, power)));
}

static void RunIsNan(Machine *m, const LibraryFunction *f)
{
  SetInteger(m, ValueWith(m, GRAPH_AND, ValueBinary(m, GRAPH_UNORDERED, GetReal(m, f, 0, 0), m->never), 1));
}

static void RunIsFinite(Machine *m, const LibraryFunction *f)
{
  SetInteger(m, ValueWith(m, GRAPH_AND, IsFinite(m, GetReal(m, f, 0, 0)), 1));
}

static void RunIsInfinite(Machine *m, const LibraryFunction *f)
{
  const Value x = GetReal(m, f, 0, 0), negative = ValueBinary(m, GRAPH_EQUAL, x, ValueOfNumber(m, -INFINITY));

  SetInteger(m,
             ValueSelect(m, ValueBinary(m, GRAPH_EQUAL, x, ValueOfNumber(m, INFINITY)), ValueOfBits(m, 1), negative));
}

static void RunClassify(Machine *m, const LibraryFunction *f)
{
  const double ends[]  = {INFINITY, f->size == 8 ? DBL_MIN : FLT_MIN, DBL_TRUE_MIN};
  const int    kinds[] = {FP_NORMAL, FP_SUBNORMAL, FP_ZERO};
  const Value  size    = ValueUnary(m, GRAPH_fabs, GetReal(m, f, 0, 0));
  Value        kind =
      ValueSelect(m, ValueBinary(m, GRAPH_UNORDERED, size, size), ValueOfBits(m, FP_NAN), ValueOfBits(m, FP_INFINITE));

  for (int k = 0; k < 3; k++)
    kind = ValueSelect(m, ValueBinary(m, GRAPH_LESS, size, ValueOfNumber(m, ends[k])), ValueOfBits(m, kinds[k]), kind);
  SetInteger(m, kind);
}

static void RunComplexExponential(Machine *m, const LibraryFunction *f)
{
  const Value size = ValueUnary(m, GRAPH_exp, GetReal(m, f, 0, 0)), angle = GetReal(m, f, 1, 0);

  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_MULTIPLY, size, ValueUnary(m, GRAPH_cos, angle)));
  SetReal(m, f, 1, 0, ValueBinary(m, GRAPH_MULTIPLY, size, ValueUnary(m, GRAPH_sin, angle)));
}

static void RunArgument(Machine *m, const LibraryFunction *f)
{
  SetReal(m, f, 0, 0, ValueBinary(m, GRAPH_atan2, GetReal(m, f, 1, 0), GetReal(m, f, 0, 0)));
}

static void RunAbsolute(Machine *m, const LibraryFunction *f)
{
  const Value n = ValueSignExtend(m, GetInteger(m, 0), f->size);

  SetInteger(
      m, ValueSelect(m, ValueWith(m, GRAPH_SIGNED_LESS, n, 0), ValueBinary(m, GRAPH_INTEGER_SUBTRACT, m->never, n), n));
}

static uint64_t GetLength(Machine *m, Value length)
{
  uint64_t bytes;

  if (AccessRequireKnown(m, length, &bytes) && bytes > MAX_COPY) MachineStop(m, "it copies too much memory");
  if (m->stopped) return 0;
  MachineCount(m, bytes / 4);
  return bytes;
}

static int SizeOfPiece(uint64_t rest)
{
  return rest >= 8 ? 8 : rest >= 4 ? 4 : 1;
}

static void Fill(Machine *m, Value address, Value byte, uint64_t bytes)
{
  const Value word = ValueWith(m, GRAPH_INTEGER_MULTIPLY, ValueTruncate(m, byte, 1), UINT64_MAX / 255);

  for (uint64_t done = 0; done < bytes && !m->stopped; done += SizeOfPiece(bytes - done))
    AccessStore(m, Offset(m, address, done), SizeOfPiece(bytes - done), word);
  SetInteger(m, address);
}

static void RunFill(Machine *m, const LibraryFunction *f)
{
  (void)f;
  Fill(m, GetInteger(m, 0), GetInteger(m, 1), GetLength(m, GetInteger(m, 2)));
}

/* All is read before any is written. */
static void RunCopy(Machine *m, const LibraryFunction *f)
{
  const uint64_t bytes  = GetLength(m, GetInteger(m, 2));
  Value         *pieces = MachineAllocate(m, (bytes / 8 + 5) * sizeof *pieces);

  (void)f;
  for (int writes = 0; writes < 2; writes++)
    for (uint64_t done = 0, p = 0; done < bytes && !m->stopped; done += SizeOfPiece(bytes - done), p++) {
      const Value address = Offset(m, GetInteger(m, !writes), done);

      if (writes) AccessStore(m, address, SizeOfPiece(bytes - done), pieces[p]);
      else pieces[p] = AccessLoad(m, address, SizeOfPiece(bytes - done));
    }
  SetInteger(m, GetInteger(m, 0));
}

/* A model may be chosen by its name. The letters become guards. */
static void RunCompareStrings(Machine *m, const LibraryFunction *f)
{
  uint64_t letters[2] = {1, 1};

  (void)f;
  for (uint64_t k = 0; letters[0] && letters[0] == letters[1] && !m->stopped; k++)
    for (int s = 0; s < 2; s++) AccessRequireKnown(m, AccessLoad(m, Offset(m, GetInteger(m, s), k), 1), &letters[s]);
  SetInteger(m, ValueOfBits(m, letters[0] - letters[1]));
}

static void RunAllocate(Machine *m, const LibraryFunction *f)
{
  (void)f;
  SetInteger(m, ValueOfBits(m, MemoryAllocate(m)));
}

static void RunAllocateZeros(Machine *m, const LibraryFunction *f)
{
  const uint64_t bytes = GetLength(m, ValueBinary(m, GRAPH_INTEGER_MULTIPLY, GetInteger(m, 0), GetInteger(m, 1)));

  (void)f;
  Fill(m, ValueOfBits(m, MemoryAllocate(m)), m->never, bytes);
}

static void RunRelease(Machine *m, const LibraryFunction *f)
{
  uint64_t address;

  (void)f;
  if (AccessRequireKnown(m, GetInteger(m, 0), &address)) MemoryRelease(m, address);
}

/* A block has room to grow. */
static void RunReallocate(Machine *m, const LibraryFunction *f)
{
  uint64_t address;

  if (!AccessRequireKnown(m, GetInteger(m, 0), &address)) return;
  if (!address) RunAllocate(m, f);
  else if (MemoryIsOwn(address)) SetInteger(m, ValueOfBits(m, address));
  else MachineStop(m, "it frees memory that is not its own");
}

typedef struct {
  uint64_t base, strides[2], extents[2];
} FortranMatrix;

/* From gfortran's descriptor: the base, the rank at byte 28, and from byte 40 a stride and two bounds for each
   dimension. A vector takes the dimension `along`. */
static FortranMatrix ReadDescriptor(Machine *m, Value descriptor, int along)
{
  FortranMatrix matrix = {.extents = {1, 1}};
  uint64_t      rank, words[3];

  AccessRequireKnown(m, AccessLoad(m, descriptor, 8), &matrix.base);
  AccessRequireKnown(m, AccessLoad(m, Offset(m, descriptor, 28), 1), &rank);
  for (int d = 0; d < (int)rank && d < 2; d++) {
    for (int k = 0; k < 3; k++)
      AccessRequireKnown(m, AccessLoad(m, Offset(m, descriptor, 40 + 24 * d + 8 * k), 8), &words[k]);
    matrix.strides[rank == 1 ? along : d] = 8 * words[0];
    matrix.extents[rank == 1 ? along : d] = (int64_t)words[2] < (int64_t)words[1] ? 0 : words[2] - words[1] + 1;
  }
  return matrix;
}

static Value EntryOf(Machine *m, FortranMatrix matrix, uint64_t row, uint64_t column)
{
  MachineCount(m, 1);
  return ValueOfBits(m, matrix.base + row * matrix.strides[0] + column * matrix.strides[1]);
}

/* Without optimisation gfortran calls this, which picks its code at its first call. A result without a base is
   allocated, and its descriptor filled. */
static void RunMatrixProduct(Machine *m, const LibraryFunction *f)
{
  const Value         descriptor = GetInteger(m, 0);
  const FortranMatrix a = ReadDescriptor(m, GetInteger(m, 1), 1), b = ReadDescriptor(m, GetInteger(m, 2), 0);
  const uint64_t      extents[] = {a.extents[0], b.extents[1]};
  const int           along     = extents[0] == 1;
  uint64_t            base, rank;

  if (!AccessRequireKnown(m, AccessLoad(m, descriptor, 8), &base)) return;
  if (!base && AccessRequireKnown(m, AccessLoad(m, Offset(m, descriptor, 28), 1), &rank)) {
    const uint64_t layout[] = {1, 0, extents[rank == 1 ? along : 0] - 1, extents[0], 0, extents[1] - 1};

    AccessStore(m, descriptor, 8, ValueOfBits(m, MemoryAllocate(m)));
    AccessStore(m, Offset(m, descriptor, 8), 8, m->never);
    for (int k = 0; k < (rank == 1 ? 3 : 6); k++)
      AccessStore(m, Offset(m, descriptor, 40 + 8 * k), 8, ValueOfBits(m, layout[k]));
  }
  const FortranMatrix c = ReadDescriptor(m, descriptor, along);

  if (a.extents[1] != b.extents[0]) MachineStop(m, "it multiplies matrices that do not match");
  for (uint64_t e = 0; e < extents[0] * extents[1] && !m->stopped; e++) {
    Value sum = m->never;

    for (uint64_t k = 0; k < a.extents[1]; k++) {
      const Value x = AccessLoad(m, EntryOf(m, a, e % extents[0], k), f->size);

      sum = ValueBinary(m, GRAPH_ADD, sum,
                        ValueBinary(m, GRAPH_MULTIPLY, x, AccessLoad(m, EntryOf(m, b, k, e / extents[0]), f->size)));
    }
    AccessStore(m, EntryOf(m, c, e % extents[0], e / extents[0]), f->size, sum);
  }
}

/* Takes a module's number, and gives where its variables lie in this thread. */
static int FindThreadData(struct dl_phdr_info *info, size_t size, void *data)
{
  uint64_t *module = data;

  (void)size;
  if (info->dlpi_tls_modid != *module || !*module) return 0;
  *module = (uintptr_t)info->dlpi_tls_data;
  return 1;
}

/* The linker's own, for a thread that has not touched the module yet. */
extern void *FindThreadVariable(uint64_t moduleAndOffset[2]) __asm__("__tls_get_addr") __attribute__((weak));

static void RunThreadAddress(Machine *m, const LibraryFunction *f)
{
  uint64_t module, base;

  (void)f;
  if (!AccessRequireKnown(m, AccessLoad(m, GetInteger(m, 0), 8), &module)) return;
  base = module;
  if (!dl_iterate_phdr(FindThreadData, &base) || !(base || FindThreadVariable))
    MachineStop(m, "it calls __tls_get_addr");
  else if (!base) base = (uintptr_t)FindThreadVariable((uint64_t[]){module, 0});
  m->usesThread = true;
  SetInteger(m, Offset(m, AccessLoad(m, Offset(m, GetInteger(m, 0), 8), 8), base));
}

/* Those with no size are libm's, and have a variant for floats. */
static const struct {
  const char     *name;
  LibraryFunction function;
} functions[] = {
// clang-format off
#define ONE(name) {#name, {RunOfOne, GRAPH_##name}},
#define TWO(name) {#name, {RunOfTwo, GRAPH_##name}},
#define RESERVED(name, run) {name, {run, .size = 8, .isReserved = true}}
  GRAPH_FUNCTIONS_OF_ONE(ONE) GRAPH_FUNCTIONS_OF_TWO(TWO)
  {"nearbyint", {RunOfOne, GRAPH_rint}},    {"roundeven", {RunOfOne, GRAPH_rint}}, {"scalbn", {RunOfTwo, GRAPH_ldexp}},
  {"lround", {RunToInteger, GRAPH_round}},  {"llround", {RunToInteger, GRAPH_round}},
  {"lrint", {RunToInteger, GRAPH_rint}},    {"llrint", {RunToInteger, GRAPH_rint}},
  {"fma", {RunMultiplyAdd}},                {"fdim", {RunPositiveDifference}},     {"sincos", {RunSineCosine}},
  {"modf", {RunFraction}},                  {"frexp", {RunExponent}},            {"fpclassify", {RunClassify}},
  {"isnan", {RunIsNan}},                    {"isinf", {RunIsInfinite}},            {"finite", {RunIsFinite}},
  {"cabs", {RunOfTwo, GRAPH_hypot, 8}},     {"carg", {RunArgument, .size = 8}},    {"cexp", {RunComplexExponential, .size = 8}},
  {"abs", {RunAbsolute, .size = 4}},        {"labs", {RunAbsolute, .size = 8}},    {"llabs", {RunAbsolute, .size = 8}},
  RESERVED("memset", RunFill),              RESERVED("__memset_chk", RunFill),
  RESERVED("memcpy", RunCopy),              RESERVED("__memcpy_chk", RunCopy),
  RESERVED("memmove", RunCopy),             RESERVED("__memmove_chk", RunCopy),
  RESERVED("malloc", RunAllocate),          RESERVED("calloc", RunAllocateZeros),  RESERVED("free", RunRelease),
  RESERVED("_Znwm", RunAllocate),           RESERVED("_ZdlPv", RunRelease),        RESERVED("_ZdlPvm", RunRelease),
  RESERVED("_Znam", RunAllocate),           RESERVED("_ZdaPv", RunRelease),        RESERVED("_ZdaPvm", RunRelease),
  RESERVED("realloc", RunReallocate),       RESERVED("_gfortran_matmul_r8", RunMatrixProduct),
  RESERVED("strcmp", RunCompareStrings),    RESERVED("__tls_get_addr", RunThreadAddress),
    // clang-format on
};

enum { NUM_FUNCTIONS = sizeof functions / sizeof *functions };

/* The letter of each set of vector instructions in libmvec's names, and the bytes of its registers. */
static const char vectorSets[]  = "bcden";
static const int  vectorBytes[] = {16, 32, 32, 64, 16};

static bool FindScalar(const char *name, size_t length, LibraryFunction *function)
{
  for (int isFloat = 0; isFloat < 2 && length > 1; isFloat++)
    for (int k = 0; k < NUM_FUNCTIONS; k++) {
      if (functions[k].name[0] != name[0] || strlen(functions[k].name) != length - isFloat) continue;
      if (strncmp(functions[k].name, name, length - isFloat) != 0) continue;
      if (isFloat && (name[length - 1] != 'f' || functions[k].function.size)) continue;
      *function       = functions[k].function;
      function->lanes = 1;
      if (!function->size) function->size = isFloat ? 4 : 8;
      return true;
    }
  return false;
}

/* As _ZGVdN4vv_pow. */
static bool FindVector(const char *name, LibraryFunction *function)
{
  if (strncmp(name, "_ZGV", 4) != 0 || !name[4] || !strchr(vectorSets, name[4]) || name[5] != 'N') return false;
  char      *rest;
  const long lanes = strtol(name + 6, &rest, 10);
  const int  count = strspn(rest, "v");

  if (rest[count] != '_' || !FindScalar(rest + count + 1, strlen(rest + count + 1), function)) return false;
  function->lanes = lanes;
  return lanes > 0 && lanes <= vectorBytes[strchr(vectorSets, name[4]) - vectorSets] / function->size &&
         function->run == (count == 1 ? RunOfOne : RunOfTwo) && function->operation != GRAPH_ldexp;
}

bool LibraryFind(const char *name, LibraryFunction *function)
{
  const char *finite = strstr(name, "_finite");

  if (FindScalar(name, strlen(name), function) || FindVector(name, function)) return true;
  /* As __isnan and __exp_finite. */
  return !strncmp(name, "__", 2) &&
         FindScalar(name + 2, finite > name + 2 ? (size_t)(finite - name - 2) : strlen(name + 2), function);
}

bool LibraryIdentify(const char *path, uint64_t address, char name[], size_t length)
{
  const bool vectors = strstr(path, "libmvec");

  for (int k = 0; k < NUM_FUNCTIONS; k++)
    for (int isFloat = 0; isFloat <= !functions[k].function.size; isFloat++)
      for (int set = 0; vectors ? vectorSets[set] : !set; set++) {
        const int prefix =
            !vectors ? 0
                     : snprintf(name, length, "_ZGV%cN%d%s_", vectorSets[set], vectorBytes[set] / (isFloat ? 4 : 8),
                                functions[k].function.run == RunOfTwo ? "vv" : "v");

        snprintf(name + prefix, length - prefix, "%s%s", functions[k].name, isFloat ? "f" : "");
        if (SymbolInFile(path, name) == address) return true;
      }
  return false;
}
