/* The functions of the run-time libraries of C, C++ and Fortran that work on memory. */
#include "translate/access.h"
#include "translate/builtins.h"
#include "translate/memory.h"
#include <link.h>

enum { MAX_COPY = 1 << 20 };

static Value Offset(Machine *m, Value address, uint64_t bytes)
{
  return ValueWith(m, GRAPH_INTEGER_ADD, address, bytes);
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

#define RESERVED(name, run) \
  { \
    name, run, .size = 8, .isReserved = true \
  }

// clang-format off
const LibraryFunction runtimeFunctions[] = {
  RESERVED("memset", RunFill),     RESERVED("__memset_chk", RunFill),
  RESERVED("memcpy", RunCopy),     RESERVED("__memcpy_chk", RunCopy),
  RESERVED("memmove", RunCopy),    RESERVED("__memmove_chk", RunCopy),
  RESERVED("malloc", RunAllocate), RESERVED("calloc", RunAllocateZeros), RESERVED("realloc", RunReallocate),
  RESERVED("free", RunRelease),
  RESERVED("_Znwm", RunAllocate),  RESERVED("_ZdlPv", RunRelease),       RESERVED("_ZdlPvm", RunRelease),
  RESERVED("_Znam", RunAllocate),  RESERVED("_ZdaPv", RunRelease),       RESERVED("_ZdaPvm", RunRelease),
  RESERVED("strcmp", RunCompareStrings), RESERVED("__tls_get_addr", RunThreadAddress),
  RESERVED("_gfortran_matmul_r8", RunMatrixProduct),
  {NULL}
};
// clang-format on
