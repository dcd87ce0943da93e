#include "translate/memory.h"
#include "translate/architecture.h"
#include "translate/guards.h"
#include "translate/process.h"
#include "translate/values.h"
#include <string.h>

/* Own memory has areas of 2^32 bytes: the stack, the blocks and the arrays. Each starts in the middle of its area. */
#define OWN_MEMORY ((uint64_t)0x0101 << 48)
enum { STACK_AREA, FIRST_BLOCK_AREA, FIRST_ARRAY_AREA = FIRST_BLOCK_AREA + MAX_BLOCKS };
enum { CHUNK_WORDS = 32, CHUNK_BYTES = 8 * CHUNK_WORDS, WHOLE = -2, MAX_BLOCK_BYTES = 1 << 30 };

/* Two integers or floats in a word are kept apart. Else halves[1] is WHOLE, and halves[0] is the value, or NO_VALUE if
   the word has not been written. */
typedef struct {
  Value halves[2];
} MemoryWord;

/* States share a chunk until one writes to it. */
typedef struct MemoryChunk {
  int        owner;
  MemoryWord words[CHUNK_WORDS];
} MemoryChunk;

typedef struct {
  const Value *words;
  int          count;
  bool         writable;
} OwnArray;

typedef struct OwnMemory {
  OwnArray *arrays;
  uint64_t *chunkAddresses;
  int       numArrays, arrayCapacity, numChunks, chunkCapacity, numOwners;
  KeyMap    chunkNumbers, unknowns;
} OwnMemory;

static const MemoryWord unwritten = {{NO_VALUE, WHOLE}};

static OwnMemory *GetMemory(Machine *m)
{
  return m->memory ? m->memory : (m->memory = MachineAllocate(m, sizeof *m->memory));
}

static uint64_t StartOfArea(int area)
{
  return OWN_MEMORY + ((uint64_t)area << 32) + ((uint64_t)1 << 31);
}

static int AreaOf(uint64_t address)
{
  return MemoryIsOwn(address) ? (int)((address - OWN_MEMORY) >> 32) : -1;
}

static const OwnArray *FindArray(Machine *m, uint64_t address)
{
  const int array = AreaOf(address) - FIRST_ARRAY_AREA;

  return array >= 0 && array < GetMemory(m)->numArrays ? &m->memory->arrays[array] : NULL;
}

/* By whole words. */
static bool Overlaps(uint64_t address, const void *first, size_t bytes)
{
  return bytes && address / 8 >= (uintptr_t)first / 8 && address / 8 <= ((uintptr_t)first + bytes - 1) / 8;
}

uint64_t MemoryAddArray(Machine *m, int count, const Value words[], bool writable)
{
  OwnMemory *memory = GetMemory(m);

  memory->arrays =
      MachineGrow(m, memory->arrays, &memory->arrayCapacity, memory->numArrays + 1, sizeof *memory->arrays);
  memory->arrays[memory->numArrays] = (OwnArray){words, count, writable};
  return StartOfArea(FIRST_ARRAY_AREA + memory->numArrays++);
}

uint64_t MemoryStackTop(void)
{
  return StartOfArea(STACK_AREA);
}

bool MemoryIsOwn(uint64_t address)
{
  return address >> 48 == OWN_MEMORY >> 48;
}

bool MemoryIsAddress(Machine *m, uint64_t bits)
{
  return MemoryIsOwn(bits) || (bits >= PAGE_BYTES && !(bits >> 56) && ProcessGetPage(m, bits));
}

bool MemoryFindArray(Machine *m, uint64_t address, uint64_t *first, uint64_t *end)
{
  const OwnArray *array = FindArray(m, address);

  if (array) *first = StartOfArea(AreaOf(address)), *end = *first + 8 * (uint64_t)array->count;
  return array;
}

bool MemoryIsWritable(Machine *m, uint64_t address)
{
  const int       area   = AreaOf(address);
  const uint64_t  offset = address - StartOfArea(area);
  const OwnArray *array  = FindArray(m, address);

  if (area < 0) return address - (uintptr_t)m->call->ignored < m->call->ignoredBytes;
  if (area == STACK_AREA) return ~offset < STACK_BYTES;
  if (area < FIRST_ARRAY_AREA) return offset < MAX_BLOCK_BYTES && m->state->allocated >> (area - FIRST_BLOCK_AREA) & 1;
  return array && array->writable && offset / 8 < (uint64_t)array->count;
}

/* What a word holds before it is written. The ignored memory is the machine's own too, and starts as zeros. */
static Value GetInitial(Machine *m, uint64_t address)
{
  const OwnArray *array = FindArray(m, address);
  const uint64_t  entry = (address - StartOfArea(AreaOf(address))) / 8;

  if (array && entry < (uint64_t)array->count) return array->words[entry];
  if (Overlaps(address, m->call->ignored, m->call->ignoredBytes)) return m->never;
  const Value word = MemoryIsOwn(address) ? NO_VALUE : GuardsReadWord(m, address);

  if (word != NO_VALUE) return word;
  intptr_t *unknown = KeyMapAt(m, &GetMemory(m)->unknowns, address);

  return *unknown ? *unknown : (*unknown = ValueUnknown(m));
}

static int NumberChunk(Machine *m, uint64_t address)
{
  OwnMemory *memory = GetMemory(m);
  intptr_t  *number = KeyMapAt(m, &memory->chunkNumbers, address / CHUNK_BYTES);

  if (*number) return *number - 1;
  memory->chunkAddresses =
      MachineGrow(m, memory->chunkAddresses, &memory->chunkCapacity, memory->numChunks + 1, sizeof address);
  memory->chunkAddresses[memory->numChunks] = address / CHUNK_BYTES * CHUNK_BYTES;
  return (*number = ++memory->numChunks) - 1;
}

static const MemoryChunk *GetChunk(const MachineState *state, int number)
{
  return number < state->numChunks ? state->chunks[number] : NULL;
}

static MemoryWord GetWord(Machine *m, const MachineState *state, uint64_t address)
{
  const bool         own   = MemoryIsOwn(address) || Overlaps(address, m->call->ignored, m->call->ignoredBytes);
  const MemoryChunk *chunk = own ? GetChunk(state, NumberChunk(m, address)) : NULL;

  return chunk ? chunk->words[address / 8 % CHUNK_WORDS] : unwritten;
}

static MemoryWord *ChangeWord(Machine *m, MachineState *state, uint64_t address)
{
  const int number = NumberChunk(m, address);

  state->chunks          = MachineGrow(m, state->chunks, &state->numChunks, number + 1, sizeof *state->chunks);
  const MemoryChunk *old = state->chunks[number];

  if (!old || old->owner != state->owner) {
    MemoryChunk *chunk = state->chunks[number] = MachineAllocate(m, sizeof *chunk);

    chunk->owner = state->owner;
    for (int w = 0; w < CHUNK_WORDS; w++) chunk->words[w] = old ? old->words[w] : unwritten;
  }
  return &state->chunks[number]->words[address / 8 % CHUNK_WORDS];
}

static bool IsRegister(StateLocation location)
{
  return location.address / 8 < MAX_REGISTERS;
}

static Value ReadInWord(Machine *m, MemoryWord word, uint64_t address, int size)
{
  const int offset = address % 8;

  if (word.halves[1] != WHOLE && offset % 4 + size <= 4)
    return ValueExtract(m, word.halves[offset / 4], offset % 4, size);
  if (word.halves[1] != WHOLE) word.halves[0] = ValueInsert(m, word.halves[0], 4, 4, word.halves[1]);
  return ValueExtract(m, word.halves[0] == NO_VALUE ? GetInitial(m, address - offset) : word.halves[0], offset, size);
}

Value MemoryGet(Machine *m, const MachineState *state, StateLocation location)
{
  const uint64_t address = location.address;

  if (IsRegister(location)) return ValueExtract(m, state->registers[address / 8], address % 8, location.size);
  return ReadInWord(m, GetWord(m, state, address), address, location.size);
}

/* It also takes part of a half. */
void MemorySet(Machine *m, MachineState *state, StateLocation location, Value value)
{
  const uint64_t address = location.address;

  if (IsRegister(location)) {
    state->registers[address / 8] = ValueInsert(m, state->registers[address / 8], address % 8, location.size, value);
    return;
  }
  MemoryWord *word = ChangeWord(m, state, address);

  if (location.size == 8) {
    *word = (MemoryWord){{value, WHOLE}};
    return;
  }
  if (word->halves[1] == WHOLE)
    *word = (MemoryWord){{ReadInWord(m, *word, address / 8 * 8, 4), ReadInWord(m, *word, address / 8 * 8 + 4, 4)}};
  Value *half = &word->halves[address % 8 / 4];

  *half = location.size == 4 ? ValueTruncate(m, value, 4) : ValueInsert(m, *half, address % 4, location.size, value);
}

Value MemoryRead(Machine *m, uint64_t address, int size)
{
  const FunctionCall *call = m->call;
  const int           some = 8 - address % 8;

  if (call->forbiddenBytes && address + size - 1 - (uintptr_t)call->forbidden < call->forbiddenBytes + size - 1)
    MachineStop(m, "%s", call->forbiddenWhy ? call->forbiddenWhy : "it reads memory that changes from call to call");
  if (size <= some) return ReadInWord(m, GetWord(m, m->state, address), address, size);
  const Value low = MemoryRead(m, address, some);

  return ValueInsert(m, low, some, size - some, MemoryRead(m, address + some, size - some));
}

void MemoryWrite(Machine *m, uint64_t address, int size, Value value)
{
  const int some = size == 8 && address % 8 == 0 ? 8 : 4 - address % 4;

  if (!MemoryIsWritable(m, address) || !MemoryIsWritable(m, address + size - 1))
    MachineStop(m, "it writes to memory outside its results");
  else if (size <= some) MemorySet(m, m->state, (StateLocation){address, size}, value);
  else {
    MemorySet(m, m->state, (StateLocation){address, some}, value);
    MemoryWrite(m, address + some, size - some, ValueExtract(m, value, some, size - some));
  }
}

uint64_t MemoryAllocate(Machine *m)
{
  if (!~m->state->allocated) return MachineStop(m, "it allocates memory too often"), 0;
  const int block = __builtin_ctzll(~m->state->allocated);

  m->state->allocated |= (uint64_t)1 << block;
  return StartOfArea(FIRST_BLOCK_AREA + block);
}

void MemoryRelease(Machine *m, uint64_t address)
{
  const int     area  = AreaOf(address);
  MachineState *state = m->state;

  if (!address) return;
  if (area < FIRST_BLOCK_AREA || area >= FIRST_ARRAY_AREA || address != StartOfArea(area)) {
    MachineStop(m, "it frees memory that is not its own");
    return;
  }
  state->allocated &= ~((uint64_t)1 << (area - FIRST_BLOCK_AREA));
  for (int c = 0; c < state->numChunks; c++)
    if (state->chunks[c] && AreaOf(m->memory->chunkAddresses[c]) == area) state->chunks[c] = NULL;
}

MachineState *MemoryCopyState(Machine *m, MachineState *state)
{
  MachineState *copy = MachineAllocate(m, sizeof *copy);

  MachineCount(m, 20 + state->numChunks / 16);
  *copy        = *state;
  copy->next   = NULL;
  copy->owner  = ++GetMemory(m)->numOwners;
  state->owner = ++m->memory->numOwners;
  copy->chunks = MachineAllocate(m, state->numChunks * sizeof *copy->chunks);
  if (state->numChunks) memcpy(copy->chunks, state->chunks, state->numChunks * sizeof *copy->chunks);
  return copy;
}

static void CombineAt(Machine *m, MachineState *a, const MachineState *b, StateLocation location,
                      CombineValues *combine, void *context)
{
  const Value x = MemoryGet(m, a, location), y = MemoryGet(m, b, location);
  const Value z = x == y ? x : combine(m, context, location, x, y);

  MachineCount(m, 1);
  if (z != x) MemorySet(m, a, location, z);
}

/* The lowest address of the stack that matters. */
static uint64_t FindStackEnd(Machine *m, const MachineState *a, const MachineState *b)
{
  const CallingConvention *convention = &m->architecture->convention;
  uint64_t                 x, y;

  if (!ValueIsKnown(m, a->registers[convention->stackPointer], &x) ||
      !ValueIsKnown(m, b->registers[convention->stackPointer], &y))
    return 0;
  return (x < y ? x : y) - convention->redZone;
}

void MemoryCombine(Machine *m, MachineState *a, const MachineState *b, CombineValues *combine, void *context)
{
  const uint64_t stackEnd = FindStackEnd(m, a, b);

  for (int r = 0; r < m->architecture->numRegisters; r++)
    if (a->registers[r] != b->registers[r]) CombineAt(m, a, b, (StateLocation){8 * (uint64_t)r, 8}, combine, context);
  for (int c = 0; c < a->numChunks || c < b->numChunks; c++) {
    const MemoryChunk *x = GetChunk(a, c), *y = GetChunk(b, c);

    for (int w = 0; x != y && w < CHUNK_WORDS; w++) {
      const MemoryWord p = x ? x->words[w] : unwritten, q = y ? y->words[w] : unwritten;
      const uint64_t   address = m->memory->chunkAddresses[c] + 8 * (uint64_t)w;
      const int        size    = p.halves[1] == WHOLE && q.halves[1] == WHOLE ? 8 : 4;

      if (!memcmp(&p, &q, sizeof p) || (AreaOf(address) == STACK_AREA && address + 8 <= stackEnd)) continue;
      for (int offset = 0; offset < 8; offset += size)
        CombineAt(m, a, b, (StateLocation){address + offset, size}, combine, context);
    }
  }
}
