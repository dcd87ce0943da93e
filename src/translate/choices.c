#include "translate/choices.h"
#include "translate/facts.h"
#include "translate/guards.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/process.h"
#include "translate/symbols.h"
#include "translate/tables.h"
#include "translate/values.h"

enum { MAX_CHOICES = 1024, MAX_HOLES = 4 };

/* Down operations with a constant: a switch's table holds offsets, which are extended and added to an address. */
static Value FindSource(Machine *m, Value value)
{
  while (OperationOf(m, value) >= GRAPH_INTEGER_ADD && ValueIsKnown(m, OperandOf(m, value, 1), NULL))
    value = OperandOf(m, value, 0);
  return value;
}

static Value Replace(Machine *m, Value value, Value source, Value replacement)
{
  if (value == source) return replacement;
  return ValueBinary(m, OperationOf(m, value), Replace(m, OperandOf(m, value, 0), source, replacement),
                     OperandOf(m, value, 1));
}

/* A global table ends with its symbol. */
static int FindEnd(MemoryTable table, int inside)
{
  FileSymbol symbol;

  if (!SymbolFind(table.first + inside * table.stride, &symbol)) return table.count;
  const uint64_t end = (symbol.address + symbol.bytes - table.first + table.stride - 1) / table.stride;

  return end < (uint64_t)table.count ? (int)end : table.count;
}

typedef enum { ENTRY_NULL, ENTRY_POINTS, ENTRY_FOREIGN } PointerKind;

static PointerKind ReadEntry(Machine *m, Value value, Value lookup, MemoryTable table, int k, Value *pointer)
{
  uint64_t bits = 0;

  ProcessPeek(m, table.first + k * table.stride, table.size, &bits);
  *pointer = Replace(m, value, lookup, ValueOfBits(m, bits));
  return MemoryIsAddress(m, GuardsPeek(m, *pointer)) ? ENTRY_POINTS : bits ? ENTRY_FOREIGN : ENTRY_NULL;
}

/* The entries that point to something, each of which becomes a guard. A table ends at what is no pointer, and at first
   it is also taken to have neither negative indices nor many nulls. */
static int ListEntries(Machine *m, Value value, Value lookup, MemoryTable table, ValueChoice choices[])
{
  const bool thorough = m->call->tableLength;
  Value      none     = m->always, pointer;
  int        first = table.origin, end = table.count, count = 0, used = 0;

  while (thorough && first && ReadEntry(m, value, lookup, table, first - 1, &pointer) != ENTRY_FOREIGN) first--;
  for (int k = first, holes = 0; k < end && count < MAX_CHOICES && (holes < MAX_HOLES || thorough); k++) {
    const PointerKind kind = ReadEntry(m, value, lookup, table, k, &pointer);

    if (kind == ENTRY_FOREIGN && k > table.origin && count) break;
    holes = kind == ENTRY_POINTS ? 0 : holes + 1;
    if (holes) continue;
    if (k == first + 1 && !thorough) end = FindEnd(table, k);
    GuardsKeep(m, MemoryRead(m, table.first + k * table.stride, table.size));
    const Value condition = ValueWith(m, GRAPH_INTEGER_EQUAL, OperandOf(m, lookup, 0), k);
    int         same      = 0;

    while (same < count && choices[same].value != pointer) same++;
    if (same == count) choices[count++] = (ValueChoice){m->never, pointer};
    choices[same].condition = ValueOr(m, choices[same].condition, condition);
    none                    = ValueAnd(m, none, ValueNot(m, condition));
    used++;
  }
  if (count && used < table.count) PathsFail(m, (PathFailure){PathsWhere(m, none), tableIsShort, .shortTable = true});
  return count;
}

int ChoicesList(Machine *m, Value value, ValueChoice **choices)
{
  const Value source = FindSource(m, value), condition = OperandOf(m, source, 0);
  MemoryTable table;

  MachineCount(m, 10);
  if (GuardsFindTable(m, source, &table)) {
    *choices = MachineAllocate(m, (table.count < MAX_CHOICES ? table.count : MAX_CHOICES) * sizeof **choices);
    return ListEntries(m, value, source, table, *choices);
  }
  if (OperationOf(m, source) != GRAPH_SELECT) return 0;
  *choices      = MachineAllocate(m, 2 * sizeof **choices);
  (*choices)[0] = (ValueChoice){condition, Replace(m, value, source, OperandOf(m, source, 1))};
  (*choices)[1] = (ValueChoice){ValueNot(m, condition), Replace(m, value, source, OperandOf(m, source, 2))};
  return 2;
}
