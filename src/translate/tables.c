#include "translate/tables.h"
#include "translate/facts.h"
#include "translate/guards.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/process.h"
#include "translate/ranges.h"
#include "translate/values.h"

/* In entries. A table of the process's is one node, but own memory takes a select for each. */
enum { USUAL_LENGTH = 256, LEAST_LENGTH = 16, MAX_PROVEN = 1 << 14, MAX_LENGTH = 1 << 22, MAX_OWN_LENGTH = 4096 };

const char tableIsShort[] = "it indexes a table beyond the part that was read";

static int64_t Least(int64_t a, int64_t b)
{
  return a < b ? a : b;
}

static int64_t Most(int64_t a, int64_t b)
{
  return a > b ? a : b;
}

static uint64_t AddressOf(IndexedAddress address, int64_t index)
{
  return address.base + (uint64_t)address.stride * index;
}

static bool IsProven(IntegerRange range)
{
  return (uint64_t)range.most - (uint64_t)range.least < MAX_PROVEN && range.least > INT32_MIN && range.most < INT32_MAX;
}

/* An index that the code does not bound is rarely negative. */
static IntegerRange GuessWindow(const Machine *m, IndexedAddress address, IntegerRange range)
{
  const int64_t usual  = Most(LEAST_LENGTH, Least(USUAL_LENGTH, PAGE_BYTES / address.stride));
  const int64_t length = Least(Most(m->call->tableLength, usual), MAX_LENGTH);

  if (IsProven(range)) return range;
  const int64_t least = Least(Most(range.least, -length / 8), INT32_MAX);

  return (IntegerRange){least, Least(range.most, Most(least, 0) + length - 1)};
}

static bool IsReadable(Machine *m, uint64_t address, int size)
{
  const FunctionCall *call = m->call;

  if (address + size - 1 - (uintptr_t)call->forbidden < call->forbiddenBytes + size - 1 && call->forbiddenBytes)
    return false;
  if (address - (uintptr_t)call->ignored < call->ignoredBytes) return false;
  return ProcessGetPage(m, address) && ProcessGetPage(m, address + size - 1);
}

/* The entries around the first one from 0 on that can be read. */
static IntegerRange ClipToReadable(Machine *m, IndexedAddress address, int size, IntegerRange window)
{
  int64_t least = Least(Most(window.least, 0), window.most), most;

  while (least <= window.most && !IsReadable(m, AddressOf(address, least), size)) least++;
  if (least > window.most) return (IntegerRange){0, -1};
  for (most = least; most < window.most && IsReadable(m, AddressOf(address, most + 1), size);) most++;
  while (least > window.least && IsReadable(m, AddressOf(address, least - 1), size)) least--;
  return (IntegerRange){least, most};
}

static IntegerRange ClipToArray(IndexedAddress address, int size, IntegerRange range, uint64_t first, uint64_t end)
{
  const int64_t before = first - address.base, after = end - size - address.base, stride = address.stride;
  const int64_t least = before / stride + (before % stride > 0), most = after / stride - (after % stride < 0);

  return (IntegerRange){Most(range.least, least), Least(range.most, most)};
}

typedef enum { ENTRY_UNSET, ENTRY_POINTER, ENTRY_COUNTER, ENTRY_OTHER } EntryKind;

static EntryKind Classify(Machine *m, uint64_t address, int size)
{
  const Value entry = MemoryRead(m, address, size);
  uint64_t    bits;

  if (ValueIsKnown(m, MemoryRead(m, address / 8 * 8, 8), &bits) && MemoryIsAddress(m, bits)) return ENTRY_POINTER;
  if (PathsUndefined(m, entry) == ALL_POINTS) return ENTRY_UNSET;
  if (size == 8 && ValueIsKnown(m, entry, &bits) && bits && !(bits >> 52)) return ENTRY_COUNTER;
  return size == 8 && FactsOf(m, entry)->isPacked ? ENTRY_COUNTER : ENTRY_OTHER;
}

/* Nothing shows where a local array ends, but its neighbours mostly look different. A store must spare the pointers
   and the counters among them, or they would depend on data. Entry 0 may be a neighbour too, as in Fortran. */
static IntegerRange ClipToLocal(Machine *m, IndexedAddress address, int size, IntegerRange window, bool stores,
                                bool trusts)
{
  const int64_t   anchor = Least(Most(window.least, 0) + 1, window.most);
  const EntryKind kind   = Classify(m, AddressOf(address, anchor), size);
  int64_t         ends[2];

  for (int side = 0; side < 2; side++) {
    const int64_t step = side ? 1 : -1, last = side     ? window.most
                                               : trusts ? window.least
                                                        : Most(window.least, anchor - 1);

    for (ends[side] = anchor; ends[side] != last && (ends[side] - anchor) * step < MAX_OWN_LENGTH; ends[side] += step) {
      const uint64_t  next  = AddressOf(address, ends[side] + step);
      const EntryKind other = Classify(m, next, size);

      MachineCount(m, 1);
      if (!MemoryIsWritable(m, next)) break;
      if (other == kind || (!stores && (trusts || !side))) continue;
      if (other == ENTRY_POINTER || (!trusts && (other == ENTRY_UNSET || (stores && other == ENTRY_COUNTER)))) break;
    }
  }
  return (IntegerRange){ends[0], ends[1]};
}

/* Returns the index within the window, or NO_VALUE if the path has stopped. */
static Value ChooseWindow(Machine *m, IndexedAddress address, int size, bool stores, IntegerRange *window)
{
  const IntegerRange range = RangeOf(m, address.index);
  uint64_t           first, end;
  const bool         isArray = MemoryFindArray(m, address.base, &first, &end);

  const NodeFacts *facts = FactsOf(m, address.index);

  if (!facts->isConverted && !facts->comparesReals) m->countedAccesses[facts->loopDepth]++;
  *window = isArray ? ClipToArray(address, size, range, first, end) : GuessWindow(m, address, range);
  if (!isArray && window->least <= window->most) {
    if (!MemoryIsOwn(address.base)) *window = ClipToReadable(m, address, size, *window);
    else *window = ClipToLocal(m, address, size, *window, stores, IsProven(range) || m->call->tableLength);
  }
  if (window->least > window->most) MachineStop(m, "it indexes memory that cannot be read");
  if (m->stopped) return NO_VALUE;
  const Value index  = ValueWith(m, GRAPH_INTEGER_SUBTRACT, address.index, window->least);
  const Value beyond = ValueBinary(m, GRAPH_UNSIGNED_LESS, ValueOfBits(m, window->most - window->least), index);

  if (window->least > range.least || window->most < range.most)
    PathsFail(m, (PathFailure){PathsWhere(m, beyond), isArray ? "it indexes an argument beyond its end" : tableIsShort,
                               .shortTable = !isArray});
  return index;
}

static Value SelectEntry(Machine *m, IndexedAddress address, int size, int64_t least, int64_t most)
{
  MachineCount(m, 1);
  if (least == most) return MemoryRead(m, AddressOf(address, least), size);
  const int64_t middle = least + (most - least + 1) / 2;
  const Value   below  = ValueWith(m, GRAPH_SIGNED_LESS, address.index, middle);
  const Value   low    = SelectEntry(m, address, size, least, middle - 1);

  return ValueSelect(m, below, low, SelectEntry(m, address, size, middle, most));
}

Value TableLoad(Machine *m, IndexedAddress address, int size)
{
  IntegerRange window;
  const Value  index = ChooseWindow(m, address, size, false, &window);

  if (index == NO_VALUE) return m->never;
  if (MemoryIsOwn(address.base) || window.least == window.most)
    return SelectEntry(m, address, size, window.least, window.most);
  return GuardsLookUp(m,
                      (MemoryTable){AddressOf(address, window.least), address.stride,
                                    (int)(window.most - window.least + 1), size,
                                    (int)Least(Most(-window.least, 0), window.most - window.least)},
                      index);
}

void TableStore(Machine *m, IndexedAddress address, int size, Value condition, Value value)
{
  IntegerRange window;

  if (!MemoryIsOwn(address.base)) MachineStop(m, "it writes to memory outside its results");
  if (m->stopped || ChooseWindow(m, address, size, true, &window) == NO_VALUE) return;
  for (int64_t k = window.least; k <= window.most && !m->stopped; k++) {
    const Value here = ValueAnd(m, condition, ValueWith(m, GRAPH_INTEGER_EQUAL, address.index, k));

    MachineCount(m, 4);
    MemoryWrite(m, AddressOf(address, k), size,
                ValueSelect(m, here, value, MemoryRead(m, AddressOf(address, k), size)));
  }
}
