#include "translate/choices.h"
#include "translate/facts.h"
#include "translate/guards.h"
#include "translate/memory.h"
#include "translate/paths.h"
#include "translate/process.h"
#include "translate/symbols.h"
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

/* A global table ends with its symbol, unless the caller has asked for more. */
static int FindEnd(Machine *m, MemoryTable table, int inside)
{
  FileSymbol symbol;

  if (m->call->tableLength || !SymbolFind(table.first + inside * table.stride, &symbol)) return table.count;
  const uint64_t end = (symbol.address + symbol.bytes - table.first + table.stride - 1) / table.stride;

  return end < (uint64_t)table.count ? (int)end : table.count;
}

/* The entries that point to something, up to the first few that do not. Each becomes a guard. */
static int ListEntries(Machine *m, Value value, Value lookup, MemoryTable table, ValueChoice choices[])
{
  const Value index  = OperandOf(m, lookup, 0);
  const int   length = table.count;
  uint64_t    offset;
  Value       none  = m->always;
  int         count = 0, used = 0;

  /* A table that may have negative indices starts before its entry 0, among other things. */
  const int start =
      !m->call->tableLength && IsWithConstant(m, index, GRAPH_INTEGER_ADD, &offset) && offset < (uint64_t)table.count
          ? (int)offset
          : 0;

  for (int k = start, holes = 0; k < table.count && count < MAX_CHOICES && (holes < MAX_HOLES || m->call->tableLength);
       k++) {
    uint64_t bits = 0;

    ProcessPeek(m, table.first + k * table.stride, table.size, &bits);
    const Value pointer = Replace(m, value, lookup, ValueOfBits(m, bits));

    if (!MemoryIsAddress(m, GuardsPeek(m, pointer))) {
      holes++;
      continue;
    }
    if (k == start + 1) table.count = FindEnd(m, table, k);
    GuardsKeep(m, MemoryRead(m, table.first + k * table.stride, table.size));
    const Value condition = ValueWith(m, GRAPH_INTEGER_EQUAL, index, k);
    int         same      = 0;

    while (same < count && choices[same].value != pointer) same++;
    if (same == count) choices[count++] = (ValueChoice){m->never, pointer};
    choices[same].condition = ValueOr(m, choices[same].condition, condition);
    none                    = ValueAnd(m, none, ValueNot(m, condition));
    holes                   = 0, used++;
  }
  if (count && used < length)
    PathsFail(m, PathsWhere(m, none), "it indexes a table beyond the part that was read", true);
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
